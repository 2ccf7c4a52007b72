"""Reading a class list into the gradebook."""

import re
from pathlib import Path

from nbgrader.api import Gradebook, Student

from layerwise_grader.errors import UserError
from layerwise_grader.lms.people import EMAIL, People, is_canvas, name_in, student_rows
from layerwise_grader.lms.sheet import Row, Sheet

# The first of these that is filled in holds the students' ids.
ID = ("ID", "Student ID", "Student number", "Username", "User ID", "Login", "ID number", *EMAIL)
LMS_ID = ("LMS user ID", "LMS ID", "Canvas ID", "Canvas user ID", "Moodle ID")


def load_roster(gradebook: Gradebook, path: Path, id_column: str | None = None) -> str:
    """Add and update students, all or none. Nobody is removed. Returns a summary."""
    people = People(gradebook)
    headings = [id_column] if id_column else ID
    sheet = Sheet(path, headings)
    rows = student_rows(sheet)
    heading = next((h for h in headings if any(row.get(h) for row in rows)), None)
    if heading is None:
        raise UserError(f"{path} lists no student with an id.")

    entries: dict[str, dict[str, str]] = {}
    claims: dict[tuple[str, str], tuple[int, str, dict[str, str]]] = {}
    for row in rows:
        id = _id_in(row, heading)
        first, last = name_in(row)
        lms_id = row.get("ID") if is_canvas(sheet) else row.get(*LMS_ID)
        if is_canvas(sheet) and not id_column:
            id = people.in_canvas_row(row)
        entry = {"first_name": first, "last_name": last, "email": row.get(*EMAIL)}
        entry["lms_user_id"] = lms_id
        # Ids name folders, and macOS and Windows take `Ann` and `ann` for the same one.
        for what, value in [("id", id), ("LMS id", lms_id)]:
            earlier = claims.setdefault((what, value.casefold()), (row.number, id, entry))
            if value and earlier[1:] != (id, entry):
                raise row.error(f"the {what} {value!r} is also in row {earlier[0]}.")
        entries[id] = entry

    for id, entry in entries.items():
        student = people.by_id.get(id) or Student(id=id)
        if (holder := people.by_lms_id.get(entry["lms_user_id"], id)) not in entries:
            people.by_id[holder].lms_user_id = None  # the list gives this LMS id to someone else
        for field, value in entry.items():
            if value:
                setattr(student, field, value)
        gradebook.db.add(student)
    gradebook.db.commit()

    new, absent = entries.keys() - people.by_id.keys(), people.by_id.keys() - entries.keys()
    summary = f"Read {len(entries)} students, {len(new)} of them new, with ids from {heading!r}."
    # A note under the table reads as a student without a name, so these are worth a look.
    nameless = [id for id, entry in entries.items() if not entry["first_name"] + entry["last_name"]]
    if 0 < len(nameless) < len(entries):
        summary += f"\nWithout a name: {', '.join(nameless)}."
    if absent:
        summary += f"\nKept, though not on this list: {', '.join(sorted(absent))}."
    return summary


def _id_in(row: Row, heading: str) -> str:
    id = row.get(heading)
    if not id:
        raise row.error(f"{heading!r} is empty. Fill it in, or choose another column with --id.")
    if re.match(r"totals?\b", id, re.IGNORECASE) and "@" not in id:
        raise row.error(f"{id!r} is not a student. Delete the row.")
    if re.fullmatch(r"\d+([.,]\d+)?E[+-]\d+|\d+([.,]\d+)+", id, re.IGNORECASE):
        raise row.error(f"a spreadsheet has made a number of the id {id!r}. Format it as text.")
    if re.search(r'[/\\:*?"<>|]|^\.|\.$', id) or not id.isprintable() or len(id.encode()) > 128:
        raise row.error(f"the id {id!r} cannot be the name of a folder.")
    return id
