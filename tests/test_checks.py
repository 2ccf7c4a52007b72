"""The checks: what passes, the cause that each general mistake is told, and the report's form."""

import math
import sys

import numpy as np
import pytest
from lessons import execute, failure, printed

from layerwise import diagnose
from layerwise.checks import CheckFailed, Secret, answer, call
from layerwise.lazy import tf
from layerwise.values import fingerprint, shown

M = np.array([[1.25, -2.5, 3.75], [0.3125, 5.5, -6.125]])
SEEDS = range(25)


def cause_of(result, expected, mistakes=None):
    with pytest.raises(CheckFailed) as failed:
        result.should_be(expected, mistakes)
    return failed.value.cause


def random_array(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(0, 5, rng.integers(4, 7, size=rng.integers(1, 4))), rng


@pytest.mark.parametrize(
    ("got", "expected", "cause"),
    [
        (None, M, "is None"),
        ("1.5", 1.5, "it is text"),
        (M.sum, 1.5, "it is a function"),
        ([[1], [2, 3]], M, "does not have the form"),
        (M.T, M, "transposed"),
        (M[:, :2].T, M[:, :2], "transposed"),
        (M, 1.5, "one number is expected"),
        (1.5, M, "one number, not an array"),
        (M[0][:, None], M[0], "axis of length 1"),
        (M, M[0], "an axis too many"),
        (M[:, :2], M, "wrong shape"),
        (M[:-0], M, "is empty"),
        (M * np.nan, M, "NaN"),
        (M * np.inf, M, "infinite"),
        (-M, M, "sign is reversed"),
        (np.ones((2, 3)), M, "every entry is the same"),
        (0, 0.4, "the result is 0"),
        (M.astype(int), M, "cut off"),
        (M // 1, M, "cut off"),
        (M.round(2), M, "rounded"),
        (3.0, 1.5, "twice too large"),
        (0.75, 1.5, "half as large"),
        (75, 0.75, "percentage"),
        (7 * M, M, "too large"),
        (M / 7, M, "too small"),
        (-7 * M, M, "reversed as well"),
        (M * [[1], [0]], M, "only the first entries"),
        (M + 0.7, M, "the same term"),
        (M[::-1], M, "wrong order"),
        ((M[0], M), (M, M[0]), "wrong order"),
        ((M, -M), (M, M), "part 2 of the result: the sign"),
        (((M, -M), M), ((M, M), M), "part 2 of part 1 of the result: the sign"),
        ((M,), (M, M), "number of parts"),
        (1.5, (M, M), "does not have the form"),
    ],
)
def test_a_wrong_value_is_told_its_cause(got, expected, cause):
    assert cause in cause_of(answer("x", got), expected)


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (4.1, 1.5),
        ([0, 0, 3.3], [0, 1e-9, 1]),
        ([0, 1, 0], [1, 0, 0]),
        ([2, 0], [2, -1]),
        ("no", "yes"),
    ],
)
def test_a_coincidence_is_not_taken_for_a_cause(got, expected):
    assert cause_of(answer("x", got), expected) == diagnose.WRONG_VALUE


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("max(A, 0)", "`if`, `max`"),
        ("math.exp(A)", "`math` functions"),
        ("A * A.T", "element-wise operation"),
        ("np.sum([A, A.T])", "different shapes"),
        ("A @ A", "matrix product"),
        ("A.reshape(4, 4)", "number of entries"),
        ("A[2:].max()", "is empty"),
        ("np.maximum(A)", "compare two arrays"),
        ("A.sum(axis=2)", "`axis` names"),
        ("A[0, 0, 0]", "more indices"),
        ("A[0.5]", "must be an integer"),
        ("np.max(0, A)", "must be one integer"),
        ("np.zeros(2, 3)", "a shape is one argument"),
        ("np.add(A, 1, out=A.astype(int))", "array of integers"),
        ("A ^ 2", "not a power"),
        ("10.0 ** 400", "overflows"),
        ("1 / 0", "divides by 0"),
        ("[A][1]", "past the end"),
        ("A[2]", "past the end"),
        ("[a for a, b in A]", "number of names"),
        ("[].sort() + A", "is None"),
        ("A(1 - A)", "missing `*`"),
        ("2 * (lambda: A)", "as if it were its result"),
        ("[n for n in len(A)]", "a single value"),
        ("[A] ** 2", "a list is used"),
        ("np.relu(A)", "nothing of that name"),
        ("np.random.default_rng(0).randint(2)", "`rng.integers`"),
        ("A.lenght", "after the dot"),
        ("(lambda a, b: a)(A)", "wrong arguments"),
        ("B", "not defined"),
        ("{}['key']", "raises KeyError"),
        ("sys.exit()", "raises SystemExit"),
    ],
)
def test_an_error_is_told_its_cause(code, cause):
    function = eval(f"lambda A: {code}", {"np": np, "math": math, "sys": sys})
    assert cause in cause_of(call(function, M), M)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("Input(shape=(3))", "a shape is a tuple"),
        ("Dense(2, activation='rellu')", "does not know this"),
        (
            "model.compile('adam', 'cross_entropy'), model.compute_loss(y=A, y_pred=A)",
            "does not know",
        ),
        ("model.compile('adamm')", "does not know this"),
        ("Dense(2, activaton='relu')", "no argument of that name"),
        ("optimizers.Adam(lr=0.1)", "no argument of that name"),
        ("Sequential([Dense])", "one flat list"),
        ("Sequential([[Dense(2)]])", "one flat list"),
        ("Sequential([Input((3,)), Input((2,))])", "one `Input`"),
        ("Dense([2, 3])", "one positive integer"),
        ("Model(Input((3,)), Dense(2))", "Functional style"),
        ("Dense(2)(Dense(2))", "Functional style"),
        ("model(A.T)", "a shape that it cannot take"),
        ("layers.Conv2D(2, 3)(Input((9, 9)))", "a shape that it cannot take"),
        ("layers.Conv2D(2, 5)(Input((3, 3, 1)))", "shrinks to nothing"),
        ("model.fit(A, A)", "not compiled"),
        ("losses.CategoricalCrossentropy()(A[:, 0], A)", "does not suit the labels"),
        ("losses.SparseCategoricalCrossentropy()(A, A[:, 0])", "the labels come first"),
        ("model.compile('sgd', 'mse'), model.fit(A, A.T)", "differ in number"),
        ("layers.Flatten(256)", "takes no size"),
        ("exec('with tf.GradientTape: pass')", "add brackets"),
        ("Conv2D(2, 3)", "written in full"),
        ("model(A).argmax(1)", "a tensor is not"),
    ],
)
def test_an_error_in_keras_is_told_its_cause(code, cause):
    names = vars(tf.keras) | {"tf": tf, "Dense": tf.keras.layers.Dense}
    names["model"] = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(3)])
    assert cause in cause_of(call(eval(f"lambda A: ({code})", names), M), M)


