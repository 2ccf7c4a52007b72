"""Writing a hand-in's marks to the gradebook, in one transaction.

This uses nbgrader's tables but not its objects, which commit after each cell and total every grade
of the class whenever one is loaded.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import Connection, Row, bindparam, insert, select, update
from traitlets.config import Config

STUDENTS, SUBMISSIONS, NOTEBOOKS, GRADES, COMMENTS = (
    kind.__table__
    for kind in (
        api.Student,
        api.SubmittedAssignment,
        api.SubmittedNotebook,
        api.Grade,
        api.Comment,
    )
)


@dataclass
class Marks:
    """What the gradebook is to hold for one notebook. A score of None is for a person to give."""

    scores: dict[str, float | None]
    unanswered: set[str]


class Register:
    """The gradebook's rows for one assignment."""

    def __init__(
        self, gradebook: api.Gradebook, assignment: api.Assignment, config: Config
    ) -> None:
        penalties = AssignLatePenalties(config=config)
        self.engine, self.plugin = gradebook.engine, penalties.plugin_class(parent=penalties)
        self.id, self.due = assignment.id, assignment.duedate
        self.notebooks = {
            notebook.name: (
                notebook.id,
                {cell.id: cell.name for cell in notebook.grade_cells + notebook.task_cells},
                {cell.id: cell.name for cell in notebook.solution_cells + notebook.task_cells},
            )
            for notebook in assignment.notebooks
        }
        submitted = select(SUBMISSIONS.c.student_id).filter_by(assignment_id=self.id)
        self.submitted = set(gradebook.db.scalars(submitted))
        self.students = set(gradebook.db.scalars(select(STUDENTS.c.id)))
        gradebook.db.commit()  # let go of the database

    def enter(
        self,
        student: str,
        timestamp: datetime | None,
        marks: dict[str, Marks | None],
        unchanged: set[str],
    ) -> None:
        """Marks of None wipe a notebook's automatic scores. Manual marks always stay, and count
        as settled in the notebooks whose work is unchanged."""
        with self.engine.begin() as db:
            _find_or_add(db, STUDENTS, id=student)
            if student not in self.submitted and not any(marks.values()):
                return  # a submission would export as a zero
            submission, _ = _find_or_add(db, SUBMISSIONS, assignment_id=self.id, student_id=student)
            db.execute(update(SUBMISSIONS).filter_by(id=submission).values(timestamp=timestamp))
            for name, (notebook, graded, commented) in self.notebooks.items():
                own, is_new = _find_or_add(
                    db, NOTEBOOKS, notebook_id=notebook, assignment_id=submission
                )
                for table, cells in (GRADES, graded), (COMMENTS, commented):
                    if is_new and cells:
                        db.execute(
                            insert(table), [{"notebook_id": own, "cell_id": c} for c in cells]
                        )
                if name in marks:
                    found = marks[name] or Marks({}, set())
                    _set_scores(db, own, graded, found, name in unchanged)
                    notes = {
                        cell: {"auto_comment": "No response." if id in found.unanswered else None}
                        for cell, id in commented.items()
                    }
                    _update_cells(db, COMMENTS, own, notes)
            self._penalise(db, student)

    def reassess_penalties(self, students: Iterable[str]) -> None:
        """Marks, due dates and extensions can change without the work changing."""
        with self.engine.begin() as db:
            for student in self.submitted.intersection(students):
                self._penalise(db, student)

    def _penalise(self, db: Connection, student: str) -> None:
        entry = db.execute(
            select(SUBMISSIONS).filter_by(assignment_id=self.id, student_id=student)
        ).one()
        late = 0.0
        if self.due and entry.timestamp:
            late = (entry.timestamp - self.due - (entry.extension or timedelta())).total_seconds()
        for notebook, cells, _ in self.notebooks.values():
            where = {"notebook_id": notebook, "assignment_id": entry.id}
            own, penalty = db.execute(select(NOTEBOOKS).filter_by(**where)).one(), None
            if late > 0:
                score = sum(_score(grade) for grade in _grades(db, own.id, cells))
                penalty = self.plugin.late_submission_penalty(student, score, late)
                penalty = penalty and min(max(penalty, 0), score)
            if penalty != own.late_submission_penalty:
                db.execute(
                    update(NOTEBOOKS).filter_by(**where).values(late_submission_penalty=penalty)
                )


def _find_or_add(db: Connection, table: Any, **values: Any) -> tuple[str, bool]:
    if found := db.scalar(select(table.c.id).filter_by(**values)):
        return found, False
    return db.execute(insert(table), values).inserted_primary_key[0], True  # type: ignore[index]


def _grades(db: Connection, notebook: str, cells: dict[str, str]) -> Iterable[Row]:
    # Naming the cells lets the database use its index.
    return db.execute(
        select(GRADES).filter_by(notebook_id=notebook).where(GRADES.c.cell_id.in_(cells))
    )


def _score(grade: Row) -> float:
    points = grade.auto_score if grade.manual_score is None else grade.manual_score
    return (points or 0) + (grade.extra_credit or 0)


def _set_scores(
    db: Connection, notebook: str, cells: dict[str, str], marks: Marks, unchanged: bool
) -> None:
    changes = {}
    for old in _grades(db, notebook, cells):
        score, is_marked = marks.scores.get(cells[old.cell_id]), old.manual_score is not None
        settled = is_marked and unchanged and score == old.auto_score and not old.needs_manual_grade
        waiting = (score is None or is_marked) and not settled
        changes[old.cell_id] = {"auto_score": score, "needs_manual_grade": waiting}
    _update_cells(db, GRADES, notebook, changes)


def _update_cells(db: Connection, table: Any, notebook: str, changes: dict[str, Any]) -> None:
    if changes:
        statement = update(table).filter_by(notebook_id=notebook, cell_id=bindparam("cell"))
        db.execute(statement, [{"cell": cell} | values for cell, values in changes.items()])
