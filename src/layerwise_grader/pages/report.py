"""`layerwise report`: one page on how the class did, for the next lecture."""

import math
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean, median
from urllib.parse import quote

from nbgrader.coursedir import CourseDirectory

from layerwise import diagnose
from layerwise.diagnose import BUILDS_ON
from layerwise_grader.assignment import Assignment, course_folder, grade_id
from layerwise_grader.course import open_gradebook
from layerwise_grader.pages.marksheet import Marksheet, marksheets
from layerwise_grader.pages.outline import Outline, Part
from layerwise_grader.pages.templates import environment
from layerwise_grader.receipt import Receipt
from layerwise_grader.standing import Standing, Status, find_lesson, folders, standings

MAX_BARS = 25
LOW = 0.5  # of the points that have been marked


@dataclass
class Tally:
    """How the class did in one exercise."""

    outline: Outline
    part: Part
    passed: int = 0
    marked: int = 0
    waiting: int = 0
    blank: int = 0
    mistakes: Counter[str] = field(default_factory=Counter)

    def add(self, sheet: Marksheet, causes: dict[str, str]) -> float:
        """Count one student in. Returns how many of their points wait for a marker."""
        if not (mark := sheet.marks.get(self.part.id)):
            return 0
        if mark.waiting:
            self.waiting += 1
            return 0 if mark.by_hand else self.part.points
        self.marked += 1
        cause = causes.get(self.part.id, "")
        cells = {grade_id(self.outline.cells[n]) for n in self.part.cells}
        if mark.score >= self.part.points and (self.part.points or not cause):
            self.passed += 1
        elif cause == diagnose.NOT_WRITTEN or cells & sheet.unanswered:
            self.blank += 1
        elif cause and not cause.startswith(BUILDS_ON):
            self.mistakes[cause] += 1
        return 0


def write_report(coursedir: CourseDirectory, lesson: str) -> Path:
    with open_gradebook(coursedir) as gradebook:
        record = find_lesson(gradebook, lesson)
        notebooks, maximum = Assignment.load(coursedir, record).notebooks, record.max_score
        students, sheets = standings(coursedir, gradebook, lesson), marksheets(gradebook, record)
    release = course_folder(coursedir, coursedir.release_directory, lesson)
    outlines = [Outline(released, release) for released in notebooks]
    tallies = [Tally(outline, part) for outline in outlines for part in outline.exercises]
    graded = folders(coursedir, coursedir.autograded_directory, lesson)

    scores, low = [], []
    for student in students:
        if student.score is None or student.raw_score is None:
            continue
        receipt = Receipt.load(graded[student.id]) if student.id in graded else None
        causes, unmarked = receipt.causes if receipt else {}, 0.0
        for tally in tallies:
            name = tally.outline.name
            unmarked += tally.add(sheets.get((student.id, name), Marksheet()), causes.get(name, {}))
        scores.append(student.score)
        if student.raw_score < LOW * (maximum - unmarked):
            low.append(student)

    path = Path(coursedir.root, "reports", f"{lesson}.html")
    pages = {
        s.id: Path(coursedir.format_path(coursedir.feedback_directory, s.id, lesson))
        / f"{outlines[0].name}.html"
        for s in students
        if s.id in graded and s.status not in (Status.MISSING, Status.UNGRADED)
    }
    mistakes = [(count, cause, t) for t in tallies for cause, count in t.mistakes.items()]
    html = environment.get_template("report.html").render(
        lesson=lesson,
        outlines=outlines,
        students=students,
        maximum=maximum,
        scores=scores,
        averages={"mean": mean(scores), "median": median(scores)} if scores else {},
        bars=_distribution(scores, maximum),
        tallies=tallies,
        mistakes=sorted(mistakes, key=lambda mistake: -mistake[0]),
        attention=_attention(students, low),
        links={id: _link(page, path.parent) for id, page in pages.items()},
        feedback_is_written=all(page.is_file() for page in pages.values()),
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text(html, encoding="utf-8", errors="replace")
    return path


def _distribution(scores: list[float], maximum: float) -> dict[int, int]:
    """How many scores reach each step but not the next. Extra credit counts with the last."""
    step = max(1, math.ceil(maximum / MAX_BARS))
    counts = Counter(int(round(min(score, maximum), 6) // step) * step for score in scores)
    return {start: counts[start] for start in range(0, int(maximum) + 1, step)}


def _attention(students: list[Standing], low: list[Standing]) -> dict[str, list[Standing]]:
    groups = {
        "unreadable": [s for s in students if s.status == Status.UNREADABLE],
        "not yet autograded": [s for s in students if s.status == Status.UNGRADED],
        "under half marks": sorted(low, key=lambda s: s.raw_score or 0),
        "missing": [s for s in students if s.status == Status.MISSING],
        "late": [s for s in students if s.seconds_late or s.flagged_late],
        "lateness unknown": [s for s in students if s.lateness_unknown and not s.flagged_late],
        "repaired": [s for s in students if s.repairs],
    }
    return {reason: group for reason, group in groups.items() if group}


def _link(page: Path, start: Path) -> str:
    return quote(os.fsencode(Path(os.path.relpath(page, start)).as_posix()))