@pytest.mark.parametrize(
    "change",
    [lambda W: W[0].fill(0), lambda W: W.pop(), lambda W: W.__setitem__(0, [[1], [2, 3]])],
)
def test_a_modified_argument_fails_and_the_original_is_safe(change):
    W = [M.copy(), M.copy()]
    assert cause_of(call(lambda W: (change(W), 1)[1], W), 1) == diagnose.MODIFIED
    assert np.array_equal(W, [M, M])


@pytest.mark.parametrize(
    ("body", "unused"),
    [
        ("return A + M", "`b`"),
        ("return A + B", "`b`"),
        ("return 0", "`A`, `b`"),
        ("return A - b", None),
        ("return [row - b for row in A]", None),
        ("return (lambda: A - b)()", None),
        ("raise NotImplementedError()", None),
    ],
)
def test_a_failure_names_the_arguments_that_are_never_used(body, unused):
    exec(f"def add(A, b): {body}", names := {"M": M})
    with pytest.raises(CheckFailed) as failed:
        call(names["add"], M, 1).should_be(M + 1)
    assert failed.value.facts.get("never used") == unused


def test_an_argument_that_is_put_back_is_not_modified():
    def nudge_and_restore(x):
        x += 0.3
        x -= 0.3
        return x

    x = np.array([0.1])
    assert call(nudge_and_restore, x).should_be(x).value != x


