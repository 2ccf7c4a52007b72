"""What to run of a rebuilt notebook, and what to tell the student of each result."""

import math
from dataclasses import dataclass

from nbformat import NotebookNode

from layerwise import diagnose
from layerwise_grader import names
from layerwise_grader.assignment import grade_id, has_tag, is_test
from layerwise_grader.pages import inert
from layerwise_grader.reading.rebuild import Placed, Rebuilt

MAX_OUTPUT = 20_000_000  # characters, for a notebook


@dataclass
class Error:
    kind: str
    message: str
    cause: str = ""
    line: int = 0


@dataclass
class Step:
    index: int
    placed: Placed
    code: str
    hidden: bool = False  # the second, whole run of an isolated test
    outputs: list[NotebookNode] | None = None  # None until it has run
    error: Error | None = None
    stop_at: float = math.inf  # how many of its statements are safe to run
    accident: str = ""

    @property
    def has_hidden_part(self) -> bool:
        return is_test(self.placed.cell) and self.placed.code != self.placed.cell.source


class Plan:
    """With isolated tests, hidden parts run last: so nothing that a student sees holds them."""

    def __init__(self, rebuilt: Rebuilt) -> None:
        self.released, self.output_size = rebuilt.released, 0
        self.cells = {i: Step(i, p, p.code) for i, p in worth_running(rebuilt.cells)}
        self.hidden: dict[int, Step] = {}
        for i, step in self.cells.items():
            if step.has_hidden_part and self.released.isolated:
                self.hidden[i] = Step(i, step.placed, step.placed.cell.source, hidden=True)
            elif step.has_hidden_part:
                step.code = step.placed.cell.source

    def record(self, step: Step, outputs: list[NotebookNode], error: Error | None) -> None:
        """Keep a step's first result, in a form that nbgrader scores rightly."""
        if step.outputs is not None:
            return
        self.output_size += len(repr(outputs))
        if self.output_size > MAX_OUTPUT:
            outputs = [output for output in outputs if len(repr(output)) < 5000][-3:]
        if step.accident:
            error = Error("Stopped", step.accident, step.accident)
        if error:
            outputs = [output for output in outputs if output.output_type != "execute_result"]
            if step.accident or all(output.output_type != "error" for output in outputs):
                outputs.append(inert.error_output(error.kind, error.message))
        step.outputs, step.error = outputs, error

    def finish(self) -> dict[str, str]:
        """Put the outputs in the notebook's cells. Returns the cause of each failed test."""
        causes = {}
        for count, (i, step) in enumerate(self.cells.items(), 1):
            cell, shown = step.placed.cell, step.outputs or []
            withheld: list[NotebookNode] = []  # from the student, but not from the marker
            if i in self.hidden and not step.error:
                step = self.hidden[i]
                shown = [o for o in shown if o.output_type != "execute_result" and not step.error]
                withheld = [o for o in step.outputs or [] if o.output_type != "stream"]
            elif step.has_hidden_part and i not in self.hidden:
                shown, withheld = [], shown
            cell.execution_count, cell.outputs = count, shown + withheld
            if step.has_hidden_part:
                cell.metadata.layerwise = {"outputs_shown": len(shown)}
            if is_test(cell) and step.error:
                causes[grade_id(cell)] = self._cause(step, step.error)
        return causes

    def _cause(self, test: Step, error: Error) -> str:
        """Why a test failed, in words that give nothing hidden away."""
        earlier = [step for i, step in self.cells.items() if i < test.index]
        answers = [step for step in earlier if grade_id(step.placed.cell) in self.released.asked]
        is_undefined = error.cause == diagnose.NOT_DEFINED or error.kind == "NameError"
        if is_undefined and answers and answers[-1].error:
            error = answers[-1].error
        elif not error.cause and (test.hidden or _is_past_visible_part(test, error.line)):
            return f"a hidden test fails with {error.kind}"
        if error.kind == "NotImplementedError":
            return diagnose.NOT_WRITTEN
        return error.cause or f"{error.kind}: {error.message}".removesuffix(": ")


def _is_past_visible_part(test: Step, line: int) -> bool:
    ran, visible = (code.split("\n")[: line or None] for code in (test.code, test.placed.code))
    return ran != visible


def worth_running(cells: list[Placed]) -> list[tuple[int, Placed]]:
    """All code but the figures and demos that nothing depends on."""
    chosen, needed = [], frozenset[str]()
    for i, placed in reversed(list(enumerate(cells))):
        cell = placed.cell
        if cell.cell_type != "code":
            continue
        code = cell.source if is_test(cell) else placed.code
        is_idle = has_tag(cell, "live-figure", "demo") and needed.isdisjoint(names.defined(code))
        if is_test(cell) or (code and not is_idle and not has_tag(cell, "skip-execution")):
            chosen.append((i, placed))
            needed = needed - names.defined(code) | names.needed(code)
    return chosen[::-1]
