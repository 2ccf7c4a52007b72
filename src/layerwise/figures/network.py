"""A diagram of a small layered network, quick enough to redraw on every move of a slider."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike

from layerwise.figures.labels import Label, Labels
from layerwise.style import BLUE, GREY, INK, ORANGE, SIGNED

Layers = Sequence[ArrayLike | None]

MOST_UNITS = 12  # a wider layer is cut short with dots
MOST_LABELLED_UNITS = 4  # beyond this, numbers would overlap


class NetworkDiagram:
    """Fills ax with a network, inputs on the left. Blue is positive and orange negative.

    Colour and thickness are strongest at a magnitude of `scale`.
    """

    def __init__(self, ax: Axes, scale: float = 2.0, number_format: str = "{:.2f}") -> None:
        self.scale, self.number_format = scale, number_format
        self.places: list[np.ndarray] = []  # the (x, y) of each unit drawn, layer by layer
        ax.set(xlim=(-0.09, 1.09), ylim=(-0.1, 1))
        ax.set_axis_off()
        self._edges = LineCollection([], zorder=1)
        ax.add_collection(self._edges, autolim=False)
        self._units = ax.scatter([], [], edgecolors=INK, linewidths=1, zorder=3, clip_on=False)
        self._labels = Labels(ax, backing_zorder=2)

    def draw(
        self,
        sizes: Sequence[int],
        units: Layers | None = None,
        weights: Layers | None = None,
        biases: Layers | None = None,
        captions: Sequence[str] = (),
        columns: np.ndarray | None = None,
    ) -> None:
        """Replace the picture. Any layer may be None and any value NaN: those are left blank.

        units[l] has sizes[l] values, weights[l] has shape (sizes[l], sizes[l + 1]), and biases[l]
        has sizes[l + 1] values, drawn as edges from a "+1" unit. captions[l] goes under layer l.
        columns[l] places layer l between 0 and 1; by default the layers are evenly spaced.
        """
        columns = np.linspace(0, 1, len(sizes)) if columns is None else columns
        shown = [min(size, MOST_UNITS) for size in sizes]
        rows = max(shown) + (biases is not None)
        is_labelled = max(sizes) <= MOST_LABELLED_UNITS
        labels: list[Label] = [
            (np.array([x, -0.05]), text) for x, text in zip(columns, captions, strict=False) if text
        ]
        places, unit_values, segments, edge_values, edge_places = [], [], [], [], []

        for l, size in enumerate(sizes):
            has_bias = biases is not None and l < len(sizes) - 1
            heights = 0.5 + ((shown[l] + has_bias - 1) / 2 - np.arange(shown[l] + has_bias)) / rows
            places.append(np.column_stack([np.full(len(heights), columns[l]), heights]))
            if size > MOST_UNITS:
                shown[l] -= 1
                labels.append((places[l][shown[l]], "⋮"))
                places[l] = np.delete(places[l], shown[l], axis=0)
            unit_values += [*_layer(units, l, size)[: shown[l]], *[np.nan] * has_bias]
            labels += [(places[l][-1], "+1")] * has_bias

        for l in range(len(sizes) - 1):
            block = _layer(weights, l, sizes[l], sizes[l + 1])[: shown[l]]
            if biases is not None:
                block = np.vstack([block, _layer(biases, l, sizes[l + 1])])
            edges = list(product(places[l], places[l + 1][: shown[l + 1]]))
            along = 0.23 if sizes[l + 1] > 1 else 0.45  # short of where any edges cross
            edge_places += [start + along * (end - start) for start, end in edges]
            segments += edges
            edge_values += list(block[:, : shown[l + 1]].flat)

        self.places = places
        self._paint_edges(segments, np.array(edge_values))
        self._paint_units(np.vstack(places), np.array(unit_values), min(32, 150 / rows))
        if is_labelled:
            labels += self._numbers(list(np.vstack(places)), unit_values)
            labels += self._numbers(edge_places, edge_values)
        self._labels.write(labels)

    def _paint_edges(self, segments: list, values: np.ndarray) -> None:
        colours = np.where(values[:, None] < 0, to_rgba(ORANGE), to_rgba(BLUE))
        colours[np.isnan(values) | (values == 0)] = to_rgba(GREY, 0.6)
        strength = np.minimum(np.abs(np.nan_to_num(values)) / self.scale, 1)
        self._edges.set(segments=segments, color=colours, linewidth=0.7 + 2.5 * strength)

    def _paint_units(self, places: np.ndarray, values: np.ndarray, diameter: float) -> None:
        # The ends of the colour map are too dark to read a number on.
        shade = 0.5 + 0.3 * np.clip(np.nan_to_num(values) / self.scale, -1, 1)
        self._units.set(offsets=places, facecolor=SIGNED(shade), sizes=[diameter**2])

    def _numbers(self, places: list[np.ndarray], values: list[float]) -> list[Label]:
        return [
            (place, self.number_format.format(value + 0.0).replace("-", "−"))  # -0.0 becomes 0.0
            for place, value in zip(places, values, strict=True)
            if not np.isnan(value)
        ]


def _layer(layers: Layers | None, l: int, *shape: int) -> np.ndarray:
    if layers is None or layers[l] is None:
        return np.broadcast_to(np.nan, shape)
    return np.asarray(layers[l], dtype=float).reshape(shape)
