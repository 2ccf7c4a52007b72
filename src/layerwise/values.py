"""Copying, comparing and showing the values that pass between a test and a student's code."""

import copy
import hashlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

MAX_YIELDS = 100_000


def copied(value: Any) -> Any:
    """A deep copy of the data in value. Functions and models are passed as they are."""
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    return copy.deepcopy(value) if isinstance(value, np.ndarray | np.random.Generator) else value


def same(a: Any, b: Any) -> bool:
    """Whether the data in a, a copy of b, is still that of b."""
    if isinstance(b, list | tuple):
        return isinstance(a, list | tuple) and len(a) == len(b) and all(map(same, a, b))
    if isinstance(b, dict):
        return isinstance(a, dict) and a.keys() == b.keys() and all(same(a[k], b[k]) for k in b)
    if isinstance(b, np.ndarray):
        if not isinstance(a, np.ndarray) or a.shape != b.shape:
            return False
        # An entry that is nudged and then nudged back may differ in its last digit.
        return a.tobytes() == b.tobytes() or (
            b.dtype.kind == "f" and np.allclose(a, b, rtol=1e-12, atol=1e-15)
        )
    return not isinstance(b, int | float | str) or a is b or np.array_equal(a, b)


def drained(iterator: Iterator[Any]) -> list[Any]:
    items = list(islice(iterator, MAX_YIELDS))
    if len(items) == MAX_YIELDS:
        raise RuntimeError("the generator never ends")
    return items


def as_numbers(value: Any) -> np.ndarray | None:
    """value as a plain array of floats, or None. An object's own `==` is never consulted."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError):
        return None
    return array.astype(float) if array.dtype.kind in "biuf" else None


def fingerprint(value: Any) -> str:
    """A short digest of numbers rounded to three decimals, for `Secret`."""
    rounded = np.round(np.asarray(value, dtype=float), 3) + 0.0  # the sum turns -0 into 0
    return hashlib.sha256(repr(rounded.tolist()).encode()).hexdigest()[:8]


def shown(value: Any) -> str:
    """value in a few lines, much as a student would type it."""
    if isinstance(value, float | np.floating):
        return repr(float(f"{value:.7g}"))
    if isinstance(value, np.ndarray | np.generic) or hasattr(value, "numpy"):  # or a tensor
        array = np.asarray(value)
        if array.size > 40:
            return f"<array of shape {array.shape}>"
        is_tiny = array.dtype.kind == "f" and (np.abs(array) < 1e-3).all()
        return np.array2string(array, precision=5, separator=", ", suppress_small=not is_tiny)
    if isinstance(value, list | tuple):
        items = [shown(item) for item in value[:8]] + ["..."] * (len(value) > 8)
        if any("\n" in item for item in items):
            items = [" ".join(item.split()) for item in items]
        brackets = "[{}]" if isinstance(value, list) else "({},)" if len(value) == 1 else "({})"
        return brackets.format(", ".join(items))
    if isinstance(value, np.random.Generator):
        return "rng"
    if value is None or isinstance(value, int | str | dict):
        return repr(value)[:200]
    return name_of(value)


def name_of(thing: Any) -> str:
    name = getattr(thing, "__name__", None) or getattr(thing, "name", "<object>")
    return "f" if name == "<lambda>" else str(name)
