"""Lesson 1: one neuron, its decision boundary and its activation."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from layerwise.data import load_mnist
from layerwise.live import LiveFigure, ask, slider
from layerwise.style import BLUE, GREEN, GREY, INK, ORANGE, SIGNED, show_plot

__all__ = [
    "binary_inputs",
    "drag_boundary",
    "draw_neuron",
    "explore_activations",
    "explore_digit_pairs",
    "gate_puzzle",
    "show_zeros_and_ones",
]

Function = Callable[..., Any]

GATES = {"OR": [0, 1, 1, 1], "AND": [0, 0, 0, 1], "NAND": [1, 1, 1, 0], "XOR": [0, 1, 1, 0]}
RING: dict[str, Any] = {"ls": "", "marker": "o", "mfc": "none", "mec": INK, "mew": 1}


def binary_inputs(d: int) -> np.ndarray:
    """Every row of d zeros and ones, in counting order: shape (2**d, d)."""
    return np.array(list(np.ndindex((2,) * d)))


def show_zeros_and_ones() -> None:
    images, labels = load_mnist("train", 100)
    _, ax = plt.subplots(figsize=(6, 1.6))
    ax.imshow(np.block([list(images[labels == digit][:8]) for digit in (0, 1)]))
    ax.set_axis_off()
    show_plot()


def draw_neuron() -> None:
    _, ax = plt.subplots(figsize=(6.4, 2.4))
    ax.set(xlim=(-0.5, 7.5), ylim=(-1.4, 1.9))
    ax.set_axis_off()

    def node(x: float, y: float, label: str, role: str = "", colour: str = INK) -> Any:
        ax.text(x, 1.65, role, ha="center", color=colour)
        circle = {"boxstyle": "circle,pad=0.5", "fc": "w", "ec": colour, "lw": 1.5}
        return ax.text(x, y, label, size=13, ha="center", va="center", bbox=circle)

    def arrow(start: Any, end: Any, label: str = "") -> None:
        tail, head = np.array(start.get_position()), np.array(end.get_position())
        style = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 17, "shrinkB": 17}
        ax.annotate("", tuple(head), tuple(tail), arrowprops=style)
        x, y = 0.6 * tail + 0.4 * head
        ax.text(x, y + 0.12, label, size=12, ha="center")

    total = node(2.6, 0, "$z$", "weighted sum", BLUE)
    activation = node(5, 0, "$f$", "activation function")
    for i, y in enumerate([1, 0, -1], 1):
        arrow(node(0, y, f"$x_{i}$", "inputs" if i == 1 else ""), total, f"$w_{i}$")
    arrow(ax.text(2.6, -1.25, "bias $b$", size=12, ha="center", va="bottom"), total)
    arrow(total, activation)
    arrow(activation, node(7, 0, "$a$", "output", GREEN))
    show_plot()


def drag_boundary(weighted_sum: Function) -> None:
    live = LiveFigure(
        "Separate the zeros from the ones",
        "Drag the square to move the boundary, and the tip of the arrow to change the weights. "
        "Rings mark mistakes: how few can you leave?",
        size=(7.6, 3.9),
    )
    ax = live.figure.add_subplot(xlim=(0, 2.4), ylim=(-0.15, 1.05), aspect="equal")
    ax.set(xlabel="$x_1$: total ink, in hundreds of pixels", ylabel="$x_2$: ink at the centre")
    images, labels = load_mnist("train", 1000)
    ink, y = images[labels < 2][:200] / 255, labels[labels < 2][:200]
    X = np.column_stack([ink.sum(axis=(1, 2)) / 100, ink[:, 11:17, 11:17].mean(axis=(1, 2))])
    shade = _shading(ax, weighted_sum)
    ax.plot(*X[y == 0].T, "o", color=ORANGE, ms=4, label="zeros")
    ax.plot(*X[y == 1].T, "^", color=BLUE, ms=4, label="ones")
    ax.legend(loc="upper right")
    (mistakes,) = ax.plot([], [], ms=9, **RING)
    (square,) = ax.plot([], [], "s", color=INK, ms=9)
    arrow = FancyArrowPatch((0, 0), (0, 0), arrowstyle="-|>", mutation_scale=22, lw=2, color=INK)
    ax.add_patch(arrow).set_zorder(3)
    base, w = np.array([1.3, 0.75]), np.array([-0.3, -0.05])
    holding_tip = False

    def drag(x1: float, x2: float, is_press: bool) -> None:
        nonlocal holding_tip
        offset = np.array([x1, x2]) - base
        if is_press:
            holding_tip = bool(np.hypot(*(offset - w)) < np.hypot(*offset))
        if not holding_tip:
            base[:] = x1, x2
        elif offset.any():
            w[:] = offset

    def draw() -> None:
        b = -np.vdot(w, base)
        shade(w, b)
        wrong = (ask(weighted_sum, X, w, b, shape=y.shape) > 0) != y
        mistakes.set_data(*X[wrong].T)
        square.set_data(*base[:, None])
        arrow.set_positions(tuple(base), tuple(base + w))
        ax.set_title(
            f"w = ({w[0]:.2f}, {w[1]:.2f}),  b = {b:.2f}:  {wrong.sum()} of {len(y)} wrong"
        )

    live.on_pointer(ax, drag)
    live.show(draw)


def gate_puzzle(weighted_sum: Function) -> None:
    live = LiveFigure(
        "Build a logic gate",
        "The neuron fires on the blue side. Move the line until the triangles (output 1) are on "
        "that side and the discs (output 0) are not. Do not spend too long on the last gate.",
    )
    ax = live.figure.add_subplot(xlim=(-1, 2), ylim=(-0.4, 1.4), aspect="equal")
    ax.set(xlabel="$x_1$", ylabel="$x_2$", xticks=[0, 1], yticks=[0, 1])
    X = binary_inputs(2).astype(float)
    shade = _shading(ax, weighted_sum)
    (silent,) = ax.plot([], [], "o", color=ORANGE, ms=12)
    (firing,) = ax.plot([], [], "^", color=BLUE, ms=12)
    (mistakes,) = ax.plot([], [], ms=23, **RING)

    def draw(gate: str, w1: float, w2: float, b: float) -> None:
        w, y = np.array([w1, w2]), np.array(GATES[gate])
        shade(w, b)
        # Rounding keeps a point that lies on the boundary from firing by a float's last digit.
        wrong = (ask(weighted_sum, X, w, b, shape=y.shape).round(9) > 0) != y
        for marks, chosen in [(silent, y == 0), (firing, y == 1), (mistakes, wrong)]:
            marks.set_data(*X[chosen].T)
        ax.set_title(f"{gate}: {4 - wrong.sum()} of 4 right" + ", solved!" * (not wrong.any()))

    live.show(
        draw,
        gate=widgets.Dropdown(options=list(GATES), description="gate"),
        b=slider("bias b", -3, 3, -0.4, 0.1),
        w1=slider("weight w₁", -2, 2, 1, 0.1),
        w2=slider("weight w₂", -2, 2, -0.5, 0.1),
    )


def explore_activations(neuron: Function, **activations: Function) -> None:
    live = LiveFigure(
        "A neuron with one input",
        "Slide b to move the bend and w to sharpen it. Where is the slope nearly zero? "
        "Which activation keeps its slope however large its output grows?",
        size=(7.6, 3),
    )
    left, right = live.figure.subplots(1, 2, subplot_kw={"xlim": (-5, 5), "xlabel": "input $x$"})
    left.set(ylim=(-1.3, 3), ylabel="output $a = f(wx + b)$")
    right.set(ylim=(-3.2, 3.2), ylabel="slope $da/dx$")
    for ax in (left, right):
        ax.grid(alpha=0.3)
    (curve,), (slope,) = left.plot([], []), right.plot([], [], color=GREEN)
    x = np.linspace(-5, 5, 501)

    def draw(name: str, w: float, b: float) -> None:
        ask(activations[name], x, shape=x.shape)
        a = ask(neuron, x[:, None], np.array([w]), b, activations[name], shape=x.shape)
        curve.set_data(x, a)
        slope.set_data(x, np.gradient(a, x))

    live.show(
        draw,
        w=slider("weight w", -3, 3, 2, 0.1),
        b=slider("bias b", -6, 6, 0, 0.1),
        name=widgets.Dropdown(options=list(activations), description="activation f"),
    )


def explore_digit_pairs(halfway_neuron: Function, weighted_sum: Function) -> None:
    live = LiveFigure(
        "One neuron, 784 weights",
        "Ink on a blue pixel is evidence for class 1, and on an orange pixel for class 0. "
        "Try 3 against 5, and 4 against 9. Why are they harder?",
        size=(7.6, 3),
    )
    left, right = live.figure.subplots(1, 2, width_ratios=[1, 1.7])
    weights = left.imshow(np.zeros((28, 28)), cmap=SIGNED, vmin=-1, vmax=1)
    left.set(title="the weights, as an image", xlabel="column", ylabel="row")
    right.set(xlim=(-3, 3), ylim=(0, 1.4), yticks=[], ylabel="number of digits")
    right.set_xlabel("$z$, as a multiple of its average size")
    right.axvline(0, color=INK, lw=1)
    edges = np.linspace(-3, 3, 41)
    bars = [right.stairs(np.zeros(40), edges, fill=True, alpha=0.7, fc=c) for c in (ORANGE, BLUE)]
    right.legend(bars, ["class 0", "class 1"], loc="upper left")
    images, labels = load_mnist("train", 7000)
    digits = [np.array([im.ravel() for im in images[labels == k][:600]], float) for k in range(10)]

    def draw(first: int, second: int) -> None:
        if first == second:
            right.set_title("choose two different digits")
            return
        w, b = ask(halfway_neuron, digits[first][:300], digits[second][:300])
        z = np.array(
            [ask(weighted_sum, digits[k][300:], w, b, shape=(300,)) for k in (first, second)]
        )
        weights.set_data(np.reshape(w, (28, 28)) / np.abs(w).max())
        counts = np.array([np.histogram(row, edges)[0] for row in z / np.abs(z).mean()])
        for bar, heights in zip(bars, counts / counts.max(), strict=True):
            bar.set_data(heights)
        right.set_title(f"{np.mean((z > 0) == [[0], [1]]):.1%} right on 600 other digits")

    live.show(
        draw,
        first=slider("class 0 is the digit", 0, 9, 0, 1),
        second=slider("class 1 is the digit", 0, 9, 1, 1),
    )


def _shading(ax: Axes, weighted_sum: Function) -> Callable[[np.ndarray, float], None]:
    """A function of (w, b) that draws the boundary on ax and tints its two sides."""
    (line,) = ax.plot([], [], color=INK, lw=1.5)
    sides = [ax.fill([], [], alpha=0.13, lw=0, color=colour)[0] for colour in (ORANGE, BLUE)]
    far = 1000

    def shade(w: np.ndarray, b: float) -> None:
        (z,) = ask(weighted_sum, np.zeros((1, 2)), w, b, shape=(1,))
        if not w.any():  # there is no boundary, so put one out of sight
            w, z = np.array([0.1, 0]), 1 if z > 0 else -1
        middle = -z * w / np.vdot(w, w)
        ends = middle + far * np.array([[-w[1], w[0]], [w[1], -w[0]]])
        line.set_data(*ends.T)
        for side, direction in zip(sides, (-w, w), strict=True):
            side.set_xy(np.vstack([ends, ends[::-1] + far**2 * direction]))

    return shade
