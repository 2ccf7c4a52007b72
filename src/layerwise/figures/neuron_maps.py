"""A network on the plane, drawn with each neuron as a heat map of what it computes."""

from itertools import pairwise

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.patches import Rectangle

from layerwise.live import LiveFigure
from layerwise.style import BLUE, INK, ORANGE, SIGNED

MAX_WIDTH = 8
TILE, PITCH = 40, 50  # a neuron's side, and the distance between rows, in pixels
WIDTH, HEIGHT = 460, MAX_WIDTH * PITCH
REACH, SAMPLES = 1.1, 2 * TILE
_TICKS = np.linspace(-REACH, REACH, SAMPLES)
GRID = np.stack(np.meshgrid(_TICKS, _TICKS), axis=-1).reshape(-1, 2)

_ALONG = np.linspace(0, 1, 12)
_S_CURVE = np.column_stack([_ALONG, (1 - np.cos(np.pi * _ALONG)) / 2])


class NeuronMaps:
    """The network on the left of a figure. On the right, one neuron enlarged under the data."""

    def __init__(self, live: LiveFigure) -> None:
        width, height = live.figure.bbox.size
        ax = live.figure.add_axes((4 / width, 8 / height, WIDTH / width, HEIGHT / height))
        ax.set(xlim=(0, WIDTH), ylim=(0, HEIGHT))
        ax.set_axis_off()
        self.edges = LineCollection([], zorder=1)
        ax.add_collection(self.edges)
        # One image holds all the neurons, since Matplotlib takes a millisecond for each image.
        self.mosaic = ax.imshow([[0]], extent=(0, WIDTH, 0, HEIGHT), origin="lower", zorder=2)
        self.mosaic.set_interpolation("nearest")
        self.frame = Rectangle((0, 0), TILE + 2, TILE + 2, fill=False, ec=INK, lw=1.5, zorder=3)
        ax.add_patch(self.frame)
        for x, name in [(30, "input"), (WIDTH / 2, "hidden layers"), (WIDTH - 30, "output")]:
            live.figure.text((x + 4) / width, 0.955, name, ha="center", size=11)

        self.zoom = live.figure.add_axes((0.69, 0.42, 0.29, 0.29 * width / height))
        self.zoom.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        self.zoom.set_xlabel("$x_1$", labelpad=-2)
        self.zoom.set_ylabel("$x_2$", labelpad=-2)
        self.zoom.tick_params(labelsize=8)
        self.zoom.spines[:].set_visible(False)
        self.enlarged = self.zoom.imshow(
            [[0]], SIGNED, vmin=-2, vmax=2, extent=(-REACH, REACH) * 2, origin="lower"
        )
        self.enlarged.set(interpolation="bilinear", interpolation_stage="rgba")
        self.points = [
            self.zoom.plot([], [], marker, color=colour, mec="w", mew=0.5, ms=4)[0]
            for marker, colour in [("s", ORANGE), ("o", BLUE)]
        ]

        self.chosen: tuple[float, float] = (WIDTH, HEIGHT / 2)
        live.on_pointer(ax, self._choose)

    def draw(
        self, W: list[np.ndarray], values: list[np.ndarray], X: np.ndarray, y: np.ndarray
    ) -> None:
        """values holds an array (len(GRID), width) for each layer, from the input on."""
        columns = np.linspace(30, WIDTH - 30, len(values))
        layers = [_centres(x, layer.shape[1]) for x, layer in zip(columns, values, strict=True)]
        self._draw_edges(layers, np.concatenate([w.ravel() for w in W]))

        maps = np.vstack([layer.T for layer in values]).reshape(-1, SAMPLES, SAMPLES)
        maps /= np.maximum(np.abs(maps).max(axis=(1, 2), keepdims=True), 1)  # ReLU is unbounded
        centres = np.vstack(layers)
        corners = centres - TILE // 2
        mosaic = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
        tiles = SIGNED(0.5 + 0.45 * maps[:, ::2, ::2], bytes=True)
        for (left, bottom), tile in zip(corners, tiles, strict=True):
            mosaic[bottom - 1 : bottom + TILE + 1, left - 1 : left + TILE + 1] = 90, 90, 90, 255
            mosaic[bottom : bottom + TILE, left : left + TILE] = tile
        self.mosaic.set_data(mosaic)

        chosen = np.linalg.norm(centres - self.chosen, axis=1).argmin()
        self.frame.set_xy(corners[chosen] - 1)
        self.enlarged.set_data(maps[chosen])
        self.zoom.title.set_text("prediction" if chosen == len(maps) - 1 else "the chosen neuron")
        for label, points in enumerate(self.points):
            points.set_data(*X[y == label].T)

    def _draw_edges(self, layers: list[np.ndarray], weights: np.ndarray) -> None:
        side = (TILE / 2, 0)
        ends = [
            (a + side, b - side) for left, right in pairwise(layers) for a in left for b in right
        ]
        start, stop = np.array(ends).swapaxes(0, 1)[:, :, None]
        strength = np.minimum(np.abs(weights) / 3, 1)
        self.edges.set_segments(start + (stop - start) * _S_CURVE)
        self.edges.set_color(SIGNED(1.0 * (weights > 0), alpha=0.2 + 0.65 * strength))
        self.edges.set_linewidth(0.3 + 2.2 * strength)

    def _choose(self, x: float, y: float, is_press: bool) -> None:
        self.chosen = (x, y)


def _centres(x: float, n: int) -> np.ndarray:
    heights = HEIGHT / 2 + PITCH * ((n - 1) / 2 - np.arange(n))
    return np.column_stack([np.full(n, x), heights]).round().astype(int)