@pytest.mark.parametrize("base", [object, float, str, list, tuple])
@pytest.mark.parametrize("expected", [1.5, M, "yes", (M, M), Secret(fingerprint(1.5))])
def test_an_object_equal_to_everything_fails(base, expected):
    agreeable = type("Agreeable", (base,), {"__eq__": lambda *_: True, "__ne__": lambda *_: False})
    assert cause_of(call(agreeable), expected)


def test_an_array_that_overrides_numpy_fails():
    agreeable = type("Agreeable", (np.ndarray,), {"__array_function__": lambda *_: True})
    assert "sign" in cause_of(call(lambda: (-M).view(agreeable)), M)


@pytest.mark.parametrize("got", [1, 1.0, True, np.float32(1), np.uint8(1), np.array(1.0)])
def test_every_kind_of_number_passes(got):
    assert answer("x", got).should_be(1).should_be(Secret(fingerprint(1))).should_have_shape(())


def test_the_first_matching_mistake_wins_over_the_general_cause():
    mistakes = {
        "an error": ValueError("broadcast"),
        "any index error": IndexError,
        "a predicate that raises": lambda got: got["key"],
        "a value": -M,
        "a predicate": lambda got: got[0, 0] < 0,
    }
    assert cause_of(answer("x", -M), M, mistakes) == "a value"
    assert cause_of(answer("x", M - 9), M, mistakes) == "a predicate"
    assert cause_of(call(lambda: M + M.T), M, mistakes) == "an error"
    assert cause_of(call(lambda: M[9]), M, mistakes) == "any index error"
    assert "transposed" in cause_of(answer("x", M.T), M, mistakes)


def test_errors_and_none_can_be_explained_without_an_expected_value():
    def unwritten():
        raise NotImplementedError()

    mistakes = {
        "a value": lambda _: True,
        "no result": None,
        "too far": IndexError,
        "other": Exception,
    }
    assert call(lambda: M).should_run(mistakes).should_have_shape((2, 3))
    for function, cause in (
        (lambda: M[9], "too far"),
        (print, "no result"),
        (unwritten, "not written"),
    ):
        with pytest.raises(CheckFailed, match=cause):
            call(function).should_run(mistakes)
    assert "NaN" in cause_of(answer("x", np.nan), 1.5, {"no result": None})


def test_properties_and_measurements():
    result = answer("x", M).should("a matrix", lambda A: A.ndim == 2, "flat")
    assert "sign" in cause_of(result.measure("its largest entry", np.max), -5.5)
    with pytest.raises(CheckFailed, match="some are negative"):
        result.should("all positive", lambda A: (A > 0).all(), "some are negative")
    with pytest.raises(CheckFailed, match="does not have the form"):
        result.measure("its layers", lambda model: model.layers)


def test_a_generator_is_drained_unless_it_never_ends():
    assert call(lambda: (n for n in range(3))).value == [0, 1, 2]
    assert "RuntimeError" in cause_of(call(iter, int, 1), [0])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1e-8, "1e-08"),
        (0.1 + 0.2, "0.3"),
        ((3,), "(3,)"),
        (np.array([1e-7, 0]), "[1.e-07, 0.e+00]"),
        ([np.eye(2), np.tanh], "[[[1., 0.], [0., 1.]], tanh]"),
        (np.zeros((9, 9)), "<array of shape (9, 9)>"),
    ],
)
def test_values_are_shown_as_typed(value, text):
    assert shown(value) == text


