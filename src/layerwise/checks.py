"""Checks that say why an answer is wrong. docs/authoring.md shows how a test cell uses them."""

import inspect
import linecache
import sys
import textwrap
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NoReturn, Self

import numpy as np

from layerwise import diagnose
from layerwise.values import as_numbers, copied, drained, fingerprint, name_of, same, shown

# Each cause maps to the value that it leads to, to a test of the value, or to the error it raises.
Mistakes = Mapping[str, Any]

_failing: set[str] = set()


class CheckFailed(AssertionError):
    """A failed check. IPython shows its report in place of a traceback."""

    def __init__(self, cause: str, facts: Mapping[str, str] | None = None) -> None:
        super().__init__(cause)
        self.cause, self.facts, self.exercise = cause, dict(facts or {}), "check"

    def _render_traceback_(self) -> list[str]:
        rows = {**self.facts, "likely cause": f"\x1b[1m{_wrapped(self.cause)}\x1b[0m"}
        return [f"\x1b[1;31m✗ {self.exercise}\x1b[0m"] + [
            f"  {label:<13} " + text.replace("\n", "\n" + " " * 16) for label, text in rows.items()
        ]


@dataclass(frozen=True)
class Secret:
    """An expected value that the student is to work out, known only by its `fingerprint`."""

    digest: str


@dataclass(frozen=True)
class Result:
    """What came of touching the student's work. Each method raises CheckFailed or returns."""

    facts: dict[str, str]
    returned: Any = None
    error: BaseException | None = None
    modified: bool = False

    @property
    def value(self) -> Any:
        """The value, provided that the code ran, returned one and left its arguments alone."""
        return self.should_run({}).returned

    def fail(self, cause: str, expected: str | None = None) -> NoReturn:
        facts = self.facts | {"got": shown(self.returned)}
        raise CheckFailed(cause, facts | ({"expected": expected} if expected else {}))

    def should_run(self, mistakes: Mistakes) -> Self:
        """Require a value, whatever it is. Of the signs, only errors and None can match."""
        if self.error is not None:
            known = (c for c, sign in mistakes.items() if _is_like(self.error, sign))
            cause = next(known, None) or diagnose.error_cause(self.error)
            raise CheckFailed(cause, self.facts | _error_facts(self.error))
        if self.returned is None:
            known = (c for c, sign in mistakes.items() if sign is None)
            self.fail(next(known, diagnose.RETURNED_NONE))
        if self.modified:
            self.fail(diagnose.MODIFIED)
        return self

    def should_be(
        self, expected: Any, mistakes: Mistakes | None = None, atol: float = 1e-4, rtol: float = 0
    ) -> Self:
        """Compare with a number, an array, a string, a Secret, or a tuple or list of arrays."""

        def close(a: Any, b: Any) -> bool:
            return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol, atol, equal_nan=True)

        got = self.should_run(mistakes or {}).returned
        if general_cause := _difference(got, expected, close):
            known = (c for c, sign in (mistakes or {}).items() if _shows(got, sign, close))
            told = None if isinstance(expected, Secret) else shown(expected)
            self.fail(next(known, general_cause), told)
        return self

    def should_have_shape(self, shape: tuple[int, ...]) -> Self:
        array = as_numbers(self.value)
        if array is None:
            self.fail(diagnose.form_cause(self.returned), f"an array of shape {shape}")
        if array.shape != shape:
            self.fail(diagnose.shape_cause(array.shape, shape), f"shape {shape}")
        return self

    def should(self, expected: str, holds: Callable[[Any], Any], cause: str) -> Self:
        """Require a property, where more than one value is right."""
        if not self.measure(expected, lambda value: bool(holds(value))).returned:
            self.fail(cause, expected)
        return self

    def measure(self, what: str, measurement: Callable[[Any], Any]) -> "Result":
        """Something derived from the value, such as its mean or a model's output, to check next."""
        value = self.value
        try:
            return Result(self.facts | {"looking at": what}, measurement(value))
        except CheckFailed:
            raise
        except Exception as error:
            facts = self.facts | {"got": shown(value), "looking at": what} | _error_facts(error)
            cause = diagnose.error_cause(error) if "at" in facts else diagnose.WRONG_FORM
            raise CheckFailed(cause, facts) from None


def call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Result:
    """Call the student's function on copies of the arguments. A generator becomes a list."""
    words = [*map(shown, args), *(f"{key}={shown(value)}" for key, value in kwargs.items())]
    opening = f"{name_of(function)}("
    fits = len(joined := ", ".join(words)) < 70 and "\n" not in joined
    listed = joined if fits else ",\n".join(words).replace("\n", "\n" + " " * len(opening))
    facts = {"call": f"{opening}{listed})"}

    own_args, own_kwargs = copied((args, kwargs))
    try:
        returned = function(*own_args, **own_kwargs)
        if isinstance(returned, Iterator):
            returned = drained(returned)
    except NotImplementedError as error:
        return Result(facts, error=error)
    except (Exception, SystemExit) as error:
        return Result(facts | _unused_facts(function), error=error)
    modified = not same((own_args, own_kwargs), (args, kwargs))
    return Result(facts | _unused_facts(function), returned, modified=modified)


def answer(name: str, value: Any) -> Result:
    """A variable that the student was asked to set."""
    return Result({"variable": name}, copied(value))


