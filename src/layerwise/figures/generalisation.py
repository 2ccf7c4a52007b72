"""Figures for lesson 7: how far to trust a score, and three ways to hold back overfitting."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap

from layerwise.data.toy import toy_data
from layerwise.live import LiveFigure, Waiting, ask, slider
from layerwise.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED, SIGNED, show_plot

__all__ = [
    "explore_capacity",
    "explore_dropout",
    "explore_early_stopping",
    "explore_test_sets",
    "plot_digit_rows",
    "plot_polynomial_fits",
]

Function = Callable[..., Any]

TRAINING, VALIDATION = PURPLE, GREEN  # orange and blue stand for the classes
WIDTHS = (2, 4, 8, 16, 32, 64, 128)
LAMBDAS = 10 ** np.arange(-8, 0.1, 0.5)


def plot_polynomial_fits() -> None:
    """Polynomials of three degrees, fitted to ten noisy points and judged on new ones."""
    rng = np.random.default_rng(21)
    x, x_new, grid = np.linspace(0, 1, 10), rng.random(40), np.linspace(0, 1, 300)
    y, y_new = (np.sin(2 * np.pi * at) + rng.normal(0, 0.25, len(at)) for at in (x, x_new))
    _, axes = plt.subplots(1, 3, figsize=(8.4, 3), sharey=True, layout="constrained")
    for ax, degree in zip(axes, (1, 3, 9), strict=True):
        curve = np.polynomial.Polynomial.fit(x, y, degree)
        ax.plot(x, y, "o", color=TRAINING, zorder=3, label="fitted to these")
        ax.plot(x_new, y_new, "x", color=VALIDATION, markersize=4, label="new points")
        ax.plot(grid, curve(grid), color=INK, linewidth=1.5)
        miss, miss_new = np.abs(curve(x) - y).mean(), np.abs(curve(x_new) - y_new).mean()
        ax.set_title(f"degree {degree}\nmean miss: {miss:.2f} fitted, {miss_new:.2f} new", size=10)
        ax.set(xlabel="$x$", ylim=(-2.2, 2.2))
    axes[0].set_ylabel("$y$")
    axes[0].legend(loc="lower left")
    show_plot()


def plot_digit_rows(rows: dict[str, np.ndarray]) -> None:
    """Each stack of images (N, height, width) as a labelled row of pictures, with cross-hairs."""
    shape = len(rows), max(map(len, rows.values()))
    _, axes = plt.subplots(*shape, figsize=(0.85 * shape[1], 0.85 * shape[0]), squeeze=False)
    for row, (label, images) in zip(axes, rows.items(), strict=True):
        row[0].set_ylabel(label, rotation=0, ha="right", va="center")
        for ax, image in zip(row, images, strict=False):
            ax.imshow(image)
            ax.axhline((image.shape[0] - 1) / 2, color=BLUE, linewidth=0.5)
            ax.axvline((image.shape[1] - 1) / 2, color=BLUE, linewidth=0.5)
            ax.set(xticks=[], yticks=[])
            ax.spines[:].set(visible=True, color=GREY)
    show_plot()


def explore_test_sets(standard_error: Function) -> None:
    """One network of known accuracy, measured on many test sets, each with its error bar."""
    live = LiveFigure(
        "One network, forty test sets",
        "Make the test sets four times as large, and the bars halve. Draw again a few times: "
        "about one bar in twenty misses the truth, and the best score flatters the network.",
    )
    truth, sets = 0.9, np.arange(1, 41)
    ax = live.figure.add_subplot(xlim=(0, 41), ylim=(74, 102))
    ax.set(xlabel="test set", ylabel="accuracy (%) ± 2 standard errors")
    ax.axhline(100 * truth, color=INK, linewidth=1, label="true accuracy")
    bars = ax.vlines(sets, 0, 0)
    (hits,) = ax.plot([], [], "o", color=BLUE, markersize=4, label="bar reaches it")
    (misses,) = ax.plot([], [], "X", color=RED, markersize=8, label="bar misses it")
    live.figure.legend(loc="outside lower center", ncols=3, frameon=False)
    rng = np.random.default_rng(0)

    def draw(size: int) -> None:
        scores = rng.binomial(size, truth, len(sets)) / size
        errors = np.array([ask(standard_error, score, size, shape=()) for score in scores])
        missed = np.abs(scores - truth) > 2 * errors
        ends = 100 * (scores[:, None] + np.outer(errors, [-2, 2]))
        bars.set_segments(list(np.dstack([np.column_stack([sets, sets]), ends])))
        bars.set_color([RED if miss else BLUE for miss in missed])
        hits.set_data(sets[~missed], 100 * scores[~missed])
        misses.set_data(sets[missed], 100 * scores[missed])
        ax.set_title(f"{missed.sum()} of {len(sets)} bars miss; best score {scores.max():.1%}")

    live.button("Draw again", lambda: None)
    sizes = [100 * 2**doublings for doublings in range(7)]
    live.show(draw, size=widgets.SelectionSlider(options=sizes, value=400, description="N"))


def explore_capacity(add_decay: Function, relu: Function, loss_gradient: Function) -> None:
    """The boundary and the errors of a small network, against its width and its weight decay.

    The hidden layer is random and fixed, so every fit is a convex problem and takes a moment.
    """
    live = LiveFigure(
        "Capacity and weight decay",
        "This network overfits. First cure it by narrowing the layer. Then widen "
        "it again, and raise λ until the boundary is smooth, and on until it is too stiff.",
        size=(7.6, 3.6),
    )
    X, y = toy_data("moons", 80, noise=0.2, seed=2)
    X_val, y_val = toy_data("moons", 2000, noise=0.2, seed=1)
    ticks = np.linspace(-1.3, 1.3, 200)
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)

    plane, errors = live.figure.subplots(1, 2, width_ratios=(1, 1.15))
    regions = plane.imshow([[0]], ListedColormap(SIGNED([0.35, 0.65])), vmin=0, vmax=1)
    regions.set(extent=(-1.3, 1.3, 1.3, -1.3))
    for label, colour, marker in (0, ORANGE, "s"), (1, BLUE, "o"):
        plane.plot(*X[y == label].T, marker, color=colour, markersize=5, mec=INK, mew=0.5)
    plane.set(xlabel="$x_1$", ylabel="$x_2$", ylim=(-1.3, 1.3))
    errors.set(xscale="log", xlim=LAMBDAS[[0, -1]], ylim=(-1, 35))
    errors.set(xlabel="weight decay λ", ylabel="examples wrong (%)")
    (on_training,) = errors.plot([], [], "--", color=TRAINING, label="training")
    (on_validation,) = errors.plot([], [], color=VALIDATION, label="validation")
    marker_line = errors.axvline(LAMBDAS[0], color=GREY, linewidth=1)
    live.figure.legend(loc="outside lower right", ncols=2, frameon=False)

    @cache
    def fits() -> dict[int, list[np.ndarray]]:
        """For each width, the class of each training, validation and grid point at each lambda."""
        layers = [_random_hinges(points, relu) for points in (X, X_val, grid)]
        classes = {}
        for width in WIDTHS:
            weights = _decay_path(layers[0][:, : width + 1], y, add_decay, loss_gradient)
            classes[width] = [weights @ layer[:, : width + 1].T > 0 for layer in layers]
        return classes

    def draw(width: int, step: int) -> None:
        seen, unseen, everywhere = fits()[width]
        wrong, wrong_val = 100 * (seen != y).mean(axis=1), 100 * (unseen != y_val).mean(axis=1)
        regions.set_data(everywhere[step].reshape(len(ticks), -1))
        on_training.set_data(LAMBDAS, wrong)
        on_validation.set_data(LAMBDAS, wrong_val)
        marker_line.set_xdata([LAMBDAS[step]])
        plane.set_title(f"{(seen[step] == y).sum()} of {len(y)} training points right")
        errors.set_title(f"training {wrong[step]:.1f}%, validation {wrong_val[step]:.1f}%")

    steps = [(f"{lam:.0e}", step) for step, lam in enumerate(LAMBDAS)]
    live.show(
        draw,
        width=widgets.SelectionSlider(options=WIDTHS, value=64, description="hidden neurons"),
        step=widgets.SelectionSlider(options=steps, value=1, description="λ"),
    )


def _random_hinges(points: np.ndarray, relu: Function) -> np.ndarray:
    """A column of ones, then one for each hidden neuron, which bends along a random line."""
    rng = np.random.default_rng(1)
    angles, offsets = rng.uniform(0, 2 * np.pi, max(WIDTHS)), rng.uniform(-0.7, 0.7, max(WIDTHS))
    distances = points @ [np.cos(angles), np.sin(angles)] - offsets
    return np.column_stack([np.ones(len(points)), ask(relu, distances, shape=distances.shape)])


def _decay_path(
    layer: np.ndarray, y: np.ndarray, add_decay: Function, loss_gradient: Function
) -> np.ndarray:
    """The best output bias and weights at each of LAMBDAS, by Newton's method.

    The fit under the strongest decay starts from zero, and each other one from its neighbour.
    """

    def slopes(logits: np.ndarray) -> np.ndarray:
        both = np.column_stack([np.zeros_like(logits), logits])
        return ask(loss_gradient, both, y, shape=both.shape)[:, 1]

    w, path, nudge = np.zeros(layer.shape[1]), [], 1e-4
    for lam in LAMBDAS[::-1]:
        for _ in range(5):
            slope = slopes(layer @ w)
            curvature = (slopes(layer @ w + nudge) - slope) / nudge
            gradient = slope @ layer
            dW, W = [gradient[1:, None]], [w[1:, None]]
            gradient[1:] = ask(add_decay, dW, W, lam, shape=(1, len(w) - 1, 1)).ravel()
            hessian = layer.T * curvature @ layer + np.diag(lam * (np.arange(len(w)) > 0))
            w = w - np.linalg.solve(hessian, gradient)
        path.append(w)
    return np.array(path[::-1])


def explore_early_stopping(early_stopping: Function, losses: Sequence[Sequence[float]]) -> None:
    """Learning curves, from a (training, validation) pair of losses an epoch, and where to stop."""
    live = LiveFigure(
        "When to stop",
        "With a patience of 1, the first bump ends the run. Find the least patience that reaches "
        "the lowest point. What does more patience than that cost?",
    )
    ax = live.figure.add_subplot(xlabel="epoch", ylabel="cross-entropy")
    training, validation = np.reshape(losses, (-1, 2)).T
    ax.set(xlim=(-1, max(len(losses), 1)), ylim=(0, 0.7))
    ax.plot(training, "--", color=TRAINING, label="training")
    ax.plot(validation, color=VALIDATION, label="validation")
    (kept,) = ax.plot([], [], "*", color=INK, markersize=12, label="weights kept")
    skipped = ax.axvspan(0, 0, facecolor="0.92", label="never run")
    live.figure.legend(loc="outside lower center", ncols=4, frameon=False)

    def draw(patience: int) -> None:
        if not losses:
            raise Waiting("Waiting for the first training run above, then for this cell again.")
        best, stop = ask(early_stopping, validation.tolist(), patience, shape=(2,)).astype(int)
        kept.set_data([best], [validation[best]])
        skipped.set_bounds(stop, 0, len(losses) - 1 - stop, 1)
        ax.set_title(
            f"stop after epoch {stop}; keep epoch {best}, "
            f"with validation loss {validation[best]:.3f}"
        )

    live.show(draw, patience=slider("patience", 1, 30, 1, 1))


def explore_dropout(dropout: Function) -> None:
    """The masks that one layer meets on many passes, and the mean of what they let through."""
    live = LiveFigure(
        "Dropout, on average",
        "Try one pass, then many: the mean settles on the activations without dropout. "
        "Raise the rate, and it takes more passes to get there.",
    )
    activations = np.array([0.9, 0.4, 1.2, 0.6, 0.0, 1.0, 0.3, 0.8, 1.4, 0.5, 0.2, 0.7])
    neurons, rows_shown = np.arange(len(activations)), 16
    masks, means = live.figure.subplots(1, 2, width_ratios=(1, 1.6))
    cells = masks.pcolormesh(
        neurons,
        np.arange(1, rows_shown + 1),
        np.ma.masked_all((rows_shown, len(neurons))),
        cmap=ListedColormap(["0.88", BLUE]),
        vmin=0,
        vmax=1,
        edgecolor="white",
    )
    masks.set(xlabel="neuron", xticks=neurons[::2], ylabel="pass", yticks=[1, 4, 8, 12, 16])
    masks.invert_yaxis()
    means.set(xlabel="neuron", xticks=neurons[::2], ylabel="activation", ylim=(0, 2.6))
    bars = means.bar(neurons, 0, color=BLUE, label="mean output")
    means.plot(neurons, activations, "_", color=INK, ms=20, mew=2, label="without dropout")
    live.figure.legend(loc="outside lower right", ncols=2, frameon=False)
    seed = 0

    def reseed() -> None:
        nonlocal seed
        seed += 1

    def draw(rate: float, passes: int) -> None:
        A = np.tile(activations, (passes, 1))
        output, mask = ask(dropout, A, rate, np.random.default_rng(seed), shape=(2, *A.shape))
        first = np.full((rows_shown, len(neurons)), np.nan)
        first[:passes] = mask[:rows_shown]
        cells.set_array(first)
        for bar, mean in zip(bars, output.mean(axis=0), strict=True):
            bar.set_height(mean)
        masks.set_title(f"masks: {mask.mean():.0%} kept (blue)")
        means.set_title("one pass" if passes == 1 else f"mean of {passes} passes")

    live.button("New masks", reseed)
    counts = [2**doublings for doublings in range(13)]
    live.show(
        draw,
        rate=slider("rate", 0, 0.9, 0.4),
        passes=widgets.SelectionSlider(options=counts, value=8, description="passes"),
    )
