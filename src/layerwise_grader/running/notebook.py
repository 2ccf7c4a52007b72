"""Running a rebuilt notebook, so that an accident costs no more than the cell that it happens in.

When a kernel dies, a new one runs the notebook again and stops that cell short of the statement at
fault. With isolated tests, hidden parts run last: nothing shown to the student can then hold them.
"""

import math
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from layerwise import diagnose
from layerwise_grader import inert, names
from layerwise_grader.assignment import grade_id, has_tag, is_test
from layerwise_grader.rebuild import Placed, Rebuilt
from layerwise_grader.running.nursery import Nursery, NurseryError
from layerwise_grader.running.session import Died, Session
from layerwise_grader.settings import Grading

MAX_OUTPUT = 20_000_000  # characters, for a notebook
RERUNS = 3  # times the hand-in's limit, at which everything stops
OUT_OF_TIME = "the hand-in as a whole ran past its time limit before this could run"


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
    hidden: bool = False  # the second, whole run of an isolated test
    outputs: list[NotebookNode] | None = None
    error: Error | None = None
    stop_at: float = math.inf  # how many of its statements are safe to run
    accident: str = ""


@dataclass
class Run:
    """A hand-in's notebooks share a clock, and each finds the files that others left."""

    nursery: Nursery
    settings: Grading
    scratch: Path
    folder: Path
    course_files: Path
    spent: float = 0  # on running each cell once
    spent_in_all: float = 0  # with hidden tests, and cells run again after a death

    def execute(self, rebuilt: Rebuilt) -> dict[str, str]:
        """Fill in the outputs of rebuilt's cells. Returns the cause of each failed test."""
        self.released, self.output_size = rebuilt.released, 0
        self.steps = {i: Step(i, rebuilt.cells[i]) for i in _worth_running(rebuilt.cells)}
        hidden = {
            i: Step(i, step.placed, hidden=True)
            for i, step in self.steps.items()
            if self.released.isolated and _has_hidden_part(step.placed)
        }
        while not self._attempt([*self.steps.values(), *hidden.values()]):
            pass

        causes = {}
        for count, (i, step) in enumerate(self.steps.items(), 1):
            cell = step.placed.cell
            cell.execution_count, cell.outputs = count, step.outputs or []
            if _has_hidden_part(step.placed):
                shown = len(cell.outputs) if i in hidden else 0
                if i in hidden and not step.error:
                    step = hidden[i]
                    shown = 0 if step.error else shown  # its tick would mislead
                    visible = [o for o in cell.outputs[:shown] if o.output_type != "execute_result"]
                    result = [o for o in step.outputs or [] if o.output_type != "stream"]
                    cell.outputs, shown = visible + result, len(visible)
                cell.metadata.layerwise = {"outputs_shown": shown}
            if is_test(cell) and step.error:
                causes[grade_id(cell)] = self._cause(step)
        return causes

    def _attempt(self, steps: list[Step]) -> bool:
        """Run the steps in a new kernel. Returns whether it lived to the end."""
        folder = self._copy(self.folder)
        examiners = self._copy(self.course_files) if self.released.isolated else None
        limit = self.settings.hand_in_timeout
        with Session(self.nursery, self.settings.memory, folder, examiners) as session:
            for step in steps:
                if step.hidden and self.steps[step.index].error:
                    continue
                is_first_run = step.outputs is None and not step.hidden
                left = RERUNS * limit - self.spent_in_all
                left = min(left, limit - self.spent) if is_first_run else left
                if left <= 0 and step.outputs is None:
                    step.stop_at, step.accident = 0, OUT_OF_TIME
                    self._record(step, [], None)
                if left <= 0 or step.stop_at == 0:
                    continue
                session.begin(min(self.settings.cell_timeout, left), step.stop_at)
                try:
                    self._run(session, step)
                except Died as death:
                    step.stop_at = 0 if step.accident else max(0, session.statements - 1)
                    step.accident, step.outputs = step.accident or str(death), None
                    if self.released.isolated and is_test(step.placed.cell):
                        step.stop_at = 0
                    if step.stop_at == 0:
                        self._record(step, [], None)
                    break
                finally:
                    self.spent_in_all += (elapsed := session.elapsed())
                    self.spent += elapsed * is_first_run
            else:
                self.folder = folder
                return True
        shutil.rmtree(folder, ignore_errors=True)
        return False

    def _run(self, session: Session, step: Step) -> None:
        placed, student, examiner = step.placed, session.student, session.examiner
        code, secret = placed.code, _has_hidden_part(placed)
        if not placed.by_student and (step.hidden or not examiner):
            code = code and placed.cell.source
        printed = []
        if is_test(placed.cell) and examiner:
            for peer in (student, examiner):
                session.ask(peer, "recall" if step.hidden else "remember", step.index)
            reply = session.ask(examiner, "execute", code)
            printed = session.ask(student, "take_outputs")
        elif is_test(placed.cell):
            asked = sorted(frozenset().union(*self.released.asked.values()))
            reply = session.ask(student, "execute_test", code, secret, asked)
        else:
            is_helper = not (placed.by_student or examiner)
            reply = session.ask(
                student, "execute_helpers" if is_helper else "execute", code, secret
            )
            if examiner and has_tag(placed.cell, "setup"):
                session.begin(self.settings.cell_timeout, math.inf)
                if error := session.ask(examiner, "execute", code)["error"]:
                    raise NurseryError(
                        f"A setup cell fails with {error['kind']}: {error['message']}"
                    )
        try:
            own = [] if step.hidden else inert.outputs(printed, results=False)
            error = reply["error"] and Error(**inert.typed(reply["error"], Error))
            self._record(step, own + inert.outputs(reply["outputs"]), error)
        except (TypeError, LookupError, AttributeError):  # the student's code garbled the reply
            raise session.death() from None

    def _record(self, step: Step, outputs: list[NotebookNode], error: Error | None) -> None:
        if step.outputs is not None:  # this was a replay
            return
        if step.accident:
            error = Error("Stopped", step.accident, step.accident)
            outputs = [*outputs, inert.error_output("Stopped", step.accident)]
        if error and not any(output.output_type == "error" for output in outputs):
            outputs.append(inert.error_output(error.kind, error.message))
        if error:  # nbgrader would score a result that came before it
            outputs = [output for output in outputs if output.output_type != "execute_result"]
        self.output_size += len(repr(outputs))
        if self.output_size > MAX_OUTPUT:
            outputs = [output for output in outputs if len(repr(output)) < 5000][-3:]
        step.outputs, step.error = outputs, error

    def _cause(self, test: Step) -> str:
        """Why a test failed, in words that give nothing hidden away."""
        assert (error := test.error)
        earlier = [step for i, step in self.steps.items() if i < test.index]
        answer = next(
            (s for s in reversed(earlier) if grade_id(s.placed.cell) in self.released.asked), None
        )
        undefined = error.cause == diagnose.NOT_DEFINED or error.kind == "NameError"
        if undefined and answer and answer.error:
            error = answer.error
        elif not error.cause and _first_hidden_line(test.placed) <= (error.line or math.inf):
            return f"a hidden test fails with {error.kind}"
        if error.kind == "NotImplementedError":
            return diagnose.NOT_WRITTEN
        return error.cause or f"{error.kind}: {error.message}".removesuffix(": ")

    def _copy(self, folder: Path) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self.scratch))
        with suppress(shutil.Error):  # it lists what could not be copied, such as a pipe
            shutil.copytree(folder, copy, symlinks=True, dirs_exist_ok=True)
        return copy


def _has_hidden_part(placed: Placed) -> bool:
    return is_test(placed.cell) and placed.code != placed.cell.source


def _first_hidden_line(test: Placed) -> Any:
    pairs = zip(test.cell.source.split("\n"), [*test.code.split("\n"), None], strict=False)
    return next((n for n, (full, shown) in enumerate(pairs, 1) if full != shown), math.nan)


def _worth_running(cells: list[Placed]) -> list[int]:
    """All code but the figures and demos that nothing depends on."""
    chosen, needed = [], frozenset[str]()
    for i, placed in reversed(list(enumerate(cells))):
        if placed.cell.cell_type != "code" or not (placed.code or is_test(placed.cell)):
            continue
        source = placed.code if placed.by_student else placed.cell.source
        optional = has_tag(placed.cell, "live-figure", "demo") and not needed & names.defined(
            source
        )
        if is_test(placed.cell) or not (optional or has_tag(placed.cell, "skip-execution")):
            chosen.append(i)
            needed = needed - names.defined(source) | names.needed(source)
    return chosen[::-1]