def check(
    test: Callable[[], None] | None = None, *, builds_on: str = ""
) -> Callable[..., None] | None:
    """Run `test_<exercise>` at once and report on it.

    builds_on names, with spaces between, the earlier exercises that this one is likely to call.
    """
    if test is None:
        return lambda test: check(test, builds_on=builds_on)  # type: ignore[return-value]
    exercise = test.__name__.removeprefix("test_")
    try:
        with quietly():
            test()
    except Exception as error:
        failure = _as_failure(error)
    else:
        _failing.discard(exercise)
        print(f"\x1b[32m✓ {exercise}: all checks passed\x1b[0m")
        return None

    _failing.add(exercise)
    broken = [name for name in builds_on.split() if name in _failing]
    if broken and failure.cause != diagnose.NOT_DEFINED and not _is_stub(failure, exercise):
        failure.facts["also possible"] = failure.cause
        failure.cause = f"{diagnose.BUILDS_ON} `{broken[0]}`, which fails its check: fix that first"
    failure.exercise = exercise
    raise failure from None


@contextmanager
def quietly() -> Iterator[None]:
    """Keep warnings and logs off stderr, where nbgrader would take them for a failure."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):  # noqa: SIM117
        with redirect_stderr(sys.stdout):
            yield


def student_line(error: BaseException) -> str:
    """The innermost line of the student's own code that error passed through, or ''."""
    if hasattr(error, "student_line"):  # it was raised in another process
        return error.student_line
    frames = list(traceback.walk_tb(error.__traceback__))
    tests = {f.f_code.co_filename for f, _ in frames if f.f_code.co_name.startswith("test_")}
    for frame, number in reversed(frames):
        code = frame.f_code
        if frame.f_globals.get("__name__") == "__main__" and code.co_filename not in tests:
            text = linecache.getline(code.co_filename, number).strip()
            if not code.co_qualname.startswith("test_"):
                return f"line {number}, in {code.co_name}: {text}"
    return ""


def _wrapped(text: str) -> str:
    return textwrap.fill(text, 68, break_on_hyphens=False)  # Validate cuts longer lines


def _error_facts(error: BaseException) -> dict[str, str]:
    message = f"{type(error).__name__}: {str(error).strip()[:400]}".removesuffix(": ")
    facts = {"raised": _wrapped(message)}
    return facts | ({"at": line} if (line := student_line(error)) else {})


def _unused_facts(function: Callable[..., Any]) -> dict[str, str]:
    if not inspect.isfunction(function) or "<" in function.__qualname__:  # a test's own helper
        return {}
    unused = ", ".join(f"`{name}`" for name in diagnose.unused_arguments(function.__code__))
    return {"never used": unused} if unused else {}


def _is_stub(failure: CheckFailed, exercise: str) -> bool:
    return failure.cause == diagnose.NOT_WRITTEN and f" in {exercise}:" in failure.facts.get(
        "at", ""
    )


def _as_failure(error: Exception) -> CheckFailed:
    if isinstance(error, CheckFailed):
        return error
    if student_line(error):
        return CheckFailed(diagnose.error_cause(error), _error_facts(error))
    cause = diagnose.NOT_DEFINED if isinstance(error, NameError) else diagnose.WRONG_FORM
    return CheckFailed(cause, _error_facts(error))


def _is_like(error: BaseException, sign: Any) -> bool:
    if isinstance(error, NotImplementedError):  # an unwritten answer has made no mistake
        return False
    if isinstance(sign, type):
        return isinstance(error, sign)
    return isinstance(sign, Exception) and isinstance(error, type(sign)) and str(sign) in str(error)


def _shows(got: Any, sign: Any, close: diagnose.Close) -> bool:
    """Whether got bears the sign of a known mistake."""
    if sign is None or isinstance(sign, Exception | type):
        return False
    if not callable(sign):
        return not _difference(got, sign, close)
    try:
        return bool(sign(got))
    except Exception:  # a value of another form has some other cause
        return False


def _difference(got: Any, expected: Any, close: diagnose.Close) -> str | None:
    """The general cause of got differing from expected, or None if it does not."""
    if got is None:
        return diagnose.RETURNED_NONE
    if isinstance(expected, str):
        return None if isinstance(got, str) and str.__eq__(got, expected) else diagnose.WRONG_VALUE
    if _has_parts(expected):
        return _difference_in_parts(got, expected, close)

    numbers = as_numbers(got)
    if numbers is None:
        return diagnose.form_cause(got)
    if isinstance(expected, Secret):
        return None if fingerprint(numbers) == expected.digest else "not this value: work it again"
    target = np.asarray(expected, dtype=float)
    if numbers.shape != target.shape:
        return diagnose.shape_cause(numbers.shape, target.shape)
    return None if close(numbers, target) else diagnose.value_cause(numbers, target, close)


def _difference_in_parts(got: Any, expected: Any, close: diagnose.Close) -> str | None:
    if not isinstance(got, list | tuple | np.ndarray) or getattr(got, "ndim", 1) == 0:
        return diagnose.form_cause(got)
    if len(got) != len(expected):
        return "the result has the wrong number of parts: compare it with the docstring"

    def first_cause(parts: Any) -> str | None:
        causes = (_difference(*pair, close) for pair in zip(parts, expected, strict=True))
        return next((diagnose.in_part(i, c) for i, c in enumerate(causes, 1) if c), None)

    cause = first_cause(got)
    if cause and len(got) <= 4 and not all(map(first_cause, permutations(got))):
        return diagnose.WRONG_ORDER
    return cause


def _has_parts(expected: Any) -> bool:
    """A tuple, or a list of arrays or tuples, is compared part by part. Other lists are arrays."""
    return isinstance(expected, tuple) or (
        isinstance(expected, list)
        and any(isinstance(x, np.ndarray | tuple | str) for x in expected)
    )
