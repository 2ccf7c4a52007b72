"""The causes of a wrong answer that any exercise can have.

A cause never quotes a value. It can then be shown for a hidden test, and counted over a class.
"""

import builtins
import dis
import inspect
import re
from collections.abc import Callable
from functools import cache
from types import CodeType
from typing import Any

import numpy as np

Close = Callable[[Any, Any], bool]

NOT_WRITTEN = "not written yet: replace `raise NotImplementedError()` with your code and run it"
NOT_DEFINED = (
    "not written yet, or its cell has not run to the end: "
    "check the spelling of the name, and run your answer above"
)
RETURNED_NONE = "the result is None: end with `return`, since printing a value does not return it"
MODIFIED = "the function modifies its argument: build a new array instead of assigning into it"
WRONG_FORM = "the result does not have the form that the exercise describes"
WRONG_VALUE = "the values differ: work the first example by hand and compare each step"
OUT_OF_MEMORY = "the code runs out of memory: look for an array or a list that is far too large"
BUILDS_ON = "this builds on"
WRONG_ORDER = "the right values are in the wrong order: compare it with the order in the docstring"

# A pattern in "ErrorType: message", and its cause. The first match wins.
_KERAS_CAUSES = {
    "Cannot convert .* to a shape": "a shape is a tuple, even with one axis: "
    "the comma in `(n,)` makes it one",
    r"Could not interpret \w+ (function )?identifier": "Keras does not know this activation, loss, "
    "optimiser or metric: check its spelling and its capitals",
    r"Unrecognized keyword arguments|Argument\(s\) not recognized": "Keras has no argument of that "
    "name here: check its spelling, and which call it belongs to",
    "Only instances of `keras.Layer`": "`Sequential` takes one flat list of layers: "
    "create each with brackets, as in `Flatten()`",
    "already been configured to use input": "a model has one `Input`, at its start",
    "(value for|Expected) `units`": "a `Dense` layer's width must be one positive integer",
    "must be KerasTensors|Only input tensors may": "in the Functional style, create each layer "
    "and then call it on the result of the last: `Dense(n)(a)`",
    "is incompatible with the layer|Invalid input shape": "a layer receives a shape that it cannot "
    "take: check the `Input`, the batch and channel axes, and `Flatten`",
    "output size would be": "the image shrinks to nothing: check the kernel sizes and the strides",
    r"must call `compile\(\)`": "the model is not compiled: call `compile` first",
    "`target` and `output` must|`output` must have rank": "the loss does not suit the labels and "
    "the outputs: class numbers need the sparse loss, and the labels come first",
    "Data cardinality is ambiguous": "the examples and the labels differ in number: "
    "pair each X with its own y",
    "`data_format` argument": "`Flatten()` takes no size: it works that out itself",
    "'type' object does not support the context": "`with` needs an object, not its class: "
    "add brackets, as in `tf.GradientTape()`",
    "name '(Dense|Flatten|Conv2D|MaxPooling2D|Input|Sequential|Adam|keras)' is not": "Keras's "
    "names are written in full, as in `tf.keras.layers.Dense`",
    "EagerTensor' object has no attribute": "a tensor is not a NumPy array: "
    "convert it with `np.asarray`",
}
_ERROR_CAUSES = _KERAS_CAUSES | {
    "^NotImplementedError": NOT_WRITTEN,
    "truth value of an array": "`if`, `max`, `and` and `or` take one number, not an array: "
    "use NumPy's element-wise functions",
    "converted to Python scalars": "`math` functions and `float` take one number, not an array: "
    "use NumPy's element-wise functions",
    "could not be broadcast|non-broadcastable": "two shapes do not fit in an element-wise "
    "operation: print each `.shape`, and check `*` against `@`, `axis` and `keepdims`",
    "could not broadcast input|element with a sequence": "arrays of different shapes are put "
    "into one array, or an array into a place of another shape: print each `.shape`",
    "mismatch in its core dimension|not aligned|not have enough dimensions": "the shapes in a "
    "matrix product do not fit: check the order of the operands and any transpose",
    "zero-size array|of an empty sequence": "an array is empty: look for a slice that starts "
    "past the end",
    r"imum\(\) takes": "`np.maximum` and `np.minimum` compare two arrays: "
    "within one, use `np.max` or `np.min`",
    "cannot reshape": "`reshape` must keep the number of entries: take the sizes from `.shape`",
    "out of bounds for array of dimension": "`axis` names a dimension that the array does not have",
    "too many indices|index to scalar": "the array is given more indices than it has axes",
    "indices must be|valid indices": "an index must be an integer, or an array of integers",
    "interpreted as an integer|to a scalar index": "a size, a count or an `axis` must be one "
    "integer: check the order of the arguments, and `/` against `//`",
    "as a data type": "a shape is one argument, in its own brackets: `np.zeros((rows, columns))`",
    "Cannot cast ufunc": "floats are written into an array of integers: build a new array",
    r"bitwise_xor|for \^": "`^` is not a power in Python: write `**`",
    "^OverflowError": "a number overflows: rearrange the formula so that no step is huge",
    "^ZeroDivisionError": "the code divides by 0",
    "^MemoryError": OUT_OF_MEMORY,
    r"^EOFError.*input\(\)": "`input()` waits for typing, which grading cannot do: remove it",
    "^RecursionError": "the function calls itself without end",
    "^IndexError.*out of range": "an index runs past the end: check the limits of the loop",
    "out of bounds": "an index runs past the end: check the limits and the order of the indices",
    "values to unpack": "the number of names before `=` or `in` is not the number of values",
    "'NoneType'": "a value is None: look for a missing `return`, or for a method that works in "
    "place and returns nothing",
    "is not callable": "brackets follow something that is not a function: look for a missing `*`, "
    "or for `(...)` in place of `[...]`",
    "operand.*'function'|'function' object": "a function is used as if it were its result: "
    "call it, with its arguments in round brackets",
    "is not iterable|has no len|is not subscriptable": "a single value is used as if it were a "
    "list or an array: check the order of the arguments, and `range` in a loop",
    "'list' object has no attribute|unsupported operand.*'list'|multiply sequence": "a list is "
    "used as if it were an array: loop over its items, or convert it with `np.array`",
    "module .* has no attribute": "the library has nothing of that name: check its spelling",
    "Generator' object has no attribute": "`rng` has other names than `np.random`: "
    "use `rng.random`, `rng.normal`, `rng.integers` or `rng.permutation`",
    "object has no attribute": "the value has nothing of that name after the dot: "
    "check the spelling, and print the value's `type`",
    "positional argument|unexpected keyword": "a function is called with the wrong arguments: "
    "compare the call with the function's `def` line",
    "^UnboundLocalError": "a variable is used before it is given a value",
    "^NameError": "the code uses a name that is not defined: check its spelling, "
    "and use the function's own arguments",
}

