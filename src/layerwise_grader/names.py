"""Which names a cell's code sets and uses, found without running it."""

import ast
import re
import threading
import warnings
from collections.abc import Iterator
from functools import lru_cache

_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_MAGIC = re.compile(r"^([ \t]*(?:\w+ *= *)?)[%!].*", re.MULTILINE)
_parsing = threading.Lock()  # neither catch_warnings nor, before 3.11.8, ast.parse is thread-safe


@lru_cache(maxsize=512)
def statements(source: str) -> tuple[ast.stmt, ...]:
    """The cell's top-level statements; none if Python would refuse it."""
    if len(source) > 200_000:  # pasted data, whose tree would take a hundred times its size
        return ()
    with _parsing, warnings.catch_warnings(action="ignore"):
        for code in (source, _MAGIC.sub(r"\1None", source)):
            try:
                return tuple(ast.parse(code).body)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
    return ()


@lru_cache(maxsize=512)
def defined(source: str) -> frozenset[str]:
    """The functions, classes and variables that a cell sets."""
    return frozenset().union(*map(_set_by, statements(source)))


@lru_cache(maxsize=512)
def needed(source: str) -> frozenset[str]:
    """The names that a cell uses before it sets them."""
    names: set[str] = set()
    for statement in reversed(statements(source)):
        nodes = list(ast.walk(statement))
        own = {node.arg for node in nodes if isinstance(node, ast.arg)}
        own |= {node.name for node in nodes if isinstance(node, _DEFINITION)}
        if isinstance(statement, ast.AugAssign):
            names |= _names(statement, ast.Store)
        elif isinstance(statement, ast.Assign):  # `X = X / 255` needs X
            names -= _set_by(statement)
        else:
            names -= _set_by(statement)
            own |= _names(statement, ast.Store)
        names |= _names(statement, ast.Load) - own
    return frozenset(names)


def added(edited: str, original: str) -> str:
    """The statements of edited that original lacks."""
    known = set(_texts(original))
    return "\n".join(text for text in dict.fromkeys(_texts(edited)) if text not in known)


def _texts(source: str) -> Iterator[str]:
    lines = source.split("\n")
    for statement in statements(source):
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        yield "\n".join(lines[first - 1 : statement.end_lineno])


def _set_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, _DEFINITION):
        return {statement.name}
    return _names(statement, ast.Store)


def _names(tree: ast.AST, context: type) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}
