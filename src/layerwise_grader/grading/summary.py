"""The few lines that `nbgrader autograde` ends with."""

from collections.abc import Iterable
from logging import Logger

from nbgrader.api import Assignment

from layerwise_grader.standing import Standing, Status

MAX_NAMED = 12


def summarise(
    log: Logger,
    lesson: Assignment,
    roster: list[Standing],
    new: int,
    unchanged: int,
    failures: dict[str, str],
) -> int:
    """Returns how many hand-ins need the instructor. Routine marking is not counted."""
    scores = [student.score for student in roster if student.score is not None]
    mean = f", mean {sum(scores) / len(scores):.1f} of {lesson.max_score:g}" if scores else ""
    log.info(
        "%s: %d graded%s (%d read now, %d unchanged)",
        lesson.name,
        len(scores),
        mean,
        new,
        unchanged,
    )

    def name(label: str, students: Iterable[str]) -> None:
        if found := [_printable(student) for student in students]:
            more = f" and {len(found) - MAX_NAMED} more" if len(found) > MAX_NAMED else ""
            log.info("  %s (%d): %s%s", label, len(found), ", ".join(found[:MAX_NAMED]), more)

    name("waiting for manual marks", (s.id for s in roster if s.status == Status.UNMARKED))
    name("missing", (s.id for s in roster if s.status == Status.MISSING))
    name("late", (s.id + _by(s.seconds_late) for s in roster if s.seconds_late or s.flagged_late))
    name("lateness unknown", (s.id for s in roster if s.lateness_unknown))
    repaired = [student for student in roster if student.repairs]
    name("repaired", (student.id for student in repaired))
    for student in repaired[:MAX_NAMED]:
        log.info("    %s", _printable(f"{student.id}: {'; '.join(student.repairs)}"))

    unreadable = {s.id: s.cause for s in roster if s.status == Status.UNREADABLE}
    for label, causes in ("unreadable", unreadable), ("not graded", failures):
        for student_id, cause in causes.items():
            log.warning("  %s: %s", label, _printable(f"{student_id}: {cause}"))
    undated = {s.id for s in roster if s.lateness_unknown and not s.flagged_late and lesson.duedate}
    return len(unreadable.keys() | failures.keys() | undated)


def _by(seconds: float) -> str:
    return (
        f" by {seconds / 3600:.1f} h" if seconds >= 360 else f" by {seconds:.0f} s" * (seconds > 0)
    )


def _printable(text: str) -> str:
    """A file's name could hold a terminal's control codes."""
    return "".join(letter if letter.isprintable() else "?" for letter in text[:600])
