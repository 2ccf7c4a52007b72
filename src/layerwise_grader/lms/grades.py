"""Filling a lesson's scores into Canvas's gradebook file or Moodle's grading worksheet."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from nbgrader.api import Gradebook
from nbgrader.coursedir import CourseDirectory

from layerwise_grader.errors import UserError
from layerwise_grader.lms import moodle
from layerwise_grader.lms.origins import load_origins
from layerwise_grader.lms.people import (
    FIRST_NAME,
    FULL_NAME,
    LAST_NAME,
    People,
    is_canvas,
    is_points_row,
    name_in,
    name_words,
    student_rows,
)
from layerwise_grader.lms.sheet import Row, Sheet, as_text, key, write
from layerwise_grader.standing import Status, standings


@dataclass
class Slot:
    """Where one student's score goes."""

    row: Row
    student: str | None
    out_of: float
    locked: bool
    capped: bool = False  # Moodle ignores a grade above the maximum


def fill_in(
    coursedir: CourseDirectory,
    gradebook: Gradebook,
    lesson: str,
    path: Path,
    output: Path,
    title: str | None = None,
) -> str:
    """Write `output`: the file with every finished grade filled in. Returns a summary."""
    records = {record.id: record for record in standings(coursedir, gradebook, lesson)}
    collected = {(o.lms, o.id): id for id, o in load_origins(coursedir, lesson).items()}
    sheet = Sheet(path, ["SIS Login ID", "SIS User ID", "Identifier"])
    if is_canvas(sheet):
        column = _canvas_column(sheet, lesson, title)
        slots, maximum = _canvas_slots(sheet, column, People(gradebook), collected)
        delimiter = ";" if sheet.delimiter == ";" else ","
    elif (grade := sheet.column("Grade")) is not None and sheet.has("Maximum grade"):
        slots, maximum = _moodle_slots(sheet, People(gradebook), collected)
        column, delimiter = grade, ","
    else:
        raise UserError(
            f"{path} is neither Canvas's gradebook nor a Moodle worksheet that is marked in points."
        )

    filled, passed_over = 0, defaultdict(list)
    claims = Counter(slot.student for slot in slots)
    for slot in slots:
        record = records.get(slot.student or "")
        if record is None:
            why = "not on the roster"
        elif claims[slot.student] > 1:
            raise slot.row.error(f"another row is the student {slot.student!r} too.")
        elif slot.locked:
            why = "excused or locked in the LMS"
        elif record.status is not Status.GRADED or record.score is None:
            why = record.status
        else:
            scale = slot.out_of / record.maximum if slot.out_of and record.maximum else 1
            score = min(record.score * scale, slot.out_of) if slot.capped else record.score * scale
            slot.row.cells[column] = f"{score:.2f}".replace(".", _decimal_mark(maximum))
            filled += 1
            continue
        passed_over[why].append(" ".join(name_in(slot.row)).strip() or f"row {slot.row.number}")
    rowless = [r.id for r in records.values() if r.score is not None and r.id not in claims]
    if rowless and len(passed_over["not on the roster"]) == len(slots):
        raise UserError(f"{path} lists none of this course's students.")

    _keep_names_as_text(sheet)
    write(output, [sheet.header, *(row.cells for row in sheet.rows)], delimiter)
    lines = [f"Wrote {output}: {filled} scores in {sheet.header[column]!r}, out of {maximum}."]
    lines += [f"Left as it was, {why}: {'; '.join(who)}" for why, who in passed_over.items() if who]
    if rowless:
        lines.append(f"Scored, but not in this file: {', '.join(rowless)}")
    return "\n".join(lines)


def _canvas_column(sheet: Sheet, lesson: str, title: str | None) -> int:
    """The assignment with this title, or else the one that is named after the lesson."""

    def words(text: str) -> set[str]:
        return {word.lstrip("0") for word in re.findall(r"[^\W\d_]+|\d+", text.casefold())}

    def fits(heading: str, name: str) -> bool:
        if title:
            return key(title) in (key(heading), key(name))
        return words(lesson) <= words(name) or key(name) == key(lesson).lstrip("0123456789")

    headings = (re.fullmatch(r"(.*)\(\d+\)\s*", heading, re.DOTALL) for heading in sheet.header)
    assignments = {column: match for column, match in enumerate(headings) if match}
    fitting = [column for column, match in assignments.items() if fits(match[0], match[1])]
    if len(fitting) != 1:
        choices = ", ".join(repr(match[0]) for match in assignments.values()) or "it has none"
        raise UserError(f"Choose {lesson}'s assignment in {sheet.path} with --column: {choices}.")
    return fitting[0]


def _canvas_slots(
    sheet: Sheet, column: int, people: People, collected: dict[tuple[str, str], str]
) -> tuple[list[Slot], str]:
    points = next(filter(is_points_row, sheet.rows), None)
    if points is None:
        raise UserError(f"{sheet.path} has lost its 'Points Possible' row. Export it again.")
    maximum = points.cells[column].strip()
    slots = [
        Slot(
            row,
            collected.get(("Canvas", row.get("ID"))) or people.in_canvas_row(row),
            _number(points, maximum),
            locked=row.cells[column].strip().upper() in ("EX", "N/A"),
        )
        for row in student_rows(sheet)
    ]
    return slots, maximum


def _moodle_slots(
    sheet: Sheet, people: People, collected: dict[tuple[str, str], str]
) -> tuple[list[Slot], str]:
    rows = moodle.participants(sheet)
    numbers = {number for lms, number in collected if lms == "Moodle"}
    if not rows or (numbers and not numbers & rows.keys()):
        raise UserError(f"{sheet.path} is not the worksheet of the assignment that was collected.")
    bearers = Counter(name_words(row.get("Full name")) for row in rows.values())
    slots = []
    for number, row in rows.items():
        student = (
            collected.get(("Moodle", number))
            or people.in_moodle_row(row)
            or people.moodle_participant(number, row.get("Full name"), bearers)
        )
        locked = row.get("Grade can be changed").casefold() == "no"
        slots.append(Slot(row, student, _number(row, row.get("Maximum grade")), locked, True))
    return slots, sheet.rows[0].get("Maximum grade")


def _decimal_mark(maximum: str) -> str:
    """The LMS reads numbers as it writes them, in its user's language."""
    return "," if re.search(r",\d*$", maximum) else "."


def _number(row: Row, text: str) -> float:
    # Three digits after the mark are refused: 1,000 could be a thousand or one.
    if not re.fullmatch(r"\d+([.,](\d{1,2}|\d{4,}))?", text):
        raise row.error(f"{text!r} is not a clear maximum. Write it like 100.00.")
    return float(text.replace(",", "."))


def _keep_names_as_text(sheet: Sheet) -> None:
    """The LMS matches rows by id, so marking these cells changes nothing that it reads."""
    columns = {sheet.column(h) for h in (*FULL_NAME, *FIRST_NAME, *LAST_NAME, "Online text")}
    for row in sheet.rows:
        for column in columns:
            if column is not None and not re.fullmatch(r'="[^"]*"', row.cells[column]):
                row.cells[column] = as_text(row.cells[column])
