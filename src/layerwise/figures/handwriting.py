"""Turning the strokes of a mouse into an image like MNIST's.

A point is a complex number, with x + iy running from 0 at the top left of the pad to 1 + i.
"""

from collections.abc import Sequence

import numpy as np

Strokes = Sequence[Sequence[complex]]

SIDE = 28
BOX = 20  # MNIST fits each digit into a square of this many pixels
PEN = 2.4  # and its strokes are about this wide

_PIXELS = np.arange(SIDE) + 1j * np.arange(SIDE)[:, None]


def as_drawn(strokes: Strokes) -> np.ndarray:
    """The pad as it is, as a (28, 28) image of 0..255."""
    return _inked(_segments(strokes) * (SIDE - 1))


def as_mnist(strokes: Strokes) -> np.ndarray:
    """The drawing scaled to fit MNIST's box, with its centre of mass on pixel (14, 14)."""
    segments = _segments(strokes)
    if not segments.size:
        return _inked(segments)
    segments -= complex(segments.real.min(), segments.imag.min())
    extent = max(segments.real.max(), segments.imag.max(), 0.05)  # a dot is not blown up
    segments = segments * (BOX - PEN) / extent + complex(PEN, PEN)
    centre_of_mass = np.average(_PIXELS, weights=_inked(segments))
    return _inked(segments - centre_of_mass + complex(SIDE, SIDE) / 2)


def _segments(strokes: Strokes) -> np.ndarray:
    """Shape (n, 2): each point with the one before it, or with itself if it starts a stroke."""
    pairs = [(s[max(i - 1, 0)], s[i]) for s in strokes for i in range(len(s))]
    return np.array(pairs, dtype=complex).reshape(-1, 2)


def _inked(segments: np.ndarray) -> np.ndarray:
    """Shade each pixel by its distance to the nearest segment."""
    start, step = segments[:, 0], segments[:, 1] - segments[:, 0]
    offset = _PIXELS[..., None] - start
    along = np.clip((offset * step.conj()).real / (abs(step) ** 2 + 1e-12), 0, 1)
    distance = abs(offset - along * step).min(axis=-1, initial=np.inf)
    return np.round(255 * np.clip(PEN / 2 + 0.5 - distance, 0, 1)).astype(np.uint8)
