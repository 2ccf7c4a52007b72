"""The figures of lesson 3: a small network at work, and a trained one reading digits."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle

from layerwise.data import load_mnist
from layerwise.data.trained import load_trained_network
from layerwise.figures.handwriting import as_drawn, as_mnist
from layerwise.figures.labels import Labels
from layerwise.figures.network import NetworkDiagram
from layerwise.live import LiveFigure, ask, slider
from layerwise.style import BLUE, GREY, INK, SIGNED, show_plot

__all__ = [
    "draw_a_digit",
    "explore_confusions",
    "explore_forward_pass",
    "load_trained_network",
    "show_digit_row",
    "show_input_weights",
    "show_two_three_one",
    "show_xor_outputs",
    "two_three_one",
]

Function = Callable[..., Any]

_SAMPLE_TWO = [0.2 + 0.26j, 0.24 + 0.17j, 0.33 + 0.13j, 0.43 + 0.16j, 0.47 + 0.25j, 0.43 + 0.37j]
_SAMPLE_TWO += [0.32 + 0.5j, 0.19 + 0.6j, 0.36 + 0.58j, 0.55 + 0.6j]


def two_three_one() -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The lists W and b of the lesson's 2-3-1 network."""
    W = [np.array([[1, -2, 0.5], [1, 1, -1]]), np.array([[1.0], [-1], [2]])]
    return W, [np.array([-1, 0.5, 1]), np.array([1.0])]


def show_two_three_one() -> None:
    """The 2-3-1 network with its weights and biases."""
    _, ax = plt.subplots(figsize=(8, 4.4))
    W, b = two_three_one()
    captions = ["layer 0: input", "layer 1: hidden", "layer 2: output"]
    diagram = NetworkDiagram(ax, number_format="{:g}")
    diagram.draw([2, 3, 1], None, W, b, captions)
    names = [["$x_1$", "$x_2$"], [f"$a^{{(1)}}_{j}$" for j in (1, 2, 3)], ["$h$"]]
    for places, layer in zip(diagram.places, names, strict=True):
        for (x, y), name in zip(places, layer, strict=False):  # the bias unit comes last
            ax.text(x, y, name, ha="center", va="center", fontsize=11)
    show_plot()


def explore_forward_pass(h: Function) -> None:
    """The 2-3-1 network's values at one input, beside its output at every input."""
    live = LiveFigure(
        "The 2-3-1 network at work",
        "Drag the dot across a dashed line, and watch a hidden unit switch on or off. "
        "Then change a bias: which line moves?",
        size=(7.6, 3.8),
    )
    left, right = live.figure.subplots(1, 2, width_ratios=[3, 2])
    diagram = NetworkDiagram(left, scale=3, number_format="{:g}")
    captions = ["input", "hidden", "output"]
    diagram.draw([2, 3, 1], None, *two_three_one(), captions)  # to look at until h is written
    reach, side = 2.5, 61
    axis = np.linspace(-reach, reach, side)
    grid = np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2)
    extent = (-reach, reach, -reach, reach)
    surface = right.imshow([[0]], SIGNED, vmin=-8, vmax=8, extent=extent, origin="lower")
    right.set(xlim=extent[:2], ylim=extent[2:], xlabel="$x_1$", ylabel="$x_2$")
    right.set_title("output: blue above 0, orange below", fontsize=10)
    hinges = [right.plot([], [], "--", color=INK, lw=1)[0] for _ in range(3)]
    (dot,) = right.plot([], [], "o", color=INK, mec="white", ms=10, clip_on=False, in_layout=False)
    x1, x2 = slider("x₁", -reach, reach, 1, 0.1), slider("x₂", -reach, reach, 2, 0.1)

    def draw(x1: float, x2: float, bias: float) -> None:
        W, b = two_three_one()
        b[0][0] = round(bias, 1)
        X = np.vstack([grid, [x1, x2]])
        outputs = ask(h, X, W, b, shape=(len(X), 1))
        # An output layer that copies its inputs makes h reveal the hidden activations.
        hidden = ask(h, X[-1:], [W[0], np.eye(3)], [b[0], np.zeros(3)], shape=(1, 3))
        units = [values.round(2) for values in (X[-1], hidden, outputs[-1])]
        diagram.draw([2, 3, 1], units, W, b, captions)
        surface.set_data(outputs[:-1].reshape(side, side))
        for hinge, (w1, w2), offset in zip(hinges, W[0].T, b[0], strict=True):
            hinge.set_data(axis, -(w1 * axis + offset) / w2)
        dot.set_data([x1], [x2])

    def drag(x: float, y: float, _: bool) -> None:
        x1.value, x2.value = round(x, 1), round(y, 1)

    live.on_pointer(right, drag)
    live.show(draw, x1=x1, x2=x2, bias=slider("bias of hidden unit 1", -3, 3, -1, 0.1))


