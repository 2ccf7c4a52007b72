"""Lesson 6: starting weights, noisy gradients, optimisers, and the curve of a long run."""

import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, Self

import ipywidgets as widgets
import numpy as np
from IPython.display import Image, display
from matplotlib.figure import Figure

from layerwise.figures.playground import show_playground
from layerwise.live import LiveFigure, ask, slider
from layerwise.style import BLUE, GREY, INK, ORANGE, PURPLE, SKY, png

__all__ = [
    "explore_initial_scale",
    "explore_batch_size",
    "race_optimisers",
    "show_playground",
    "LossCurve",
]

Function = Callable[..., Any]


def explore_initial_scale(
    layer_variances: Function, forward: Function, activations: Mapping[str, Function]
) -> None:
    """The spread of Z in each of ten random layers, against the scale of their weights."""
    hint = "Find the scale s at which the tenth layer is as widely spread as the first."
    live = LiveFigure("Ten random layers", hint)
    depth, width, reach = 10, 100, 6
    rng = np.random.default_rng(6)
    X, unit_W = rng.normal(size=(100, width)), rng.normal(size=(depth, width, width))
    layers = np.arange(1, depth + 1)

    left, right = live.figure.subplots(1, 2)
    left.set(xlim=(0.4, depth + 0.6), ylim=(-reach, reach), xticks=layers, xlabel="layer")
    left.set_ylabel("$z$")
    left.set_title("histogram of each layer")
    right.set(xlim=(0.4, depth + 0.6), yscale="log", ylim=(1e-8, 1e8), xticks=layers)
    right.set(xlabel="layer", ylabel="variance of $z$")
    right.axhline(1, color=GREY, lw=1, ls="--")
    outlines = [left.fill([0], [0], color=BLUE, lw=0)[0] for _ in layers]
    (curve,) = right.plot([], [], "o-")
    heights = np.linspace(-reach, reach, 81)

    def draw(scale: float, activation: str) -> None:
        W, f = list(scale * unit_W), activations[activation]
        variances = ask(layer_variances, X, W, f, shape=(depth,))
        curve.set_data(layers, variances)
        right.set_title(f"last ÷ first = {variances[-1] / variances[0]:.2g}")
        Z, _ = ask(forward, X, W, [np.zeros(width)] * depth, f)
        for layer, z, outline in zip(layers, Z, outlines, strict=True):
            counts, _ = np.histogram(z, len(heights), (-reach, reach))
            half = 0.45 * counts / max(counts.max(), z.size / 30)
            outline.set_xy(np.c_[layer + np.r_[half, -half[::-1]], np.r_[heights, heights[::-1]]])

    live.show(
        draw,
        scale=slider("scale s", 0.05, 0.3, 0.08, 0.01),
        activation=widgets.Dropdown(options=list(activations), description="activation"),
    )


def explore_batch_size(minibatches: Function, sgd_epoch: Function) -> None:
    """Stochastic gradient descent in search of the centre of a cloud of points."""
    hint = "Start with all 256 points in a batch, then shrink the batch. Then lower the rate."
    live = LiveFigure("Noisy steps", hint)
    n_epochs, start = 4, np.array([-3.6, 2.6])
    X = np.random.default_rng(0).normal(size=(256, 2))
    X -= X.mean(axis=0)

    left, right = live.figure.subplots(1, 2)
    left.set(xlim=(-4, 3), ylim=(-3, 3), xlabel="$w_1$", ylabel="$w_2$", aspect=1)
    left.plot(*X.T, ".", color=GREY, ms=3)
    (trail,) = left.plot([], [], ".-", lw=1, ms=4)
    left.plot(0, 0, "*", color=ORANGE, mec=INK, mew=0.5, ms=11)
    right.set(xlim=(0, n_epochs), yscale="log", ylim=(1e-3, 10))
    right.set(xlabel="epochs", ylabel="distance from the minimum")
    (curve,) = right.plot([], [], lw=1)

    def draw(batch_size: int, lr: float) -> None:
        w, path = start, []

        def gradient(w: np.ndarray, X_batch: np.ndarray, y_batch: np.ndarray) -> np.ndarray:
            path.append(w.copy())
            return w - X_batch.mean(axis=0)

        for epoch in range(n_epochs):
            rng = np.random.default_rng(epoch)
            batches = list(ask(minibatches, X, np.zeros(len(X)), batch_size, rng))
            w = ask(sgd_epoch, w, batches, gradient, lr, shape=(2,))
        points = np.array([*path, w])
        trail.set_data(*points.T)
        curve.set_data(np.linspace(0, n_epochs, len(points)), np.linalg.norm(points, axis=1))
        right.set_title(f"{len(path)} steps")

    sizes = [2**power for power in range(2, 9)]
    live.show(
        draw,
        batch_size=widgets.SelectionSlider(options=sizes, value=256, description="batch size"),
        lr=slider("learning rate", 0.02, 0.6, 0.2, 0.02),
    )


