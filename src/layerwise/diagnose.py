"""The causes of a wrong answer that any exercise can have.

A cause never quotes a value. It can then be shown for a hidden test, and counted over a class.
"""

import builtins
from collections.abc import Callable
from typing import Any

import numpy as np

NOT_WRITTEN = "not written yet: replace `raise NotImplementedError()` with your code and run it"
NOT_DEFINED = "not written yet, or its cell has not run: write your answer above and run it"
RETURNED_NONE = "the result is None: end with `return`, since printing a value does not return it"
MODIFIED = "the function modifies its argument: build a new array instead of assigning into it"
WRONG_FORM = "the result does not have the form that the exercise describes"
WRONG_VALUE = "the values differ: work the first example by hand and compare each step"

_ERROR_CAUSES = {
    "truth value of an array": "`if`, `max`, `and` and `or` take one number, not an array: "
    "use NumPy's element-wise functions",
    "converted to Python scalars": "`math` functions and `float` take one number, not an array: "
    "use NumPy's element-wise functions",
    "could not be broadcast": "two shapes do not fit in an element-wise operation: print each "
    "`.shape`, and check `*` against `@`, `axis` and `keepdims`",
    "mismatch in its core dimension": "the shapes in a matrix product do not fit: "
    "check the order of the operands and any transpose",
    "not aligned": "the shapes in a matrix product do not fit: "
    "check the order of the operands and any transpose",
    "out of bounds for array of dimension": "`axis` names a dimension that the array does not have",
    "Cannot cast ufunc": "floats are written into an array of integers: build a new array",
    "out of range": "an index runs past the end: check the limits of the loop",
    "out of bounds": "an index runs past the end: check the limits and the order of the indices",
    "is not defined": "the code uses a name that is not defined: check its spelling, "
    "and use the function's own arguments",
}


def error_cause(error: BaseException) -> str:
    """Why the student's code raised."""
    if isinstance(error, NotImplementedError):
        return NOT_WRITTEN
    for symptom, cause in _ERROR_CAUSES.items():
        if symptom in str(error):
            return cause
    kind = next(k for k in type(error).__mro__ if vars(builtins).get(k.__name__) is k)
    return f"the code raises {kind.__name__}"


def shape_cause(got: tuple[int, ...], expected: tuple[int, ...]) -> str:
    if got == expected[::-1]:
        return "the result is transposed: its rows and columns are swapped"
    if not expected:
        return "wrong shape: one number is expected, so reduce the array with a sum or a mean"
    if not got:
        return "wrong shape: the result is one number, not an array: check `axis`"
    if [n for n in got if n != 1] == [n for n in expected if n != 1]:
        return "wrong shape: an axis of length 1 is extra or missing: check `keepdims` and reshapes"
    if len(got) > len(expected):
        return "wrong shape: an axis too many, from broadcasting or from a missing sum"
    return "wrong shape: compare it with the shape in the docstring, and check `axis`"


def value_cause(got: np.ndarray, expected: np.ndarray, close: Callable[[Any, Any], bool]) -> str:
    """Why two arrays of one shape differ."""
    if np.isnan(got).any():
        return "the result holds NaN: look for an overflow (inf / inf), 0 / 0 or 0 * log(0)"
    if np.isinf(got).any():
        return "the result is infinite: look for an overflow, a division by 0 or log(0)"
    if close(-got, expected):
        return "the sign is reversed"
    if got.ndim == 2 and close(got.T, expected):
        return shape_cause(got.shape, expected.shape)
    if got.size > 1 and np.ptp(got) == 0 and np.ptp(expected) > 0:
        return "every entry is the same: the result is a constant, whatever the input"
    if close(got, np.trunc(expected)):
        return "the fractions are cut off: look for `//` or an array of integers"
    if got.any() and expected.any():
        factor = np.vdot(got, got) / np.vdot(got, expected)
        # One number is always some multiple of another, so only round factors are evidence.
        is_round = np.isclose(factor, [0.5, 2, 100], rtol=1e-3).any()
        if (np.count_nonzero(expected) > 1 or is_round) and close(got / factor, expected):
            return "off by a constant factor: look for a lost 1/2, or a sum in place of a mean"
    if np.ptp(expected) > 0 and close(got - np.mean(got - expected), expected):
        return "off by a constant: the same term is missing from, or added to, every entry"
    return WRONG_VALUE
