"""Taking an LMS's bulk download into submitted/."""

import zlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from nbgrader.api import Gradebook, Student
from nbgrader.coursedir import CourseDirectory

from layerwise_grader.errors import UserError
from layerwise_grader.lms import moodle
from layerwise_grader.lms.download import Upload, read_download
from layerwise_grader.lms.origins import Origin, save_origins
from layerwise_grader.lms.people import EMAIL, People, name_words, split_name
from layerwise_grader.lms.sheet import Row
from layerwise_grader.lms.shelf import SUPERSEDED, Shelf
from layerwise_grader.standing import find_lesson

# What zipfile raises for a damaged, encrypted or oddly compressed entry, and a disk for a bad name
UNREADABLE = (BadZipFile, zlib.error, EOFError, RuntimeError, OSError)


@dataclass
class Collected:
    new: list[str] = field(default_factory=list)  # student ids, as are the next five
    resubmitted: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    older: list[str] = field(default_factory=list)
    late: list[str] = field(default_factory=list)
    strangers: list[str] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)  # file and reason
    advice: str = ""

    def __str__(self) -> str:
        lists = {
            f"Resubmitted (the earlier work is in {SUPERSEDED}/)": self.resubmitted,
            f"Older than what was collected before (see {SUPERSEDED}/, or add --force)": self.older,
            "Late, says the LMS": self.late,
            "Not on the roster, so added under the LMS's id": self.strangers,
        }
        lines = [
            f"Collected {len(self.new)} new hand-ins, {len(self.resubmitted)} resubmitted,"
            f" {len(self.unchanged)} unchanged.",
            *(f"{title}: {_some(ids)}" for title, ids in lists.items() if ids),
            *(f"Left out {name!r}: {reason}." for name, reason in self.left_out),
            self.advice,
        ]
        return "\n".join(lines).strip()


def _some(ids: list[str], most: int = 20) -> str:
    return ", ".join(ids[:most]) + (f" and {len(ids) - most} more" if len(ids) > most else "")


def collect(
    coursedir: CourseDirectory,
    gradebook: Gradebook,
    lesson: str,
    download: Path,
    worksheet: Path | None = None,
    timezone: str | None = None,
    force: bool = False,
) -> Collected:
    """With `force`, the download counts as the newest, whatever was collected before."""
    find_lesson(gradebook, lesson)
    rows = moodle.read_worksheet(worksheet) if worksheet else {}
    times = moodle.times(rows, timezone) if timezone else {}
    try:
        archive = ZipFile(download)
    except (BadZipFile, UnicodeError, NotImplementedError) as error:
        raise UserError(f"{download} is not a whole zip file. Download it again.") from error

    with archive:
        uploads, left_out = read_download(archive)
        result = Collected(left_out=left_out)
        if not uploads and not left_out:
            raise UserError(f"{download} is empty.")
        from_moodle = {upload.id for upload in uploads if upload.lms == "Moodle"}
        if worksheet and not from_moodle & rows.keys():
            raise UserError(f"{worksheet} is not the Moodle worksheet of this download.")
        if from_moodle and not times:
            result.advice = "Moodle's zip holds no times. For them, add --worksheet and --timezone."

        shelf, people = Shelf(coursedir, lesson, archive, force), People(gradebook)
        owners = _owners(people, uploads, rows, shelf.origins, force)
        for student, upload in owners.items():
            if student not in people.by_id:
                result.strangers.append(_enrol(gradebook, student, upload, rows.get(upload.id)))
        gradebook.db.commit()
        try:
            for student, upload in owners.items():
                if upload.id in rows:
                    upload.late = moodle.is_late(rows[upload.id])
                try:
                    outcome = shelf.place(student, upload, times.get(upload.id))
                except UNREADABLE as error:
                    reason = f"this hand-in could not be unpacked ({error})"
                    left_out += [(entry.filename, reason) for entry in upload.files.values()]
                    continue
                getattr(result, outcome).append(student)
                if upload.late and outcome != "older":
                    result.late.append(student)
        finally:
            save_origins(coursedir, lesson, shelf.origins)
    for id in shelf.vacated:
        if id in people.by_id and not people.by_id[id].submissions:
            gradebook.remove_student(id)
    return result


def _owners(
    people: People,
    uploads: list[Upload],
    rows: dict[str, Row],
    origins: dict[str, Origin],
    force: bool,
) -> dict[str, Upload]:
    """Each upload under its student's id."""
    names = {u.id: u.name for u in uploads} | {n: row.get("Full name") for n, row in rows.items()}
    bearers = Counter(map(name_words, names.values()))
    collected = {origin.id: id for id, origin in origins.items() if origin.lms == "Moodle"}
    same_assignment = bool(collected.keys() & names.keys())

    def from_moodle(upload: Upload) -> str:
        if upload.id in rows and (id := people.in_moodle_row(rows[upload.id])):
            return id
        # A guess from the name undoes neither a worksheet's word nor another's hand-in.
        before = collected.get(upload.id)
        if before and before not in (upload.id, upload.long_id):
            return before
        guess = people.moodle_participant(upload.id, upload.name, bearers)
        if guess and (guess not in collected.values() or force and not same_assignment):
            return guess
        if guess and not same_assignment:
            raise UserError(
                f"{upload.name}'s work for this lesson came from another Moodle assignment."
                " If this download is the right one, add --force."
            )
        return before or (upload.long_id if upload.id in people.by_id else upload.id)

    owners: dict[str, Upload] = {}
    for upload in uploads:
        canvas = upload.lms == "Canvas"
        id = people.by_lms_id.get(upload.id, upload.id) if canvas else from_moodle(upload)
        owners[upload.long_id if id in owners else id] = upload  # never two in one folder
    return owners


def _enrol(gradebook: Gradebook, id: str, upload: Upload, row: Row | None) -> str:
    first, last = split_name(upload.name)
    email = row.get(*EMAIL) if row else ""
    gradebook.db.add(Student(id=id, first_name=first, last_name=last, email=email))
    return f"{id} ({upload.name})" if upload.name else id
