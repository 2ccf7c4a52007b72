"""`nbgrader export`: nbgrader's columns, and a status that tells no grade from a zero."""

from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.plugins import ExportPlugin

from layerwise_grader.errors import UserError
from layerwise_grader.lms.sheet import as_text, write
from layerwise_grader.standing import Standing, Status, find_lesson, standings

COLUMNS = (
    *("assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"),
    *("raw_score", "late_submission_penalty", "score", "max_score", "status", "note"),
)


class CsvExport(ExportPlugin):
    def export(self, gradebook: Gradebook) -> None:
        path = Path(self.to or "grades.csv")
        try:
            rows = self._rows(gradebook)
            write(path, [COLUMNS, *rows])
        except (UserError, OSError) as error:
            self.parent.fail(str(error))
        self.log.info("Wrote %d rows to %s", len(rows), path)

    def _rows(self, gradebook: Gradebook) -> list[list[object]]:
        lessons = [find_lesson(gradebook, str(name)) for name in self.assignment]
        students = set(map(str, self.student))
        rows, found = [], set()
        for lesson in lessons or gradebook.assignments:
            for s in standings(self.parent.coursedir, gradebook, lesson.name):
                if students and s.id not in students:
                    continue
                found.add(s.id)
                # Points so far show as raw_score, but only a finished grade is a score.
                penalty = None if s.raw_score is None else s.penalty
                score = s.score if s.status is Status.GRADED else None
                row = [lesson.name, lesson.duedate, s.timestamp, s.id, s.last_name, s.first_name]
                row += [s.email, s.raw_score, penalty, score, s.maximum, s.status, _note(s)]
                rows.append([_cell(value) for value in row])
        if unknown := students - found:
            raise UserError(f"There is no student {', '.join(map(repr, sorted(unknown)))}.")
        return rows


def _cell(value: object) -> object:
    if isinstance(value, float):
        return round(value, 6)
    return as_text(value) if isinstance(value, str) else value


def _note(standing: Standing) -> str:
    notes = [standing.cause] if standing.cause else []
    if standing.seconds_late:
        notes.append(f"{standing.seconds_late / 3600:.2f} hours late")
    elif standing.flagged_late:
        notes.append("late, says the LMS")
    elif standing.lateness_unknown:
        notes.append("lateness unknown")
    return "; ".join(notes)
