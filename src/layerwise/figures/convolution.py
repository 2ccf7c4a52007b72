"""Figures for lesson 8: Keras beside NumPy, convolution, and shifted digits."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from layerwise.data import load_mnist
from layerwise.lazy import tf
from layerwise.live import LiveFigure, Waiting, ask, slider
from layerwise.style import BLUE, ORANGE, RED, SIGNED, show_plot

__all__ = ["compare_with_keras", "draw_window", "explore_kernel", "explore_shifts"]

_N_DIGITS = 50
_KERNELS = {
    "vertical edges": [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]],
    "horizontal edges": [[-1, -2, -1], [0, 0, 0], [1, 2, 1]],
    "blur": [[1, 1, 1], [1, 1, 1], [1, 1, 1]],
    "clear": [[0, 0, 0], [0, 0, 0], [0, 0, 0]],
}


def draw_window(
    image: ArrayLike, kernel: ArrayLike, feature_map: ArrayLike, row: int, column: int
) -> None:
    """A worked convolution, marking one entry of the map and the window that it comes from."""
    grids = {"image $I$": image, "kernel $K$": kernel, "feature map $M$": feature_map}
    widths = [np.shape(grid)[1] for grid in grids.values()]
    _, axes = plt.subplots(1, 3, figsize=(6.4, 2.6), width_ratios=widths)
    for ax, (title, grid) in zip(axes, grids.items(), strict=True):
        _NumberGrid(ax, title, np.asarray(grid), limit=9)
    height, width = np.shape(kernel)
    _frame(axes[0]).set_bounds(column - 0.5, row - 0.5, width, height)
    _frame(axes[2]).set_bounds(column - 0.5, row - 0.5, 1, 1)
    show_plot()


def compare_with_keras(numpy_logits: Callable[..., Any], path: str) -> None:
    """The logits of the model saved at path, from Keras and from the student's forward pass."""
    live = LiveFigure(
        "NumPy beside Keras",
        "Pick a digit, then bury it in noise. The network may go wrong, "
        "but Keras and your code should go wrong together.",
    )
    left, right = live.figure.subplots(1, 2, width_ratios=[1, 2])
    picture = _picture(left, "input")
    set_bars = _paired_bars(right, ["Keras", "your NumPy"], "logit", (-30, 30))
    digits, load = _validation_digits(), cache(_load_model)
    static = np.random.default_rng(0).uniform(size=(28, 28))

    def draw(digit: int, noise: float) -> None:
        image = (1 - noise) * digits[digit] + noise * static
        picture.set_data(image)
        model, X = load(path), image.reshape(1, 28, 28, 1)
        yours = ask(numpy_logits, model.get_weights(), X, shape=(1, 10))[0]
        theirs = np.asarray(model(X))[0]
        set_bars(theirs, yours)
        right.title.set_text(f"largest difference: {np.abs(yours - theirs).max():.1g}")

    live.show(draw, digit=_digit_slider(), noise=slider("noise", 0, 1, 0))