def race_optimisers(momentum_step: Function, adam_step: Function) -> None:
    """Three optimisers in a valley that is 100 times more curved across than along."""
    hint = "Click to choose the start. Raise the rate until plain descent fails; then vary β."
    live = LiveFigure("A race down a valley", hint)
    n_steps, curvature, start = 100, np.array([1, 100]), np.array([-4.0, 1.0])

    left, right = live.figure.subplots(1, 2, width_ratios=[3, 2])
    left.set(xlim=(-5, 2), ylim=(-1.5, 1.5), xlabel="$w_1$", ylabel="$w_2$")
    angle = np.linspace(0, 2 * np.pi, 120)
    for radius in [1, 2.5, 4.5, 7, 10, 13]:
        left.plot(radius * np.cos(angle), radius / 10 * np.sin(angle), color=GREY, lw=0.5)
    left.plot(0, 0, "*", color=INK, ms=9, zorder=3)
    right.set(xlim=(0, n_steps), yscale="log", ylim=(1e-10, 1e3), xlabel="step", ylabel="$J$")
    colours = {"plain": ORANGE, "momentum": BLUE, "Adam": PURPLE}
    trails = [left.plot([], [], ".-", color=c, lw=1, ms=3, label=n)[0] for n, c in colours.items()]
    curves = [right.plot([], [], color=c, lw=1.5)[0] for c in colours.values()]
    live.figure.legend(loc="outside upper center", ncols=3, frameon=False)

    def draw(lr: float, beta: float, adam_lr: float) -> None:
        racers = [
            lambda w, t, m, v: (*ask(momentum_step, w, curvature * w, m, lr, 0), v),
            lambda w, t, m, v: (*ask(momentum_step, w, curvature * w, m, lr, beta), v),
            lambda w, t, m, v: ask(adam_step, w, curvature * w, m, v, t, adam_lr),
        ]
        for step, trail, curve in zip(racers, trails, curves, strict=True):
            path, memory = [start], [np.zeros(2), np.zeros(2)]
            for t in range(1, n_steps + 1):
                w, *memory = step(path[-1], t, *memory)
                path.append(w)
            # The swings of a racer that has left the valley would paint over the whole picture.
            trail.set_data(*np.ma.masked_where(np.abs(path) > (10, 2), path).T)
            curve.set_data(range(len(path)), np.square(path) @ curvature / 2)

    def move_start(x: float, y: float, is_press: bool) -> None:
        start[:] = x, y

    live.on_pointer(left, move_start)
    rate = slider("rate, plain and momentum", 0.001, 0.024, 0.018, 0.001)
    rate.readout_format, rate.layout.width = ".3f", "380px"
    live.show(
        draw,
        lr=rate,
        beta=slider("β", 0, 0.98, 0.7, 0.02),
        adam_lr=slider("rate, Adam", 0.02, 1, 0.2, 0.02),
    )


class LossCurve:
    """A loss curve and a progress bar, which grow inside `with LossCurve(n_steps) as curve:`."""

    REDRAW_SECONDS = 0.5
    WINDOW = 50

    def __init__(self, n_steps: int) -> None:
        from tqdm import tqdm  # slow to import, and every lesson imports this module

        self.losses: list[float] = []
        self._figure = Figure(figsize=(7, 3))
        self._figure.subplots_adjust(left=0.1, right=0.97, bottom=0.16, top=0.95)
        ax = self._figure.add_subplot(xlim=(0, n_steps), yscale="log", ylim=(1e-3, 4))
        ax.set(xlabel="step", ylabel="loss")
        ax.minorticks_off()
        (self._each,) = ax.plot([], [], color=SKY, lw=0.5, label="each minibatch")
        (self._mean,) = ax.plot([], [], color=BLUE, label=f"mean of the last {self.WINDOW}")
        ax.legend(loc="upper right")
        self._picture = display(self._drawn(), display_id=True)
        self._bar = tqdm(total=n_steps, unit=" steps", file=sys.stdout, ncols=80, mininterval=0.3)

    def watch(self, gradients: Function) -> Function:
        """gradients, which returns (loss, grads), made to add each loss to the curve."""

        def watched(*args: Any, **kwargs: Any) -> Any:
            loss, grads = gradients(*args, **kwargs)
            self.losses.append(loss)
            self._bar.update()
            if time.monotonic() > self._next_redraw:
                self._picture.update(self._drawn())
            return loss, grads

        return watched

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()
        self._picture.update(self._drawn())

    def _drawn(self) -> Image:
        steps = np.arange(1, len(self.losses) + 1)
        self._each.set_data(steps, self.losses)
        totals = np.cumsum([0, *self.losses])
        counts = np.minimum(steps, self.WINDOW)
        self._mean.set_data(steps, (totals[steps] - totals[steps - counts]) / counts)
        picture = Image(png(self._figure))
        self._next_redraw = time.monotonic() + self.REDRAW_SECONDS
        return picture
