"""Calls between two processes, of which one is not trusted.

Data crosses as a copy, and any other object as a handle. Only the student's side loads a pickle.
"""

import builtins
import pickle
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from types import FunctionType, MethodType
from typing import Any

import msgpack
import numpy as np

from layerwise.checks import quietly, student_line
from layerwise.values import drained, same

MAX_MESSAGE = 128 * 2**20
_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "dict": dict, "iter": iter}


class Peer:
    """One end of a connection. While it waits for an answer, it serves the other end's requests."""

    def __init__(
        self,
        connection: Connection,
        services: dict[str, Callable[..., Any]],
        is_student: bool = False,
        max_message: int = MAX_MESSAGE,
    ) -> None:
        self.connection, self.services = connection, services
        self.is_student, self.max_message = is_student, max_message
        self.lent: list[Any] = []

    def request(self, service: str, *args: Any) -> Any:
        self._send(service, args)
        kind, content = self.serve()
        if kind == "raise":
            raise _rebuilt_error(*content)
        return content

    def serve(self) -> tuple[str, Any]:
        """Answer requests until an answer arrives."""
        while True:
            kind, encoded = msgpack.unpackb(self.connection.recv_bytes(self.max_message))
            try:
                if kind not in ("return", "raise"):
                    self._send("return", self.services[kind](*self._decode(encoded)))
                    continue
            except (MemoryError, BrokenPipeError):
                raise
            except BaseException as error:
                names = builtin_kind(error), type(error).__name__
                self._send("raise", (*names, str(error)[:10_000], student_line(error)))
                continue
            return kind, self._decode(encoded)

    def _send(self, kind: str, content: Any) -> None:
        message = msgpack.packb([kind, self._encode(content)], unicode_errors="replace")
        if len(message) > self.max_message:
            raise ValueError(f"the value is larger than {self.max_message // 2**20} MB")
        self.connection.send_bytes(message)

    def _encode(self, value: Any) -> Any:
        if value is None or type(value) in (bool, float, str, bytes):
            return value
        match value:
            case Handle():
                return ["yours", value._number]
            case np.ndarray() | np.generic() if value.dtype.kind in "biufcU":
                kind = "array" if isinstance(value, np.ndarray) else "scalar"
                return [kind, value.dtype.str, value.shape, np.asarray(value).tobytes()]
            case int():
                return ["int", hex(value)]
            case complex():
                return ["complex", value.real, value.imag]
            case np.random.Generator() if isinstance(value.bit_generator, np.random.PCG64):
                return ["rng", self._encode(value.bit_generator.state)]
            case dict():
                return ["dict", *map(self._encode, value.items())]
            case Iterator():
                return ["iter", *map(self._encode, drained(value))]
            case list() | tuple() | set():
                kind = next(
                    k for k in ("list", "tuple", "set") if isinstance(value, _CONTAINERS[k])
                )
                return [kind, *map(self._encode, value)]
        if not (self.is_student or isinstance(value, FunctionType | MethodType)):
            return ["pickle", pickle.dumps(value)]
        self.lent.append(value)
        return ["mine", len(self.lent) - 1, str(getattr(value, "__name__", ""))]

    def _decode(self, encoded: Any) -> Any:
        match encoded:
            case None | bool() | float() | str() | bytes():
                return encoded
            case ["array" | "scalar" as kind, str(dtype), shape, data]:
                array = np.frombuffer(data, dtype).reshape(shape).copy()  # refuses object arrays
                return array if kind == "array" else array[()]
            case ["int", digits]:
                return int(digits, 16)
            case ["complex", real, imag]:
                return complex(real, imag)
            case ["rng", state]:
                generator = np.random.default_rng(0)
                generator.bit_generator.state = self._decode(state)
                return generator
            case [kind, *items] if kind in _CONTAINERS:
                return _CONTAINERS[kind]([self._decode(item) for item in items])
            case ["pickle", data] if self.is_student:
                return pickle.loads(data)
            case ["mine", int(number), str(name)]:
                handle = Handle(self, number, name)
                return _as_function(handle) if self.is_student else handle
            case ["yours", int(number)]:
                return self.lent[number]
        raise ConnectionError("the other process sent something other than plain data")


class Handle:
    """Stands for an object in the other process. It equals nothing but itself."""

    def __init__(self, peer: Peer, number: int, name: str) -> None:
        self._peer, self._number, self.__name__ = peer, number, name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # NumPy would take `__array_interface__` for a memory address
            raise AttributeError(name)
        return self._peer.request("getattr", self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result, afterwards = self._peer.request("call", self, args, kwargs)
        _write_back((args, kwargs), afterwards)
        return result

    def __getitem__(self, key: Any) -> Any:
        return self._peer.request("getattr", self, "__getitem__")(key)

    def __iter__(self) -> Iterator[Any]:
        return self._peer.request("iter", self)

    def __len__(self) -> int:
        return self._peer.request("len", self)

    def __bool__(self) -> bool:
        return self._peer.request("bool", self)

    def __float__(self) -> float:
        return self._peer.request("float", self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = self._peer.request("array", self)
        if not isinstance(array, np.ndarray):
            raise TypeError("the value is not an array of numbers")
        return array


def _as_function(handle: Handle) -> Callable[..., Any]:
    """A test lends only functions, and the student's code may expect a real one."""

    def function(*args: Any, **kwargs: Any) -> Any:
        return handle(*args, **kwargs)

    function.__name__ = handle.__name__
    return function


def _call(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Any, Any]:
    with quietly():
        result = function(*args, **kwargs)
        return iter(drained(result)) if isinstance(result, Iterator) else result, (args, kwargs)


# The examiner offers no more than calls, or a student could walk from a function to its test.
CALLS: dict[str, Callable[..., Any]] = {"call": _call}
HANDLES = CALLS | {"getattr": getattr, "len": len, "iter": iter, "bool": bool, "float": float}
HANDLES["array"] = np.asarray


def builtin_kind(error: BaseException) -> str:
    """The name of the error's nearest built-in class, which cannot carry a message."""
    return next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins").__name__


def _write_back(mine: Any, theirs: Any) -> None:
    """Do to the arguments what the call did to their copies."""
    if isinstance(mine, np.random.Generator):
        mine.bit_generator.state = theirs.bit_generator.state
    elif isinstance(mine, np.ndarray) and not same(theirs, mine):
        mine.resize(theirs.shape)
        mine[...] = theirs
    elif isinstance(mine, tuple):
        for pair in zip(mine, theirs, strict=True):
            _write_back(*pair)
    elif isinstance(mine, list):
        mine[:] = [*map(_updated, mine, theirs), *theirs[len(mine) :]]
    elif isinstance(mine, dict):
        updated = {key: _updated(mine.get(key), item) for key, item in theirs.items()}
        mine.clear()
        mine.update(updated)


def _updated(mine: Any, theirs: Any) -> Any:
    """An item of a list or dict: the test's own object, unless the call put another there."""
    if isinstance(theirs, Handle):  # the copy of a pickled object
        return mine
    if isinstance(mine, np.random.Generator):
        _write_back(mine, theirs)
    return mine if type(mine) is type(theirs) and same(theirs, mine) else theirs


def _rebuilt_error(base: str, name: str, message: str, line: str) -> BaseException:
    """An error like the one raised in the other process, but never one that ends a loop quietly."""
    kind = vars(builtins)[base]
    if not issubclass(kind, Exception | SystemExit) or issubclass(kind, StopIteration):
        kind = RuntimeError
    members = {"__str__": lambda _: str(message)} | ({"student_line": str(line)} if line else {})
    return kind.__new__(type(name, (kind,), members))