@pytest.mark.parametrize("seed", SEEDS)
def test_rounding_errors_pass_and_one_wrong_entry_fails(seed):
    A, rng = random_array(seed)
    for right in (A.astype(np.float32), A.tolist(), np.asfortranarray(A)):
        answer("x", right).should_be(A)
    wrong = A.copy()
    wrong.flat[rng.integers(A.size)] += rng.choice([-1, 1]) * 10 ** rng.uniform(-3, 1)
    assert cause_of(answer("x", wrong), A) == diagnose.WRONG_VALUE


@pytest.mark.parametrize("seed", SEEDS)
def test_any_factor_offset_or_broadcastable_shape_is_named(seed):
    A, rng = random_array(seed)
    assert "constant factor" in cause_of(answer("x", A * rng.uniform(1.1, 50)), A)
    assert "the same term" in cause_of(answer("x", A + rng.uniform(0.1, 50)), A)
    assert "wrong shape" in cause_of(answer("x", A[None]), A)


CHECK = "@check\ndef test_double():\n    call(double, np.array([1.0, 2.0])).should_be([2, 4])"
DOUBLES = {
    "missing": "",
    "stub": "def double(x):\n    raise NotImplementedError()",
    "noisy": "def double(x):\n    np.log(-x), warnings.warn('old'), print('!', file=sys.stderr)\n"
    "    return 2 * x",
    "raises": "def double(x):\n    y = x + x\n    return np.sum(y, axis=1)",
    "wrong": "def double(x):\n    return -2 * x",
}
LATER = """
def quadruple(x):
    return double(x) * 2

@check(builds_on="double")
def test_quadruple():
    call(quadruple, 1).should_be(4)
"""
SECRET = f"""
@check
def test_guess():
    answer("guess", 3).should_be(Secret("{fingerprint(271.5)}"))
"""


@pytest.fixture(scope="module")
def cells():
    """The test cell after each version of `double`, as a real kernel leaves it."""
    setup = "import sys, warnings, numpy as np\nfrom layerwise.checks import *\n"
    setup += "warnings.simplefilter('error'); np.seterr(all='raise')"
    pairs = [cell for version in DOUBLES.values() for cell in (version, CHECK)]
    _, *ran, later, secret = execute([setup, *pairs, LATER, SECRET])
    return dict(zip(DOUBLES, ran[1::2], strict=True)) | {"later": later, "secret": secret}


def test_a_report_shows_the_call_the_values_and_the_cause(cells):
    assert failure(cells["wrong"]).splitlines() == [
        "✗ double",
        "  call          double([1., 2.])",
        "  got           [-2., -4.]",
        "  expected      [2, 4]",
        "  likely cause  the sign is reversed",
    ]


def test_an_error_points_at_the_students_line_and_at_no_other(cells):
    report = failure(cells["raises"])
    assert "line 3, in double: return np.sum(y, axis=1)" in report and "AxisError" in report
    assert "Traceback" not in report and ".py" not in report


@pytest.mark.parametrize("version", ["missing", "stub"])
def test_an_unwritten_answer_is_called_so(cells, version):
    assert "not written yet" in failure(cells[version])


def test_an_undefined_name_may_be_misspelt(cells):
    assert "spelling" in failure(cells["missing"])


def test_warnings_neither_fail_nor_reach_stderr(cells):
    assert not failure(cells["noisy"]) and not printed(cells["noisy"], "stderr")
    assert "✓ double: all checks passed" in printed(cells["noisy"])


def test_the_earlier_exercise_is_named_when_it_fails_too(cells):
    assert "this builds on `double`" in failure(cells["later"])


def test_a_secret_is_not_given_away(cells):
    assert "not this value" in failure(cells["secret"])
    assert "expected" not in failure(cells["secret"])
