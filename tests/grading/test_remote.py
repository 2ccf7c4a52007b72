"""Values and calls between a test and a student's code, with a thread for the student's process."""

import pickle
import random
import threading
from contextlib import suppress
from multiprocessing import Pipe

import msgpack
import numpy as np
import pytest

from layerwise.checks import CheckFailed, call
from layerwise_grader.running.remote import CALLS, HANDLES, Handle, Peer


@pytest.fixture
def student():
    """Evaluates an expression on the student's side."""
    near, far = Pipe()

    def serve():
        with suppress(EOFError):
            Peer(far, HANDLES | {"eval": lambda code: eval(code, {"np": np})}, True).serve()

    threading.Thread(target=serve, daemon=True).start()
    with near:
        examiner = Peer(near, CALLS)
        yield lambda code: examiner.request("eval", code)


def random_value(rng, depth=3):
    def some():
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]

    dtype = rng.choice(["f4", "f8", ">f8", "u1", "i8", "?", "c16", "U3"])
    array = np.arange(24).reshape(2, 3, 4).astype(dtype)
    leaves = [None, True, -0.0, float("inf"), 10**30, -7, 2j, "é\0", b"\xff", {1, 2}]
    leaves += [array, array.T[::2], array[:0], array[0, 1, 2], np.array(array[0, 1, 2])]
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(leaves)
    return rng.choice([list, tuple, lambda items: dict(enumerate(items))])(some())


def test_data_survives_the_round_trip(student):
    identity, rng = student("lambda x: x"), random.Random(0)
    for value in (random_value(rng) for _ in range(300)):
        assert repr(identity(value)) == repr(value)


@pytest.mark.parametrize(
    "change", ["x[0].fill(7)", "x.append(1)", "x.pop()", "x.reverse()", "x[1].update(k=2)"]
)
def test_a_modified_argument_is_noticed(student, change):
    with pytest.raises(CheckFailed, match="modifies its argument"):
        call(student(f"lambda x: [{change}, 1][1]"), [np.zeros(2), {"k": 1}]).should_be(1)


def test_functions_generators_and_random_state_cross(student):
    slope = student("lambda f, x: (f(x + 1) - f(x - 1)) / 2")
    assert slope(lambda x: x**2, 3.0) == 6 and slope(np.square, 3.0) == 6
    assert call(student("lambda n: (i * i for i in range(n))"), 4).value == [0, 1, 4, 9]
    rng, draw = np.random.default_rng(5), student("lambda rng: rng.random()")
    assert [draw(rng), draw(rng), rng.random()] == list(np.random.default_rng(5).random(3))


def test_an_object_is_a_handle(student):
    span = student("range(2, 5)")
    assert isinstance(span, Handle) and span != range(2, 5)
    assert (len(span), span[1], span.stop, list(span), span.index(4)) == (3, 3, 5, [2, 3, 4], 2)
    assert np.asarray(span).tolist() == [2, 3, 4]


def test_a_student_cannot_look_inside_a_tests_function(student):
    with pytest.raises(KeyError, match="getattr"):
        student("lambda f: f.__closure__[0].cell_contents.anything")(lambda: None)


def test_an_error_keeps_its_kind_but_cannot_end_a_loop(student):
    with pytest.raises(ValueError, match="could not convert"):
        student("float")("x")
    with pytest.raises(RuntimeError):
        all(map(student("lambda x: next(iter([]))"), [1]))


@pytest.mark.parametrize(
    "forged", [["pickle", pickle.dumps(1)], ["array", "|O", [1], b"\0" * 8], ["code", "1"], {}]
)
def test_only_plain_data_is_taken_from_a_student(forged):
    near, far = Pipe()
    far.send_bytes(msgpack.packb(["return", forged]))
    with pytest.raises((ConnectionError, ValueError)):
        Peer(near, CALLS).request("lookup", "x")
