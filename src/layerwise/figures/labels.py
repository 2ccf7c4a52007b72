"""Many short labels drawn as one collection of outlines: a Text for each takes a millisecond."""

from collections.abc import Sequence
from functools import lru_cache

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
    def __init__(self, ax: Axes, zorder: int = 4, colour: str = INK, weight: float = 0.15) -> None:
        self._letters = PathCollection([], offset_transform=ax.transData, clip_on=False)
        points = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans
        self._letters.set(transform=points, zorder=zorder, color=colour, linewidth=weight)
        ax.add_collection(self._letters, autolim=False)

    def write(self, labels: Sequence[Label]) -> None:
        """Replace the labels. Each is a place in data coordinates and the text centred there."""
        self._letters.set_paths([_outline(text) for _, text in labels])
        self._letters.set_offsets(np.array([place for place, _ in labels]).reshape(-1, 2))


@lru_cache(maxsize=2048)
def _outline(text: str) -> Path:
    """The shape of text, in points, centred on the origin."""
    path = TextPath((0, 0), text, size=9)
    inked = np.asarray(path.vertices)[path.codes != Path.CLOSEPOLY]
    centre = np.array([(inked[:, 0].min() + inked[:, 0].max()) / 2, 3.3])
    return Path(path.vertices - centre, path.codes)
