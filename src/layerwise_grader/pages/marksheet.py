"""A lesson's marks and comments, cell by cell, read in three queries for the whole class."""

from collections import defaultdict
from dataclasses import dataclass, field

from nbgrader import api
from sqlalchemy import select


@dataclass(frozen=True, slots=True)
class Mark:
    score: float = 0  # with any extra credit
    waiting: bool = False  # for a person, who has yet to give or confirm it
    by_hand: bool = False
    extra_credit: float | None = None


@dataclass
class Marksheet:
    """One student's notebook. Cells go by their nbgrader ids."""

    penalty: float = 0
    marks: dict[str, Mark] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    unanswered: set[str] = field(default_factory=set)


def marksheets(
    gradebook: api.Gradebook, assignment: api.Assignment
) -> dict[tuple[str, str], Marksheet]:
    """By student and notebook."""
    work, grade, comment = api.SubmittedNotebook, api.Grade, api.Comment
    notebooks = (
        select(api.SubmittedAssignment.student_id, api.Notebook.name)
        .select_from(work)
        .join(api.SubmittedAssignment, api.SubmittedAssignment.id == work.assignment_id)
        .join(api.Notebook, api.Notebook.id == work.notebook_id)
        .where(api.Notebook.assignment_id == assignment.id)
    )
    grades, comments = (
        notebooks.join(kind, kind.notebook_id == work.id)
        .join(api.BaseCell, api.BaseCell.id == kind.cell_id)
        .add_columns(api.BaseCell.name)
        for kind in (grade, comment)
    )
    rows, sheets = gradebook.db.execute, defaultdict[tuple[str, str], Marksheet](Marksheet)
    for student, name, penalty in rows(notebooks.add_columns(work.late_submission_penalty)):
        sheets[student, name].penalty = penalty or 0
    by_hand = grade.manual_score.is_not(None)
    for student, name, cell, *mark in rows(
        grades.add_columns(grade.score, grade.needs_manual_grade, by_hand, grade.extra_credit)
    ):
        sheets[student, name].marks[cell] = Mark(*mark)
    for student, name, cell, written, automatic in rows(
        comments.add_columns(comment.manual_comment, comment.auto_comment)
    ):
        if written and written.strip():
            sheets[student, name].comments[cell] = written
        if automatic:  # nbgrader has only one: "No response."
            sheets[student, name].unanswered.add(cell)
    return dict(sheets)
