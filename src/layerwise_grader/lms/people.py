"""Who is who: from what a sheet or an LMS says of a person to a student of the gradebook."""

import re
import unicodedata
from collections import Counter, defaultdict

from nbgrader.api import Gradebook, Student
from sqlalchemy import select

from layerwise_grader.lms.sheet import Row, Sheet

FIRST_NAME = ("First name", "Given name", "Given names", "Forename", "First")
LAST_NAME = ("Last name", "Surname", "Family name", "Last")
FULL_NAME = ("Full name", "Name", "Student name", "Student")
EMAIL = ("Email", "Email address", "Mail")

Name = frozenset[str]


def name_in(row: Row) -> tuple[str, str]:
    """The first and the last name."""
    first, last, full = row.get(*FIRST_NAME), row.get(*LAST_NAME), row.get(*FULL_NAME)
    if row.sheet.has(*FIRST_NAME) and not row.sheet.has(*LAST_NAME) and first not in full:
        return first, full  # "Name" beside "First name" is the surname
    return (first, last) if last else split_name(full or first)


def split_name(full: str) -> tuple[str, str]:
    if "," in full:
        last, _, first = full.partition(",")
    else:
        first, _, last = full.rpartition(" ") if " " in full else (full, "", "")
    return first.strip(), last.strip()


def name_words(name: str) -> Name:
    """A name without its order, case or accents, and the punctuation that file names lose."""
    plain = re.sub(r"[^\w\s,-]", "", unicodedata.normalize("NFKD", name).casefold())
    return frozenset(re.findall(r"\w+", plain))


def is_canvas(sheet: Sheet) -> bool:
    return sheet.has("ID") and sheet.has("SIS Login ID", "SIS User ID")


def student_rows(sheet: Sheet) -> list[Row]:
    """The rows about students: Canvas adds some about its assignments, and a test student."""
    if not is_canvas(sheet):
        return sheet.rows
    rows = [row for row in sheet.rows if row.get("ID") or any(name_in(row))]
    return [row for row in rows if name_in(row) != ("Test", "Student") and not is_points_row(row)]


def is_points_row(row: Row) -> bool:
    return row.get("Student", "LastName").casefold() == "points possible"


class People:
    """The gradebook's students, indexed by all that an LMS may know them by."""

    def __init__(self, gradebook: Gradebook) -> None:
        self.by_id = {student.id: student for student in gradebook.db.scalars(select(Student))}
        self.by_lms_id = {s.lms_user_id: s.id for s in self.by_id.values() if s.lms_user_id}
        self.by_email = {s.email.casefold(): s.id for s in self.by_id.values() if s.email}
        self.by_name: dict[Name, list[str]] = defaultdict(list)
        for id in self.by_id:
            self.by_name[self.name_of(id)].append(id)

    def name_of(self, id: str) -> Name:
        student = self.by_id[id]
        return name_words(f"{student.first_name or ''} {student.last_name or ''}")

    def in_canvas_row(self, row: Row) -> str:
        """Canvas's user id, unless the roster maps it or knows the student by a login."""
        id = row.get("ID")
        known = [id, row.get("SIS Login ID"), row.get("SIS User ID")]
        return self.by_lms_id.get(id) or next((k for k in known if k in self.by_id), id)

    def in_moodle_row(self, row: Row) -> str | None:
        known = [row.get("Username"), row.get("ID number"), row.get(*EMAIL)]
        by_email = self.by_email.get(row.get(*EMAIL).casefold())
        return by_email or next((k for k in known if k in self.by_id), None)

    def moodle_participant(self, number: str, name: str, bearers: Counter[Name]) -> str | None:
        """Moodle numbers its participants anew in each assignment, so the name must agree.

        `bearers` counts the participants of each name.
        """
        words = name_words(name)
        if (mapped := self.by_lms_id.get(number)) and self._could_be(mapped, words):
            return mapped
        named = self.by_name.get(words, [])
        if words and len(named) == bearers[words] == 1:
            return named[0]
        return number if number in self.by_id and self._could_be(number, words) else None

    def _could_be(self, id: str, words: Name) -> bool:
        """Blind marking calls everyone Participant, and either name may lack a middle name."""
        known = self.name_of(id)
        return words == {"participant"} or known <= words or words <= known
