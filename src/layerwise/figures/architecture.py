"""Lesson 2: layers, what hidden neurons can build, and softmax."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import PercentFormatter

from layerwise.figures.network import NetworkDiagram
from layerwise.live import LiveFigure, ask, slider
from layerwise.style import BLUE, GREEN, GREY, INK, SKY, show_plot

__all__ = ["draw_layers", "explore_sizes", "explore_softmax", "fit_hinges", "show_opinions"]

Function = Callable[..., Any]

TARGETS: dict[str, Function] = {
    "parabola": lambda x: 2 * (x - 1) ** 2 - 1,
    "wave": lambda x: np.sin(np.pi * x),
    "bump": lambda x: 2 * np.exp(-25 * (x - 1.2) ** 2) - 1,
}
MOST_HINGES = 8
MOST_HIDDEN_LAYERS = 4


def draw_layers() -> None:
    _, ax = plt.subplots(figsize=(6.4, 3))
    roles = ["input", "hidden", "hidden", "output"]
    captions = [f"layer {l}: {role}" for l, role in enumerate(roles)]
    NetworkDiagram(ax).draw([3, 4, 4, 2], captions=captions)
    for l in (1, 2, 3):
        ax.text((l - 0.5) / 3, 0.95, f"$W^{{({l})}}$", size=12, ha="center")
    show_plot()


def show_opinions(images: np.ndarray, P: np.ndarray) -> None:
    """Each image (N, 28, 28) above a bar chart of its class probabilities P (N, 10)."""
    _, axes = plt.subplots(2, len(images), figsize=(8.6, 2.8), sharey="row", squeeze=False)
    for (top, bottom), image, p in zip(axes.T, images, P, strict=True):
        top.imshow(image)
        top.set_axis_off()
        bottom.bar(range(10), p)
        bottom.set(ylim=(0, 1), xticks=range(10), xlabel="class")
        bottom.tick_params(labelsize=8)
    axes[1, 0].set_ylabel("probability")
    show_plot()


def explore_sizes(count_parameters: Function) -> None:
    live = LiveFigure(
        "Depth and width",
        "Add a hidden layer, then double the width instead. Which costs more parameters, "
        "and which layer holds most of them?",
    )
    left, right = live.figure.subplots(1, 2, width_ratios=[2.6, 1])
    diagram = NetworkDiagram(left)
    layers = np.arange(1, MOST_HIDDEN_LAYERS + 2)
    bars = right.bar(layers, 0)
    right.set(ylim=(0, 1), xticks=layers, xlabel="layer $l$", ylabel="share of the parameters")
    right.yaxis.set_major_formatter(PercentFormatter(1))

    def draw(depth: int, width: int) -> None:
        sizes = [784, *[width] * depth, 10]
        total = ask(count_parameters, sizes, shape=())
        for l, bar in enumerate(bars):
            count = ask(count_parameters, sizes[l : l + 2], shape=()) if l <= depth else 0
            bar.set_height(count / total)
        diagram.draw(sizes, captions=[str(size) for size in sizes])
        left.set_title(f"L = {depth + 1}:  {total:,.0f} parameters")

    live.show(
        draw,
        depth=slider("hidden layers", 0, MOST_HIDDEN_LAYERS, 2, 1),
        width=slider("width", 1, 256, 16, 1),
    )


def fit_hinges(hinges: Function) -> None:
    live = LiveFigure(
        "Fit a curve with hinges",
        "Drag the dots to lay the blue line on the grey curve. The green hinges, plus c, add up "
        "to it. How many do you need to bring the largest gap below 0.1?",
    )
    left, right = live.figure.subplots(1, 2, width_ratios=[1.5, 1])
    left.set(xlim=(-0.1, 2.1), ylim=(-1.4, 1.4), xlabel="input $x$", ylabel="output")
    right.set(xlim=(-0.5, 2), ylim=(-4, 4), xlabel="input $x$", ylabel="each hinge alone")
    (goal,) = left.plot([], [], color=GREY, lw=5, alpha=0.6)
    (fit,) = left.plot([], [], color=BLUE)
    (dots,) = left.plot([], [], "o", color=INK, ms=8)
    parts = [right.plot([], [], color=GREEN, lw=1.5)[0] for _ in range(MOST_HINGES)]
    x, wide = np.linspace(0, 2, 201), np.linspace(-0.5, 2, 201)
    corners, heights = np.linspace(0, 2, 4), np.array([0.6, -0.2, -0.6, 0.4])
    held = 0

    def drag(across: float, up: float, is_press: bool) -> None:
        nonlocal held
        if is_press:
            held = int(np.hypot(corners - across, heights - up).argmin())
        heights[held] = up
        if 0 < held < len(corners) - 1:
            corners[held] = np.clip(across, corners[held - 1] + 0.02, corners[held + 1] - 0.02)

    def draw(target: str, count: int) -> None:
        nonlocal corners, heights, held
        if count != len(corners) - 1:
            spread = np.linspace(0, 2, count + 1)
            corners, heights, held = spread, np.interp(spread, corners, heights), 0
        t, v = corners[:-1], np.diff(np.diff(heights) / np.diff(corners), prepend=0)
        y = ask(hinges, x, t, v, heights[0], shape=x.shape)
        for j, part in enumerate(parts):
            part.set_visible(j < count)
            if j < count:
                part.set_data(wide, ask(hinges, wide, t[[j]], v[[j]], 0.0, shape=wide.shape))
        goal.set_data(x, TARGETS[target](x))
        fit.set_data(x, y)
        dots.set_data(corners, heights)
        right.set_title(f"c = {heights[0]:.2f}")
        left.set_title(f"largest gap: {np.abs(y - TARGETS[target](x)).max():.2f}")

    live.on_pointer(left, drag)
    live.show(
        draw,
        target=widgets.Dropdown(options=list(TARGETS), description="curve"),
        count=slider("hinges", 1, MOST_HINGES, 3, 1),
    )


def explore_softmax(softmax: Function, predict: Function) -> None:
    live = LiveFigure(
        "From logits to a decision",
        "The dark bar is the predicted class. Raise one logit, then all three together, then "
        "change the temperature. Which of these can change the prediction?",
        size=(7.6, 3),
    )
    left, right = live.figure.subplots(1, 2, subplot_kw={"xticks": range(3), "xlabel": "class"})
    left.set(ylim=(-7, 7), ylabel="logit $z$")
    left.axhline(0, color=INK, lw=1)
    right.set(ylim=(0, 1.1), ylabel="softmax$(z / T)$")
    logit_bars, probability_bars = left.bar(range(3), 0, color=GREY), right.bar(range(3), 0)
    numbers = [right.text(j, 0, "", ha="center") for j in range(3)]

    def draw(z0: float, z1: float, z2: float, shift: float, T: float) -> None:
        Z = np.array([[z0, z1, z2]]) + shift
        P = ask(softmax, Z / T, shape=Z.shape)
        (chosen,) = ask(predict, P, shape=(1,))
        for j, (z, p) in enumerate(zip(Z[0], P[0], strict=True)):
            logit_bars[j].set_height(z)
            probability_bars[j].set(height=p, color=BLUE if j == chosen else SKY)
            numbers[j].set(text=f"{p:.2f}", y=p + 0.02)
        right.set_title(f"prediction: class {chosen:.0f}")

    live.show(
        draw,
        z0=slider("logit z₀", -4, 4, 2, 0.1),
        shift=slider("add to all", -3, 3, 0, 0.1),
        z1=slider("logit z₁", -4, 4, 1, 0.1),
        T=slider("temperature T", 0.1, 5, 1, 0.1),
        z2=slider("logit z₂", -4, 4, -0.5, 0.1),
    )
