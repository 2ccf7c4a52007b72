"""Which names a cell's code sets and uses, found without running it."""

import ast
import keyword
import re
import threading
import warnings
from collections.abc import Iterator
from functools import lru_cache

_DEFINITION = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_COMPREHENSION = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_MAGIC = re.compile(r"^([ \t]*(?:\w+ *= *)?)([%!?].*|[\w.]+\?+ *)$", re.MULTILINE)
_parsing = threading.Lock()  # neither catch_warnings nor, before 3.11.8, ast.parse is thread-safe


@lru_cache(maxsize=512)
def statements(source: str) -> tuple[ast.stmt, ...]:
    """The cell's top-level statements; none if Python would refuse it."""
    if len(source) > 200_000:  # pasted data, whose tree would take a hundred times its size
        return ()
    with _parsing, warnings.catch_warnings(action="ignore"):
        for code in (source, _MAGIC.sub(_as_python, source.replace("%time ", ""))):
            try:
                return tuple(ast.parse(code).body)
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue
    return ()


def _as_python(magic: re.Match[str]) -> str:
    """In place of a line of IPython's own, a list of the names that it may use."""
    words = re.findall(r"(?<![\w.])[A-Za-z_]\w*", magic[2], re.ASCII)
    return f"{magic[1]}[{', '.join(word for word in words if not keyword.iskeyword(word))}]"


@lru_cache(maxsize=512)
def defined(source: str) -> frozenset[str]:
    """The functions, classes and variables that a cell sets, or would but for a syntax error."""
    if not statements(source):
        return frozenset(re.findall(r"(?m)^(?:def +|(?=\w+ *=))(\w+)", source))
    return frozenset(name for statement in statements(source) for name in _set_by(statement))


@lru_cache(maxsize=512)
def needed(source: str) -> frozenset[str]:
    """The names that a cell may use before it sets them."""
    names: set[str] = set()
    for statement in reversed(statements(source)):
        if isinstance(statement, _DEFINITION | ast.Assign):  # in a branch, it might not be set
            names -= _set_by(statement)
        names |= _used_by(statement)
    return frozenset(names)


def additions(edited: str, original: str) -> tuple[str, str]:
    """What a student added to a locked cell, as code to run before the original and after it.

    A statement that sets one of the original's names is an edit, and is dropped. One that needs no
    name goes before, so that the original has the last word. Each may fail without stopping others.
    """
    known = {ast.dump(statement) for statement in statements(original)}
    before: list[str] = []
    after: list[str] = []
    try:
        for statement in statements(edited):
            if ast.dump(statement) not in known and not _set_by(statement) & defined(original):
                handler = ast.ExceptHandler(None, None, [ast.Pass()])
                code = ast.unparse(ast.Try([statement], [handler], [], []))
                (after if _used_by(statement) else before).append(code)
    except RecursionError:
        return "", ""
    return "\n".join(before), "\n".join(after)


def _outermost(statement: ast.AST) -> Iterator[ast.AST]:
    """The nodes that are not inside a function, a class or a comprehension."""
    waiting = [statement]
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, _DEFINITION | _COMPREHENSION | ast.Lambda):
            waiting.extend(ast.iter_child_nodes(node))


def _set_by(statement: ast.AST) -> set[str]:
    """Leaves out `import numpy as np`, which answers no exercise."""
    names = set()
    for node in _outermost(statement):
        if isinstance(node, _DEFINITION):
            names.add(node.name)
        elif isinstance(node, ast.ImportFrom):
            names |= {alias.asname or alias.name for alias in node.names} - {"*"}
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def _used_by(statement: ast.AST) -> set[str]:
    names: set[str] = set()
    for node in _outermost(statement):
        if isinstance(node, ast.AugAssign):
            names |= _set_by(node.target)
        elif isinstance(node, _DEFINITION | ast.Lambda):
            inner = list(ast.walk(node))
            own = {n.arg for n in inner if isinstance(n, ast.arg)}
            own |= {n.name for n in inner if isinstance(n, _DEFINITION)}
            names |= _names(node, ast.Load) - _names(node, ast.Store) - own
        elif isinstance(node, _COMPREHENSION):
            names |= _names(node, ast.Load) - _names(node, ast.Store)
            names |= _names(node.generators[0].iter, ast.Load)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
    if isinstance(statement, ast.For):
        names = names - _set_by(statement.target) | _used_by(statement.iter)
    return names


def _names(tree: ast.AST, context: type) -> set[str]:
    return {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}
