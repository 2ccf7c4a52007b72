"""Two classes of points in the plane: data sets small enough to see whole."""

from collections.abc import Callable

import numpy as np

# Each shape places its points from their class, as a side of -1 or +1, and two uniform numbers.
# A point is a complex number, so that r * exp(i * angle) gives polar coordinates.
_SHAPES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "circle": lambda side, u, v: (
        np.where(side > 0, 0.42 * np.sqrt(u), 0.65 + 0.25 * u) * np.exp(2j * np.pi * v)
    ),
    "xor": lambda side, u, v: (
        np.sign(u - 0.5) * (-side * (0.08 + 1.64 * abs(u - 0.5)) + 1j * (0.08 + 0.82 * v))
    ),
    "blobs": lambda side, u, v: (
        side * (0.42 + 0.42j) + 0.16 * np.sqrt(-2 * np.log1p(-u)) * np.exp(2j * np.pi * v)
    ),
    "moons": lambda side, u, v: side * (0.3 + 0.17j - (0.52 + 0.1 * v) * np.exp(1j * np.pi * u)),
    "spiral": lambda side, u, v: side * (0.08 + 0.84 * u) * np.exp(3.2j * np.pi * u),
}
TOY_DATA_SETS = tuple(_SHAPES)


def toy_data(
    name: str, size: int = 200, noise: float = 0.05, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Points X (size, 2), within about -1..1, and their labels y (size,), alternately 0 and 1.

    noise is the standard deviation of a Gaussian shift of each coordinate. Without it the classes
    do not touch, the blobs' far tails aside; they overlap clearly from about 0.15.
    """
    if name not in _SHAPES:
        raise ValueError(f"name must be one of {', '.join(_SHAPES)}, not {name!r}")
    if size < 0 or noise < 0:
        raise ValueError(f"size and noise cannot be negative, but are {size} and {noise}")
    rng = np.random.default_rng(seed)
    y = np.arange(size) % 2
    points = _SHAPES[name](2 * y - 1, *rng.random((2, size)))
    return np.column_stack([points.real, points.imag]) + rng.normal(0, noise, (size, 2)), y
