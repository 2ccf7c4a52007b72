"""Lesson 4: what a loss measures, and how to go down it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.contour import ContourSet

from layerwise.live import LiveFigure, ask, slider
from layerwise.style import BLUE, GREEN, GREY, INK, ORANGE, RED

__all__ = ["fit_line_by_hand", "explore_weight_decay", "compare_losses", "descend_contours"]

Function = Callable[..., Any]

# The twelve examples that a line is fitted to, in three of the figures.
_X = np.linspace(0.1, 2.9, 12)
_Y = np.array([0.8, 0.4, 1.3, 0.9, 1.7, 1.2, 1.9, 2.4, 1.9, 2.7, 2.3, 3.0])
_STEPS = 30


def _number(function: Function, *args: Any) -> float:
    return float(ask(function, *args, shape=()))


def _line_loss(loss: Function, line: Any, x: np.ndarray = _X) -> float:
    """The loss of the line (w, b) on the twelve examples."""
    return _number(loss, np.polyval(line, x)[:, None], _Y[:, None])


def fit_line_by_hand(squared_loss: Function) -> None:
    """Sliders for a line's w and b, with its errors and its loss."""
    live = LiveFigure(
        "Fit a line by hand",
        "Bring the bar down to the dashed mark. After each change of w, is the best b the same?",
    )
    ax, meter = live.figure.subplots(1, 2, width_ratios=[6, 1])
    ax.set(xlim=(0, 3), ylim=(-0.5, 4), xlabel="input $x$", ylabel="target $y$")
    meter.set(xlim=(-1, 1), ylim=(0.01, 30), yscale="log", xticks=[], ylabel="loss $J$")
    ax.plot(_X, _Y, "o", color=INK, label="examples", zorder=3)
    (line,) = ax.plot([], [], color=BLUE, label="prediction")
    errors = LineCollection([], colors=ORANGE, label="errors")
    ax.add_collection(errors)
    ax.legend(loc="upper left")
    (bar,) = meter.bar(0, 0, width=1.2, color=ORANGE)
    (mark,) = meter.plot([], [], "--", color=INK, linewidth=1)

    def draw(w: float, b: float) -> None:
        predictions = np.polyval([w, b], _X)
        line.set_data([0, 3], np.polyval([w, b], [0, 3]))
        errors.set_segments([[(x, y), (x, p)] for x, y, p in zip(_X, _Y, predictions, strict=True)])
        loss, least = (_line_loss(squared_loss, fit) for fit in ([w, b], np.polyfit(_X, _Y, 1)))
        bar.set(height=loss, color=GREEN if loss < 1.05 * least else ORANGE)
        mark.set_data([-1, 1], [least, least])
        ax.set_title(f"your loss: {loss:.3f}      the least possible: {least:.3f}")

    live.show(draw, w=slider("w", -1, 2, -0.2, 0.02), b=slider("b", -1, 3, 2.4, 0.02))


def explore_weight_decay(squared_loss: Function, weight_penalty: Function) -> None:
    """The two terms of the overall loss against a line's slope, and the line that wins."""
    live = LiveFigure(
        "Data against decay",
        "Raise λ. The best slope shrinks towards 0, yet the line stays among the points: why?",
    )
    left, right = live.figure.subplots(1, 2)
    left.set(xlim=(-0.4, 1.4), ylim=(0, 0.8), xlabel="weight $w$", ylabel="loss")
    right.set(xlim=(0, 3), ylim=(0, 3.5), xlabel="input $x$", ylabel="target $y$")
    (data_curve,) = left.plot([], [], color=BLUE, label="data")
    (penalty_curve,) = left.plot([], [], color=ORANGE, label="penalty")
    (sum_curve,) = left.plot([], [], color=INK, label="sum")
    (lowest,) = left.plot([], [], "o", color=GREEN, markersize=8)
    left.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, borderpad=0, frameon=False)
    right.plot(_X, _Y, "o", color=INK)
    (line,) = right.plot([], [], color=GREEN)

    slopes = np.linspace(-0.4, 1.4, 91)
    lines = np.column_stack([slopes, _Y.mean() - slopes * _X.mean()])  # each with its best bias

    @cache
    def data_losses() -> np.ndarray:
        return np.array([_line_loss(squared_loss, fit) for fit in lines])

    def draw(lam: float) -> None:
        penalties = [_number(weight_penalty, [np.array([[w]])], lam) for w in slopes]
        total = data_losses() + penalties
        data_curve.set_data(slopes, data_losses())
        penalty_curve.set_data(slopes, penalties)
        sum_curve.set_data(slopes, total)
        w, b = lines[total.argmin()]
        lowest.set_data([w], [total.min()])
        line.set_data([0, 3], np.polyval([w, b], [0, 3]))
        right.set_title(f"the best line: w = {w:.2f}, b = {b:.2f}")

    live.show(draw, lam=slider("λ", 0, 6, 0.5, 0.1))


