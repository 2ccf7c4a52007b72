"""Where each student stands in a lesson: the one account behind summary, report and export."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path

from nbgrader.api import (
    Assignment,
    Grade,
    Gradebook,
    Student,
    SubmittedAssignment,
    SubmittedNotebook,
)
from nbgrader.coursedir import CourseDirectory
from sqlalchemy import Row, func, select

from layerwise_grader.errors import UserError
from layerwise_grader.grading.record import Register
from layerwise_grader.lms.penalty import LatePenalty
from layerwise_grader.receipt import Receipt

LATE_FLAG = "late.txt"  # in a hand-in that the LMS called late without saying by how much
SECRET = "submission_secret.txt"  # which `nbgrader submit` makes anew for each hand-in


class Status(StrEnum):
    GRADED = "graded"
    UNMARKED = "waiting for manual marks"
    UNREADABLE = "unreadable"
    UNGRADED = "not yet autograded"
    MISSING = "missing"


@dataclass
class Standing:
    id: str
    maximum: float
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    status: Status = Status.MISSING
    cause: str = ""  # why it is unreadable
    repairs: list[str] = field(default_factory=list)
    raw_score: float | None = None  # None unless graded or waiting for manual marks
    penalty: float = 0.0
    timestamp: datetime | None = None  # in UTC
    seconds_late: float = 0.0
    lateness_unknown: bool = False  # its timestamp is unreadable, or it is flagged and has none
    flagged_late: bool = False  # by the LMS

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip() or self.id

    @property
    def score(self) -> float | None:
        """After any late penalty."""
        return None if self.raw_score is None else max(0.0, self.raw_score - self.penalty)


def standings(coursedir: CourseDirectory, gradebook: Gradebook, lesson: str) -> list[Standing]:
    """One record for each student of the roster or of submitted/, in order of id."""
    assignment = find_lesson(gradebook, lesson)
    config = (coursedir.parent or coursedir).config  # an application's is the more complete
    if assignment.duedate and LatePenalty(config=config).is_on:
        register = Register(gradebook, assignment, config)
        if type(register.plugin) is LatePenalty:  # it is a share of marks that may be new
            register.reassess_penalties(register.submitted)
    roster = {student.id: student for student in gradebook.db.scalars(select(Student))}
    handed_in = folders(coursedir, coursedir.submitted_directory, lesson)
    autograded = folders(coursedir, coursedir.autograded_directory, lesson)
    totals = _totals(gradebook, assignment)

    records = []
    for id in sorted(roster.keys() | handed_in.keys()):
        record = Standing(id, assignment.max_score)
        records.append(record)
        if student := roster.get(id):
            record.first_name, record.last_name = student.first_name or "", student.last_name or ""
            record.email = student.email or ""
        receipt = Receipt.load(autograded[id]) if id in autograded else None
        if receipt and _is_outdated(receipt, autograded[id], handed_in.get(id)):
            record.status = Status.UNGRADED if id in handed_in else Status.MISSING
        elif receipt and receipt.problem:
            record.status, record.cause = Status.UNREADABLE, receipt.problem
        elif id in totals:
            _enter(record, totals[id], assignment.duedate)
        elif id in handed_in:
            record.status = Status.UNGRADED
        if receipt:
            record.repairs, record.lateness_unknown = receipt.repairs, receipt.timestamp_unreadable
        if id in handed_in and (handed_in[id] / LATE_FLAG).exists():
            record.flagged_late = True
            record.lateness_unknown |= not (handed_in[id] / "timestamp.txt").exists()
    return records


def find_lesson(gradebook: Gradebook, lesson: str) -> Assignment:
    known = {assignment.name: assignment for assignment in gradebook.assignments}
    if lesson not in known:
        raise UserError(
            f"The gradebook has no lesson {lesson!r}. It has: {', '.join(sorted(known)) or 'none'}."
            " `nbgrader generate_assignment LESSON` adds one."
        )
    return known[lesson]


def folders(coursedir: CourseDirectory, step: str, lesson: str) -> dict[str, Path]:
    """Each student's folder for a lesson under `step`, such as submitted/, by student id."""
    before, _, after = coursedir.format_path(step, "\0", lesson).partition("\0")
    ids = [path.name for path in Path(before).iterdir()] if Path(before).is_dir() else []
    paths = {id: Path(before + id + after) for id in ids if not id.startswith(".")}
    return {id: path for id, path in paths.items() if path.is_dir()}


def secret_in(folder: Path) -> str:
    path = folder / SECRET
    return path.read_text(errors="replace") if path.is_file() and not path.is_symlink() else ""


def _is_outdated(receipt: Receipt, autograded: Path, handed_in: Path | None) -> bool:
    """Newer work voids the digest if it comes from an LMS, and else brings a new secret."""
    if not receipt.digest:
        return True
    graded = secret_in(autograded)
    return bool(graded and handed_in and secret_in(handed_in) not in ("", graded))


def _totals(gradebook: Gradebook, assignment: Assignment) -> dict[str, Row]:
    """Each submission's sums, in one pass: nbgrader's own properties scan all grades for each."""
    notebooks = (
        select(
            SubmittedNotebook.assignment_id.label("submission"),
            func.coalesce(SubmittedNotebook.late_submission_penalty, 0.0).label("penalty"),
            func.sum(Grade.score).label("score"),
            func.count().filter(Grade.needs_manual_grade).label("unmarked"),
        )
        .outerjoin(Grade, Grade.notebook_id == SubmittedNotebook.id)
        .group_by(SubmittedNotebook.id)
        .subquery()
    )
    submissions = (
        select(
            SubmittedAssignment.student_id,
            SubmittedAssignment.timestamp,
            SubmittedAssignment.extension,
            func.sum(notebooks.c.score).label("score"),
            func.sum(notebooks.c.penalty).label("penalty"),
            func.sum(notebooks.c.unmarked).label("unmarked"),
        )
        .join(notebooks, notebooks.c.submission == SubmittedAssignment.id)
        .where(SubmittedAssignment.assignment_id == assignment.id)
        .group_by(SubmittedAssignment.id)
    )
    return {row.student_id: row for row in gradebook.db.execute(submissions)}


def _enter(record: Standing, total: Row, due: datetime | None) -> None:
    record.status = Status.UNMARKED if total.unmarked else Status.GRADED
    record.raw_score, record.penalty, record.timestamp = total.score, total.penalty, total.timestamp
    if due and total.timestamp:
        late = total.timestamp - due - (total.extension or timedelta())
        record.seconds_late = max(0.0, late.total_seconds())