def explore_kernel(conv2d: Callable[..., Any]) -> None:
    """A digit, a 3 x 3 kernel to edit, and their feature map."""
    live = LiveFigure(
        "An editable kernel",
        "Click an entry of the kernel to step it from −2 to 2. Drag over the map to see each "
        "value's window. Can you make a kernel that finds diagonal strokes?",
    )
    left, middle, right = live.figure.subplots(1, 3, width_ratios=[2, 1, 2])
    picture, feature_map = _picture(left, "image"), _picture(right, "feature map", signed=True)
    kernel = np.array(_KERNELS["vertical edges"], dtype=float)
    grid = _NumberGrid(middle, "kernel", kernel, limit=3)
    window, entry = _frame(left), _frame(right)
    digits, pointer = _validation_digits(), np.array([13.0, 17.0])

    def edit(x: float, y: float, is_press: bool) -> None:
        if is_press:
            at = tuple(np.clip([round(y), round(x)], 0, 2))
            kernel[at] = kernel[at] + 1 if kernel[at] < 2 else -2

    def draw(digit: int, stride: int) -> None:
        picture.set_data(digits[digit])
        grid.set(kernel)
        side = len(range(0, 26, stride))
        values = ask(conv2d, digits[digit], kernel, stride, shape=(side, side))
        _set_signed(feature_map, values)

        cell = 28 / side  # the map fills its axes whatever its size
        i, j = np.clip((pointer + 0.5) // cell, 0, side - 1).astype(int)
        window.set_bounds(stride * j - 0.5, stride * i - 0.5, 3, 3)
        entry.set_bounds(cell * j - 0.5, cell * i - 0.5, cell, cell)
        right.title.set_text(f"{side} × {side} map, marked: {values[i, j]:z.1f}".replace("-", "−"))

    live.on_pointer(middle, edit)
    live.on_pointer(right, lambda x, y, _: np.copyto(pointer, [y, x]))
    for name, preset in _KERNELS.items():
        live.button(name, partial(np.copyto, kernel, preset))
    live.show(draw, digit=_digit_slider(), stride=slider("stride", 1, 3, 1, step=1))


def explore_shifts(conv2d: Callable[..., Any], dense_path: str, conv_path: str) -> None:
    """A digit moved about under two saved models, with a feature map of the convolutional one."""
    live = LiveFigure(
        "A digit on the move",
        "Shift the digit one pixel at a time, and watch its feature map. "
        "Which network changes its mind first? Try several digits.",
        size=(7.6, 3.0),
    )
    left, middle, right = live.figure.subplots(1, 3, width_ratios=[1, 1, 2])
    picture, feature_map = _picture(left, "input"), _picture(middle, "feature map", signed=True)
    set_bars = _paired_bars(right, ["dense", "convolutional"], "probability", (0, 1.25))
    right.set_yticks([0, 0.5, 1])
    digits, load = np.pad(_validation_digits(), [(0, 0), (6, 6), (6, 6)]), cache(_load_model)

    def draw(across: int, down: int, digit: int, kernel: int) -> None:
        image = digits[digit, 6 - down : 34 - down, 6 - across : 34 - across]
        picture.set_data(image)
        models = load(dense_path), load(conv_path)
        kernels = models[1].get_weights()[0]
        _set_signed(feature_map, ask(conv2d, image, kernels[:, :, 0, kernel], shape=(24, 24)))
        P = [np.asarray(tf.nn.softmax(model(image.reshape(1, 28, 28, 1))))[0] for model in models]
        set_bars(*P)
        right.title.set_text(f"dense says {P[0].argmax()}, convolutional {P[1].argmax()}")

    live.show(
        draw,
        across=slider("right", -6, 6, 0, step=1),
        down=slider("down", -6, 6, 0, step=1),
        digit=_digit_slider(),
        kernel=slider("kernel", 0, 7, 0, step=1),
    )


class _NumberGrid:
    """A small matrix, each entry written on a square of its colour."""

    def __init__(self, ax: Axes, title: str, values: np.ndarray, limit: float) -> None:
        ax.set_title(title)
        ax.set_aspect("equal")
        ax.set_axis_off()
        ax.invert_yaxis()
        rows, columns = map(range, values.shape)
        self._squares = ax.pcolormesh(columns, rows, values, cmap=SIGNED, ec="lightgrey", lw=0.5)
        self._squares.set(clim=(-limit, limit), clip_on=False)
        self._numbers = [ax.text(j, i, "", ha="center", va="center") for i in rows for j in columns]
        self.set(values)

    def set(self, values: np.ndarray) -> None:
        self._squares.set_array(values)
        for text, value in zip(self._numbers, values.flat, strict=True):
            text.set_text(f"{value:g}".replace("-", "−"))


def _validation_digits() -> np.ndarray:
    """Digits that the lesson holds back from training. The test set is kept for its last cell."""
    return load_mnist("train")[0][-_N_DIGITS:] / 255


def _digit_slider() -> widgets.ValueWidget:
    return slider("example", 0, _N_DIGITS - 1, 0, step=1)


def _load_model(path: str) -> Any:
    if not Path(path).is_file():
        raise Waiting(f"Waiting for `{path}`: run the cells above that train and save it.")
    return tf.keras.models.load_model(path, compile=False)


def _picture(ax: Axes, title: str, signed: bool = False) -> AxesImage:
    ax.set_title(title)
    ax.set_axis_off()
    _frame(ax, "lightgrey", 1).set_bounds(-0.5, -0.5, 28, 28)
    colours = SIGNED if signed else None
    return ax.imshow(np.zeros((28, 28)), cmap=colours, vmin=-signed, vmax=1)


def _set_signed(picture: AxesImage, values: np.ndarray) -> None:
    picture.set_data(values / (np.abs(values).max() or 1))


def _frame(ax: Axes, colour: str = RED, width: float = 2) -> Rectangle:
    frame = Rectangle((0, 0), 0, 0, fill=False, color=colour, linewidth=width, clip_on=False)
    ax.add_artist(frame)
    return frame


def _paired_bars(
    ax: Axes, names: Sequence[str], quantity: str, limits: tuple[float, float]
) -> Callable[..., None]:
    """Two bars for each of the ten classes. Returns a function that sets their heights."""
    ax.set_title(" ")
    ax.set(xlabel="class", xticks=range(10), ylabel=quantity, ylim=limits)
    series = [
        ax.bar(np.arange(10) + offset, 0, width=0.4, color=colour, label=name)
        for name, offset, colour in zip(names, [-0.2, 0.2], [BLUE, ORANGE], strict=True)
    ]
    ax.legend(loc="upper center", ncols=2, frameon=False)

    def set_heights(*heights: np.ndarray) -> None:
        for bars, values in zip(series, heights, strict=True):
            for bar, value in zip(bars, values, strict=True):
                bar.set_height(value)

    return set_heights
