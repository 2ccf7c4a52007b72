"""Running a hand-in, so that an accident costs no more than the cell that it happens in.

When a kernel dies, a new one runs the notebook again, and stops that cell short of the statement at
fault.
"""

import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from layerwise_grader.assignment import has_tag, is_test
from layerwise_grader.pages import inert
from layerwise_grader.reading.rebuild import Rebuilt
from layerwise_grader.running.nursery import Nursery, NurseryError
from layerwise_grader.running.session import Died, Session
from layerwise_grader.running.steps import Error, Plan, Round, Step
from layerwise_grader.settings import Grading

OVERTIME = 3  # times the hand-in's limit, at which even hidden tests and reruns stop
OUT_OF_TIME = "the hand-in as a whole ran past its time limit before this could run"


@dataclass
class Run:
    """A hand-in's notebooks share a clock, and each finds the files that others left."""

    nursery: Nursery
    settings: Grading
    scratch: Path
    folder: Path
    course_files: Path
    spent: float = 0  # on running each cell once
    spent_in_all: float = 0

    def execute(self, rebuilt: Rebuilt) -> dict[str, str]:
        """Fill in the outputs of rebuilt's cells. Returns the cause of each failed test."""
        plan = Plan(rebuilt)
        folder = self._see_through(plan, plan.first_kernel)
        if steps := plan.second_kernel():
            self._see_through(plan, lambda: steps)
        self.folder = folder
        return plan.finish()

    def _see_through(self, plan: Plan, steps: Callable[[], Iterable[Step]]) -> Path:
        """Take the steps in new kernels until one lives to the end. Returns that one's folder."""
        while True:
            folder = self._copy(self.folder)
            examiners = self._copy(self.course_files) if plan.released.isolated else None
            try:
                with Session(self.nursery, self.settings.memory, folder, examiners) as session:
                    for step in steps():
                        self._take(session, plan, step)
                return folder
            except Died:
                shutil.rmtree(folder, ignore_errors=True)

    def _take(self, session: Session, plan: Plan, step: Step) -> None:
        """Run a step in the time that is left. If the kernel dies, note where to stop next time."""
        limit = self.settings.hand_in_timeout
        is_first_run = step.outputs is None and step.round == Round.VISIBLE
        left = OVERTIME * limit - self.spent_in_all
        if is_first_run:
            left = min(left, limit - self.spent)
        if left <= 0 and step.outputs is None:
            step.accident = step.accident or OUT_OF_TIME
        if left <= 0 or step.stop_at == 0:
            plan.record(step, [], None)
            step.stop_at = 0
            return
        session.begin(min(self.settings.cell_timeout, left), step.stop_at)
        try:
            printed, reply = _run(session, plan, step)
            try:
                error = reply["error"] and Error(**inert.typed(reply["error"], Error))
                outputs = inert.outputs(printed, results=False) + inert.outputs(reply["outputs"])
            except (TypeError, LookupError, AttributeError):  # the student's code garbled the reply
                raise session.death() from None
            plan.record(step, outputs, error or None)
        except Died as death:
            give_up = step.accident or (session.examiner and is_test(step.placed.cell))
            step.stop_at = 0 if give_up else max(0, session.statements - 1)
            step.accident, step.outputs = step.accident or str(death), None
            raise
        finally:
            self.spent_in_all += (elapsed := session.elapsed())
            self.spent += elapsed if is_first_run else 0

    def _copy(self, folder: Path) -> Path:
        copy = Path(tempfile.mkdtemp(dir=self.scratch))
        with suppress(shutil.Error):  # it lists what could not be copied, such as a pipe
            shutil.copytree(folder, copy, symlinks=True, dirs_exist_ok=True)
        return copy


def _run(session: Session, plan: Plan, step: Step) -> tuple[Any, Any]:
    """What the student's code printed for the examiner, and the reply of the kernel that ran it."""
    cell, student, examiner = step.placed.cell, session.student, session.examiner
    if examiner and is_test(cell):
        for peer in (student, examiner):
            session.ask(peer, "recall" if step.round == Round.QUICK else "remember", step.index)
        reply = session.ask(examiner, "execute", step.code)
        return session.ask(student, "take_outputs"), reply
    if examiner and has_tag(cell, "setup"):
        if error := session.ask(examiner, "execute", step.code)["error"]:
            raise NurseryError(f"A setup cell fails with {error['kind']}: {error['message']}")
        session.statements = 0
    if is_test(cell):
        asked = [name for names in plan.released.asked.values() for name in names]
        return [], session.ask(student, "execute_test", step.code, asked)
    is_helper = not (examiner or step.placed.by_student)
    return [], session.ask(student, "execute_helpers" if is_helper else "execute", step.code)