def show_xor_outputs(h: Function, W: Sequence[np.ndarray], b: Sequence[np.ndarray]) -> None:
    """A network's output around the unit square, with the four corners that XOR fixes."""
    axis = np.linspace(-0.25, 1.25, 61)
    outputs = h(np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2), W, b)
    figure, ax = plt.subplots(figsize=(4, 3))
    extent = (-0.25, 1.25, -0.25, 1.25)
    image = ax.imshow(np.reshape(outputs, (61, 61)), SIGNED, extent=extent, origin="lower")
    image.set_clim(0, 1)
    ax.scatter([0, 0, 1, 1], [0, 1, 0, 1], 90, SIGNED([0.0, 1.0, 1.0, 0.0]), edgecolors=INK)
    ax.set(xlabel="$x_1$", ylabel="$x_2$", xticks=[0, 1], yticks=[0, 1])
    figure.colorbar(image, label="output", ticks=[0, 0.5, 1], extend="both")
    show_plot()


def show_digit_row(images: np.ndarray, captions: Sequence[object]) -> None:
    """Images (N, height, width) side by side, each under its caption."""
    _, axes = plt.subplots(1, len(images), figsize=(len(images) * 1.15, 1.2), squeeze=False)
    for ax, image, caption in zip(axes[0], images, captions, strict=True):
        ax.imshow(image)
        ax.set_title(str(caption), fontsize=9)
        ax.set_axis_off()
    show_plot()


def show_input_weights(W: np.ndarray, units: Sequence[int]) -> None:
    """Columns of a (784, n) matrix, each folded back into the shape of an image."""
    _, axes = plt.subplots(1, len(units), figsize=(len(units) * 1.15, 1.2), squeeze=False)
    for ax, unit in zip(axes[0], units, strict=True):
        largest = np.abs(W[:, unit]).max()
        ax.imshow(W[:, unit].reshape(28, 28), SIGNED, vmin=-largest, vmax=largest)
        ax.set_title(f"column {unit}", fontsize=9)
        ax.set_axis_off()
    show_plot()