def compare_losses(squared_loss: Function, cross_entropy: Function, sigmoid: Function) -> None:
    """Both losses of one sigmoid neuron whose label is 1, with their tangents."""
    live = LiveFigure(
        "Two losses for one neuron",
        "The label is 1. Slide z to the left, where the neuron is sure and wrong, and compare the "
        "slopes.",
    )
    logits = np.linspace(-6, 6, 121)
    losses = {
        "squared loss": lambda z: _number(squared_loss, ask(sigmoid, z), np.ones((1, 1))),
        "cross-entropy": lambda z: _number(cross_entropy, np.hstack([[[0]], z]), np.array([1])),
    }
    panels = []
    for ax, name in zip(live.figure.subplots(1, 2), losses, strict=True):
        # On scales of their own, the gentler tangent would often look the steeper.
        ax.set(xlim=(-6, 6), ylim=(-0.3, 5.5), xlabel="logit $z$", ylabel=name)
        (curve,) = ax.plot([], [], color=BLUE)
        (tangent,) = ax.plot([], [], "-o", color=RED, markevery=[1])
        panels.append((name, ax, curve, tangent))

    @cache
    def values_of(name: str) -> np.ndarray:
        return np.array([losses[name](z) for z in logits.reshape(-1, 1, 1)])

    def draw(z: float) -> None:
        at, reach = np.abs(logits - z).argmin(), np.array([-2, 0, 2])
        for name, ax, curve, tangent in panels:
            values = values_of(name)
            slope = np.gradient(values, logits)[at]
            curve.set_data(logits, values)
            tangent.set_data(z + reach, values[at] + slope * reach)
            ax.set_title(f"loss {values[at]:.3f}, slope {slope:.3f}".replace("-", "−"))

    live.show(draw, z=slider("z", -5, 5, -1, 0.1))


def descend_contours(loss: Function, numerical_gradient: Function, descent_step: Function) -> None:
    """Gradient descent on a line's (w, b), from wherever the student clicks."""
    live = LiveFigure(
        "Gradient descent",
        f"Click the map to take {_STEPS} steps from there. Raise η until the path zigzags, then "
        "until it escapes. Now centre the inputs.",
        size=(7.6, 3.8),
    )
    ax, history = live.figure.subplots(1, 2)
    ax.set(xlim=(-1.7, 3.3), ylim=(-1.5, 3.5), xlabel="weight $w$", ylabel="bias $b$", aspect=1)
    history.set(xlim=(0, _STEPS), ylim=(0.02, 100), yscale="log", xlabel="step", ylabel="loss $J$")
    history.minorticks_off()
    (best,) = ax.plot([], [], "*", color=GREEN, markersize=14)
    (trail,) = ax.plot([], [], ".-", color=RED, linewidth=1)
    (origin,) = ax.plot([], [], "o", color=INK)
    (curve,) = history.plot([], [], ".-", color=RED, linewidth=1)
    start = np.array([2.0, 3.1])
    maps: dict[bool, ContourSet] = {}

    def contours_of(x: np.ndarray) -> ContourSet:
        w, b = np.linspace(ax.viewLim.min, ax.viewLim.max, 81).T
        heights = [[_line_loss(loss, (across, up), x) for across in w] for up in b]
        return ax.contour(w, b, heights, 0.1 * 2.0 ** np.arange(9), colors=GREY, linewidths=0.8)

    def draw(lr: float, centred: bool) -> None:
        x = _X - centred * _X.mean()
        if centred not in maps:
            maps[centred] = contours_of(x)
        for kind, contours in maps.items():
            contours.set_visible(kind == centred)
        best.set_data(*np.polyfit(x, _Y, 1)[:, None])

        def height(line: np.ndarray) -> float:
            return _line_loss(loss, line, x)

        def gradient(theta: np.ndarray) -> np.ndarray:
            return ask(numerical_gradient, height, theta, shape=(2,))

        path = [start]
        while len(path) <= _STEPS and np.abs(path[-1]).max() < 1e3:
            path.append(ask(descent_step, path[-1], gradient, lr, shape=(2,)))
        heights = [height(line) for line in path]
        origin.set_data(*start[:, None])
        trail.set_data(*np.transpose(path))
        curve.set_data(range(len(path)), heights)
        history.set_title(f"after {len(path) - 1} steps: {heights[-1]:.3f}")

    live.on_pointer(ax, lambda w, b, _: np.copyto(start, (w, b)))
    live.show(
        draw,
        lr=slider("η", 0.02, 0.7, 0.16, 0.02),
        centred=widgets.Checkbox(description="centre the inputs"),
    )