# One number is always some multiple of another, so there only these factors are evidence.
_ROUND_FACTORS = {
    2: "twice too large, so look for a lost 1/2",
    0.5: "half as large as it should be, so look for a lost 2 or an extra 1/2",
    100: "a percentage in place of a fraction",
}


def error_cause(error: BaseException) -> str:
    """Why the student's code raised."""
    kind = next(k for k in type(error).__mro__ if vars(builtins).get(k.__name__) is k)
    for symptom, cause in _ERROR_CAUSES.items():
        if re.search(symptom, f"{kind.__name__}: {error!s:.1000}"):
            return cause
    return f"the code raises {kind.__name__}"


@cache
def unused_arguments(code: CodeType) -> tuple[str, ...]:
    """The arguments that code never mentions: a sign of a notebook's variable used instead."""
    mentioned: set[str] = set()
    for step in dis.get_instructions(code):
        if step.opcode in dis.haslocal + dis.hasfree:
            mentioned.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    return tuple(name for name in code.co_varnames[: code.co_argcount] if name not in mentioned)


def in_part(number: int, cause: str) -> str:
    """Say which part of a result has this cause, which may name a part of that part."""
    if cause.startswith("part "):
        return cause.replace("the result", f"part {number} of the result", 1)
    return f"part {number} of the result: {cause}"