def draw_a_digit(flatten_and_scale: Function, h: Function, softmax: Function) -> None:
    """A pad to draw on, read by the trained network as the pen moves."""
    live = LiveFigure(
        "Draw a digit",
        "Draw on the left with the mouse. Try a small digit in a corner, then untick the box.",
        size=(7.6, 2.9),
    )
    pad, seen, verdict = live.figure.subplots(1, 3, width_ratios=[1, 1, 1.1])
    for ax, title in [(pad, "draw here"), (seen, "the network's input")]:
        ax.set(title=title, xticks=[], yticks=[], aspect=1)
        ax.spines[:].set(visible=True, color=GREY)
    pad.set(xlim=(0, 1), ylim=(1, 0))
    ink = LineCollection([], color=INK, linewidth=8, capstyle="round", joinstyle="round")
    pad.add_collection(ink, autolim=False)
    pixels = seen.imshow(np.zeros((28, 28)), vmin=0, vmax=255)
    bars = verdict.bar(range(10), np.zeros(10), color=BLUE)
    verdict.set(xticks=range(10), ylim=(0, 1), xlabel="digit", ylabel="probability", title="?")
    W, b = load_trained_network()
    strokes = [_SAMPLE_TWO]

    def pen(x: float, y: float, is_press: bool) -> None:
        if strokes == [_SAMPLE_TWO]:
            strokes.clear()
        if is_press or not strokes:
            strokes.append([complex(x, y)])
        elif abs(complex(x, y) - strokes[-1][-1]) > 0.02:  # closer points only cost time
            strokes[-1].append(complex(x, y))

    def draw(centre: bool) -> None:
        image = as_mnist(strokes) if centre else as_drawn(strokes)
        ink.set_segments([[(point.real, point.imag) for point in stroke] for stroke in strokes])
        pixels.set_data(image)
        X = ask(flatten_and_scale, image[None], shape=(1, 784))
        (P,) = ask(softmax, ask(h, X, W, b, shape=(1, 10)), shape=(1, 10))
        for bar, probability in zip(bars, P, strict=True):
            bar.set_height(probability if strokes else 0)
        verdict.title.set_text(f"reads {P.argmax()} ({P.max():.0%})" if strokes else "")

    live.on_pointer(pad, pen)
    live.button("Clear", strokes.clear)
    live.show(draw, centre=widgets.Checkbox(True, description="centre and scale", indent=False))


def explore_confusions(
    flatten_and_scale: Function, h: Function, predict: Function, confusion_matrix: Function
) -> None:
    """The trained network's confusion matrix on the test set, and the digits in any one cell."""
    live = LiveFigure(
        "Inside the confusion matrix",
        "Click a cell to see its digits. Which of the errors would you have made too?",
        size=(7.6, 4),
    )
    table, gallery = live.figure.subplots(1, 2, width_ratios=[4, 3])
    shades = table.imshow(np.zeros((10, 10)), SIGNED, vmin=-1.6, vmax=1.6)
    table.set(xticks=range(10), yticks=range(10), xlabel="predicted class", ylabel="true class")
    counts = Labels(table)
    cursor = Rectangle((0, 0), 1, 1, fill=False, color=INK, lw=2)
    table.add_patch(cursor)
    mosaic = gallery.imshow(_tiled(np.zeros((0, 28, 28))), vmin=0, vmax=255)
    gallery.set_axis_off()
    images, y = load_mnist("test")
    chosen = [4, 9]

    @cache
    def evaluate() -> tuple[np.ndarray, np.ndarray]:
        X = ask(flatten_and_scale, images, shape=(len(y), 784))
        logits = ask(h, X, *load_trained_network(), shape=(len(y), 10))
        y_pred = ask(predict, logits, shape=y.shape).astype(int)
        return y_pred, ask(confusion_matrix, y, y_pred, 10, shape=(10, 10))

    def choose(column: float, row: float, _: bool) -> None:
        chosen[:] = np.clip([round(row), round(column)], 0, 9)

    def draw() -> None:
        y_pred, C = evaluate()
        true, predicted = chosen
        shades.set_data(np.where(np.eye(10), 0.7, -np.minimum(C / 6, 1)))
        counts.write([((j, i), f"{C[i, j]:g}") for i, j in np.argwhere(C)])
        cursor.set_xy((predicted - 0.5, true - 0.5))
        digits = images[(y == true) & (y_pred == predicted)]
        mosaic.set_data(_tiled(digits))
        gallery.title.set_text(f"true {true}, predicted {predicted}: {len(digits)} in all")

    live.on_pointer(table, choose)
    live.show(draw)


def _tiled(images: np.ndarray, side: int = 4) -> np.ndarray:
    """One square image of the first side * side images, with blanks if they run out."""
    tiles = np.zeros((side * side, 28, 28))
    tiles[: len(images)] = images[: len(tiles)]
    return tiles.reshape(side, side, 28, 28).swapaxes(1, 2).reshape(side * 28, side * 28)
