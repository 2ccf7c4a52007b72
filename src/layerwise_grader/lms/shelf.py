"""Filing uploads in submitted/, so that the newest is graded and none is lost."""

import shutil
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from nbgrader.coursedir import CourseDirectory

from layerwise_grader.lms.download import Upload
from layerwise_grader.lms.origins import Origin, load_origins
from layerwise_grader.receipt import Receipt
from layerwise_grader.standing import LATE_FLAG

SUPERSEDED = "superseded"  # beside submitted/


class Shelf:
    """One lesson's hand-ins on disk. Work is only ever moved aside, never deleted."""

    def __init__(
        self, coursedir: CourseDirectory, lesson: str, archive: ZipFile, force: bool
    ) -> None:
        self.coursedir, self.lesson, self.archive, self.force = coursedir, lesson, archive, force
        self.origins = load_origins(coursedir, lesson)
        self.vacated: list[str] = []  # LMS ids that stood in for a student, and now hold no work
        self._filed_under = {(o.lms, o.id): student for student, o in self.origins.items()}

    def place(self, student: str, upload: Upload, time: datetime | None) -> str:
        """File the upload, and say whether it was new, resubmitted, unchanged or older."""
        folder = self._folder(self.coursedir.submitted_directory, student)
        self._follow_roster(student, upload)
        digest = upload.digest(self.archive)
        known = self.origins.get(student) if folder.exists() else None
        if known and (known.lms, known.id) != (upload.lms, upload.id):
            known = None
        seen = known.digests if known else []

        if known and digest == seen[-1]:  # and any repair that the instructor made stays
            if upload.version >= known.version:
                known.version, known.prefix = upload.version, upload.prefix
                self._date(student, folder, upload.late, time)
            return "unchanged"
        # Between equal versions, the upload that was seen before is the older.
        newer = not known or (upload.version, digest not in seen) > (known.version, False)
        if not newer and not self.force:
            if digest not in seen:
                self._unpack(student, upload, time, self._aside(student))
                seen.insert(0, digest)
            return "older"
        outcome = "resubmitted" if folder.exists() else "new"
        self._unpack(student, upload, time, folder)
        origin = Origin(upload.lms, upload.id, upload.prefix, upload.version, [*seen, digest])
        self.origins[student] = origin
        return outcome

    def _follow_roster(self, student: str, upload: Upload) -> None:
        """Work that was collected before the roster mapped its id must not be graded twice."""
        before = self._filed_under.get((upload.lms, upload.id), student)
        old = self._folder(self.coursedir.submitted_directory, before)
        new = self._folder(self.coursedir.submitted_directory, student)
        origin = self.origins.get(before)
        if before != student and origin and origin.id == upload.id and old.exists():
            del self.origins[before]
            self._void_grade(before)
            if not new.exists():
                self.origins[student] = origin
            _move(old, self._aside(student) if new.exists() else new)
            if before in (upload.id, upload.long_id) and not any(old.parent.iterdir()):
                old.parent.rmdir()
                self.vacated.append(before)

    def _unpack(self, student: str, upload: Upload, time: datetime | None, folder: Path) -> None:
        """Unpack beside `folder` first, so that it never holds half a hand-in."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            draft = Path(scratch, "draft")
            for name, entry in upload.files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                with self.archive.open(entry) as source, (draft / name).open("xb") as target:
                    shutil.copyfileobj(source, target)
            self._date(student, draft, upload.late, time)
            if folder.exists():
                self._void_grade(student)
                _move(folder, self._aside(student))
            draft.rename(folder)

    def _date(self, student: str, folder: Path, late: bool | None, time: datetime | None) -> None:
        """Record what the LMS says of lateness. No time is made up, so no penalty is either."""
        if late:
            (folder / LATE_FLAG).write_text("The LMS marked this hand-in as late.\n")
        elif late is not None:
            (folder / LATE_FLAG).unlink(missing_ok=True)
        if time:
            stamp, text = folder / "timestamp.txt", f"{time:%Y-%m-%d %H:%M:%S.%f} UTC".encode()
            if not stamp.exists() or stamp.read_bytes() != text:
                stamp.write_bytes(text)
                if folder == self._folder(self.coursedir.submitted_directory, student):
                    self._void_grade(student)

    def _void_grade(self, student: str) -> None:
        """Until it is autograded again, the old score must not pass for that of the new work."""
        if (graded := self._folder(self.coursedir.autograded_directory, student)).is_dir():
            Receipt(digest="").save(graded)

    def _folder(self, step: str, student: str) -> Path:
        return Path(self.coursedir.format_path(step, student, self.lesson))

    def _aside(self, student: str) -> Path:
        numbered = (self._folder(SUPERSEDED, student) / str(n) for n in count(1))
        return next(folder for folder in numbered if not folder.exists())


def _move(folder: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(folder, target)