def form_cause(got: object) -> str:
    """Why something is not numbers."""
    if isinstance(got, str):
        return f"{WRONG_FORM}: it is text, so leave out the quotes or the formatting"
    if inspect.isroutine(got):
        return f"{WRONG_FORM}: it is a function, so call it, with brackets"
    return WRONG_FORM


def shape_cause(got: tuple[int, ...], expected: tuple[int, ...]) -> str:
    if 0 in got:
        return "wrong shape: the result is empty: look for a lost + 1 in a size, or an empty slice"
    if got == expected[::-1]:
        return "the result is transposed: its rows and columns are swapped"
    if not expected:
        return (
            "wrong shape: one number is expected, so reduce the array with `np.sum` or `np.mean` "
            "(Python's `sum` removes only one axis)"
        )
    if not got:
        return "wrong shape: the result is one number, not an array: check `axis`"
    if [n for n in got if n != 1] == [n for n in expected if n != 1]:
        return "wrong shape: an axis of length 1 is extra or missing: check `keepdims` and reshapes"
    if len(got) > len(expected):
        return "wrong shape: an axis too many, from broadcasting or from a missing sum"
    return "wrong shape: compare it with the shape in the docstring, and check `axis`"


def value_cause(got: np.ndarray, expected: np.ndarray, close: Close) -> str:
    """Why two arrays of one shape differ."""
    if np.isnan(got).any():
        return "the result holds NaN: look for an overflow (inf / inf), 0 / 0 or 0 * log(0)"
    if (np.isinf(got) & (got != expected)).any():
        return "the result is infinite: look for an overflow, a division by 0 or log(0)"
    if close(-got, expected):
        return "the sign is reversed"
    if got.ndim == 2 and close(got.T, expected):
        return shape_cause(got.shape, expected.shape)
    if np.ptp(got) == 0 and np.ptp(expected) > 0:
        cut_off = ", or its fractions are cut off" * close(got, np.trunc(expected))
        return f"every entry is the same: the result is a constant, whatever the input{cut_off}"
    if not got.any():
        return "the result is 0: look for a total that is never added to, or for `//`"
    if close(got, np.trunc(expected)) or close(got, np.floor(expected)):
        return "the fractions are cut off: look for `//` or an array of integers"
    if any(np.array_equal(got, np.round(expected, decimals)) for decimals in (1, 2, 3)):
        return "the result is rounded: return it with all its digits"
    if hint := _factor_hint(got, expected, close):
        return f"off by a constant factor: {hint}"
    if np.ptp(expected) > 0 and close(got - np.mean(got - expected), expected):
        return "off by a constant: the same term is missing from, or added to, every entry"
    # Zeros and ones, or a few labels, fall into another order by chance.
    if len(np.unique(expected)) > 3 and close(np.sort(got, None), np.sort(expected, None)):
        return WRONG_ORDER
    if _stops_early(got.ravel(), expected.ravel(), close):
        return "only the first entries are filled in: does a `return` or a loop's end come early?"
    return WRONG_VALUE


def _stops_early(got: np.ndarray, expected: np.ndarray, close: Close) -> bool:
    """Whether got starts right and ends in zeros, other than those that a ReLU would give."""
    end = np.flatnonzero(got)[-1] + 1
    return close(got[:end], expected[:end]) and bool((expected[end:] > 0).any())


def _factor_hint(got: np.ndarray, expected: np.ndarray, close: Close) -> str | None:
    """What to look for if got is a multiple of expected."""
    overlap = np.vdot(got, expected)
    if not overlap or not close(got / (factor := np.vdot(got, got) / overlap), expected):
        return None
    for round_factor, hint in _ROUND_FACTORS.items():
        if np.isclose(factor, round_factor, rtol=1e-3):
            return hint
    sizes = np.abs(expected)
    if len(np.unique(sizes[sizes > 0.01 * sizes.max()])) < 2:
        return None
    if factor < 0:
        return "the sign is reversed as well"
    if factor > 1:
        return "too large, so look for a missing division, or a sum in place of a mean"
    return "too small, so look for an extra division, or a mean in place of a sum"
