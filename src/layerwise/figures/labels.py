"""Many short labels drawn as one collection of outlines: a Text for each takes a millisecond."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike

from layerwise.style import INK

Label = tuple[ArrayLike, str]


class Labels:
    """With backing_zorder, a white card behind each label hides whatever is drawn lower."""

    def __init__(self, ax: Axes, backing_zorder: int | None = None) -> None:
        self._letters = _collection(ax, zorder=4, color=INK, linewidth=0.15)
        self._cards = _collection(ax, zorder=backing_zorder or 0, color="white", linewidth=0)
        self._cards.set_visible(backing_zorder is not None)

    def write(self, labels: Sequence[Label]) -> None:
        """Replace the labels. Each is a place in data coordinates and the text centred there."""
        places = np.array([place for place, _ in labels]).reshape(-1, 2)
        shapes = [_shapes(text) for _, text in labels]
        self._letters.set(offsets=places, paths=[letters for letters, _ in shapes])
        self._cards.set(offsets=places, paths=[card for _, card in shapes])


def _collection(ax: Axes, **style: Any) -> PathCollection:
    collection = PathCollection([], offset_transform=ax.transData, clip_on=False, **style)
    collection.set_transform(Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans)
    ax.add_collection(collection, autolim=False)
    return collection


@lru_cache(maxsize=2048)
def _shapes(text: str) -> tuple[Path, Path]:
    """The outlines of text and of its card, in points, centred on the origin."""
    letters = TextPath((0, 0), text, size=9)
    x = np.asarray(letters.vertices)[letters.codes != Path.CLOSEPOLY, 0]
    centring = Affine2D().translate(-(x.min() + x.max()) / 2, -3.3)
    card = Affine2D().translate(-0.5, -0.5).scale(np.ptp(x) + 5, 9)
    return letters.transformed(centring), Path.unit_rectangle().transformed(card)
