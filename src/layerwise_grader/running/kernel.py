"""An IPython shell that runs cells on request and collects their outputs."""

import ast
import base64
import builtins
import io
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from subprocess import PIPE, STDOUT, Popen
from types import CodeType
from typing import Any, NoReturn

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from layerwise_grader.running.remote import builtin_kind

MAX_TEXT, MAX_OUTPUT = 50_000, 4_000_000  # characters, for each cell
TRUNCATED = "\n... Output truncated ...\n"
_INSTALL = re.compile(r"\b(pip3?|conda|mamba|apt|apt-get)\b.*\binstall\b")


class Outputs(io.TextIOBase):
    """A cell's outputs. It is stdout and stderr alike, since a warning is no failure."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.items: list[dict[str, Any]] = []
        self.text = self.size = 0

    def write(self, text: str) -> int:
        if self.text <= MAX_TEXT:
            kept = text[: MAX_TEXT - self.text] + TRUNCATED * (self.text + len(text) > MAX_TEXT)
            if not self.items or self.items[-1]["output_type"] != "stream":
                self.items.append({"output_type": "stream", "text": ""})
            self.items[-1]["text"] += kept
            self.text += len(text)
        return len(text)

    def close(self) -> None:
        """Later cells still need it."""

    def show(self, kind: str, bundle: dict[str, Any]) -> None:
        data = {
            mime: base64.b64encode(content).decode() if isinstance(content, bytes) else content
            for mime, content in bundle.items()
            if isinstance(content, str | bytes)
        }
        data["text/plain"] = data.get("text/plain", "")[:MAX_TEXT]
        self.size += 100 + sum(map(len, data.values()))
        if self.size > MAX_OUTPUT and kind == "display_data":
            self.write(TRUNCATED)
        else:
            small = data if self.size <= MAX_OUTPUT else {"text/plain": data["text/plain"]}
            self.items.append({"output_type": kind, "data": small})

    def take(self) -> list[dict[str, Any]]:
        items, self.items, self.text, self.size = self.items, [], 0, 0
        return items


class _Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *args: Any, update: bool = False, **kw: Any) -> None:
        if not update:
            self.shell.outputs.show("display_data", data)

    def clear_output(self, wait: bool = False) -> None:
        self.shell.outputs.take()


class _ResultHook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, data: dict[str, Any], metadata: Any = None) -> None:
        self.shell.outputs.show("execute_result", data)


class Kernel(InteractiveShell):
    """It has no sockets, threads or history, so a copy can be forked for each hand-in."""

    SERVICES = ("execute", "execute_helpers", "execute_test", "take_outputs", "remember", "recall")
    may_run: Callable[[], bool] = staticmethod(lambda: True)  # asked before each statement

    @classmethod
    def create(cls) -> "Kernel":
        kernel = cls.instance(
            config=Config({"HistoryManager": {"enabled": False}}),
            display_pub_class=_Publisher,
            displayhook_class=_ResultHook,
            colors="lightbg",
            separate_in="",
        )
        kernel.outputs, kernel.snapshots, kernel.helpers = Outputs(), {}, dict(vars(builtins))
        kernel.user_ns["exit"] = kernel.user_ns["quit"] = sys.exit
        builtins.input = _refuse_input
        return kernel

    def execute(self, code: str) -> dict[str, Any]:
        """Run a cell. Returns its outputs and any error."""
        with redirect_stdout(self.outputs), redirect_stderr(self.outputs):
            result = self.run_cell(code, store_history=True)
        error = result.error_before_exec or result.error_in_exec
        if isinstance(error, MemoryError):  # whatever holds the memory would starve later cells
            raise error
        return {"outputs": self.outputs.take(), "error": None if error is None else _account(error)}

    async def run_code(self, code: CodeType, result: Any = None, **kwargs: Any) -> bool:
        return not self.may_run() or await super().run_code(code, result, **kwargs)

    def execute_helpers(self, code: str) -> dict[str, Any]:
        """Run an instructor's cell, and remember the functions and modules that it defines."""
        before = dict(self.user_ns)
        reply = self.execute(code)
        for name, value in self.user_ns.items():
            if before.get(name) is not value:
                self.helpers.pop(name, None)
                if callable(value) or isinstance(value, type(sys)):
                    self.helpers[name] = value
        return reply

    def execute_test(self, code: str, asked: list[str]) -> dict[str, Any]:
        """Run a test that sees the course's helpers even where the student has reused a name."""
        taken = {
            n for n, helper in self.helpers.items() if self.user_ns.get(n, helper) is not helper
        }
        self.ast_transformers.append(unshadow := _Unshadow(taken - set(asked)))
        self.user_ns["_helpers"] = self.helpers
        try:
            return self.execute_helpers(code)
        finally:
            self.ast_transformers.remove(unshadow)

    def take_outputs(self) -> list[dict[str, Any]]:
        """What the student's functions printed while the examiner called them."""
        return self.outputs.take()

    def remember(self, key: int) -> None:
        self.snapshots[key] = dict(self.user_ns)

    def recall(self, key: int) -> None:
        self.user_ns.clear()
        self.user_ns.update(self.snapshots[key])

    def system(self, command: str) -> None:
        command = self.var_expand(command, depth=1)
        if _INSTALL.search(command):
            print("Skipped: packages cannot be installed during grading.")
            return
        with Popen(command, shell=True, stdout=PIPE, stderr=STDOUT, errors="replace") as child:
            assert child.stdout
            while text := child.stdout.read(MAX_TEXT):
                print(text, end="")
        self.user_ns["_exit_code"] = child.returncode

    def enable_matplotlib(self, gui: str | None = None) -> tuple[str, str]:
        return super().enable_matplotlib("inline")  # a widget would leave no picture

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no event loop to enable."""

    def _showtraceback(self, kind: type, error: BaseException, lines: list[str]) -> None:
        account = {"ename": kind.__name__, "evalue": str(error)[:MAX_TEXT]}
        account["traceback"] = "\n".join(lines)[-MAX_TEXT:]
        self.outputs.items.append({"output_type": "error"} | account)


class _Unshadow(ast.NodeTransformer):
    def __init__(self, names: set[str]) -> None:
        self.names = names

    def visit_Module(self, module: ast.Module) -> ast.AST:
        for node in ast.walk(module):
            if not isinstance(getattr(node, "ctx", None), ast.Load):  # the test's own names
                self.names -= {getattr(node, field, None) for field in ("id", "arg", "name")}
        return self.generic_visit(module)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id not in self.names:
            return node
        helper = ast.Subscript(ast.Name("_helpers", ast.Load()), ast.Constant(node.id), ast.Load())
        return ast.copy_location(helper, node)


def _account(error: BaseException) -> dict[str, Any]:
    return {
        "kind": builtin_kind(error),
        "message": str(error)[:500],
        "cause": str(getattr(error, "cause", "")),
    }


def _refuse_input(prompt: object = "") -> NoReturn:
    raise EOFError("`input()` waits for typing, and nobody types during grading: remove it")
