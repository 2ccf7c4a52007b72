"""What to run of a rebuilt notebook, and what to tell the student of each result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from nbformat import NotebookNode

from layerwise import diagnose
from layerwise_grader import names
from layerwise_grader.assignment import grade_id, has_tag, is_test
from layerwise_grader.pages import inert
from layerwise_grader.reading.rebuild import Placed, Rebuilt

MAX_OUTPUT = 20_000_000  # characters, for a notebook
_SCORED = "error", "execute_result"


@dataclass
class Error:
    kind: str
    message: str
    cause: str = ""


class Round(Enum):
    """Nothing that a student is shown comes from a kernel that has met a hidden test."""

    VISIBLE = auto()  # the notebook as the student has it
    QUICK = auto()  # then each isolated test whole, with the names as they were at that point
    EXACT = auto()  # the notebook with whole tests, in a new kernel


@dataclass
class Step:
    index: int
    placed: Placed
    round: Round = Round.VISIBLE
    outputs: list[NotebookNode] | None = None  # None until it has run
    error: Error | None = None
    stop_at: float = math.inf  # how many of its statements are safe to run
    accident: str = ""

    @property
    def has_hidden_part(self) -> bool:
        return is_test(self.placed.cell) and self.placed.code != self.placed.cell.source

    @property
    def code(self) -> str:
        is_whole = self.has_hidden_part and self.round != Round.VISIBLE
        return self.placed.cell.source if is_whole else self.placed.code


class Plan:
    def __init__(self, rebuilt: Rebuilt) -> None:
        self.released, self.output_size = rebuilt.released, 0
        self.cells = {i: Step(i, placed) for i, placed in worth_running(rebuilt.cells)}
        self.whole: dict[int, Step] = {}  # the run that decides a test, where it is not the visible

    def first_kernel(self) -> Iterator[Step]:
        yield from self.cells.values()
        for i, step in self.cells.items():
            if self.released.isolated and step.has_hidden_part and not step.error:
                yield self.whole.setdefault(i, Step(i, step.placed, Round.QUICK))

    def second_kernel(self) -> list[Step]:
        """For tests that run in the student's kernel, and to confirm a quick round's failure: a
        later cell may have changed a list or an array that the answer uses."""
        if self.released.isolated:
            tests = {i for i, step in self.whole.items() if step.error and not step.accident}
        elif any(step.has_hidden_part for step in self.cells.values()):
            tests = {i for i, step in self.cells.items() if is_test(step.placed.cell)}
        else:
            tests = set()
        steps = []
        for i, step in self.cells.items() if tests else []:
            again = replace(step, round=Round.EXACT, outputs=None, error=None)
            if i in tests:
                self.whole[i], again.stop_at = again, 0 if step.accident else math.inf
            if i in tests or not is_test(step.placed.cell):
                steps.append(again)
        return steps

    def record(self, step: Step, outputs: list[NotebookNode], error: Error | None) -> None:
        """Keep a step's first result, in a form that nbgrader scores rightly."""
        if step.outputs is not None:
            return
        if step.round != Round.VISIBLE:
            outputs = [output for output in outputs if output.output_type in _SCORED]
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
        for count, (i, visible) in enumerate(self.cells.items(), 1):
            cell, whole = visible.placed.cell, self.whole.get(i, visible)
            shown: list[NotebookNode] = visible.outputs or []
            withheld: list[NotebookNode] = []  # from the student, but not from the marker
            if whole is not visible and not (visible.error and whole.error):
                agree = not (visible.error or whole.error)
                shown = [o for o in shown if agree and o.output_type != "execute_result"]
                withheld = whole.outputs or []
            cell.execution_count, cell.outputs = count, shown + withheld
            if not is_test(cell):
                continue
            cell.metadata.layerwise = {"outputs_shown": len(shown)}
            if whole.error and visible.error:
                causes[grade_id(cell)] = self._cause(i, visible.error)
            elif error := whole.error:  # its message could quote a hidden value
                causes[grade_id(cell)] = error.cause or f"a hidden test fails with {error.kind}"
        return causes

    def _cause(self, test: int, error: Error) -> str:
        earlier = [step for i, step in self.cells.items() if i < test]
        answers = [step for step in earlier if grade_id(step.placed.cell) in self.released.asked]
        is_undefined = error.cause == diagnose.NOT_DEFINED or error.kind == "NameError"
        if is_undefined and answers and answers[-1].error:
            error = answers[-1].error
        if error.kind == "NotImplementedError":
            return diagnose.NOT_WRITTEN
        return error.cause or f"{error.kind}: {error.message}".removesuffix(": ")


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
