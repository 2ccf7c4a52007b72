"""Grading one lesson's hand-ins: on every core at once, and recorded one at a time."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm

from layerwise_grader import publish
from layerwise_grader.grading.grade import Grader
from layerwise_grader.grading.record import Marks, Register
from layerwise_grader.reading.read import Folder, Unreadable, list_folder, read_timestamp
from layerwise_grader.receipt import Receipt
from layerwise_grader.running.nursery import NurseryError

if TYPE_CHECKING:
    from layerwise_grader.commands.autograde import Autograde

TIMESTAMP = Path("timestamp.txt")


@dataclass
class HandIn:
    student: str
    graded: Path  # its folder under autograded/
    previous: Receipt
    receipt: Receipt
    folder: Folder | None = None  # None if it could not be listed
    timestamp: datetime | None = None


class Batch:
    def __init__(self, app: "Autograde", grader: Grader, register: Register) -> None:
        self.app, self.grader, self.register = app, grader, register
        self.lesson, self.names = grader.assignment.name, [n.name for n in grader.notebooks]
        self.failures: dict[str, str] = {}  # by student: the grader's own, and so not recorded
        settings = grader.settings
        self.terms = _digest(
            grader.assignment.files,
            version("layerwise"),
            [(released.notebook, released.full) for released in grader.notebooks],
            [settings.execute.enabled, settings.cell_timeout, settings.hand_in_timeout],
            [settings.memory, settings.readable, grader.students_own],
        )

    def run(self, folders: dict[str, Path]) -> int:
        """Returns how many of the hand-ins had to be graded."""
        due = list(self._out_of_date(folders))
        self.register.reassess_penalties(folders.keys() - {hand_in.student for hand_in in due})
        pool = ThreadPoolExecutor(self.grader.settings.workers)
        try:
            jobs = {pool.submit(self._grade, hand_in): hand_in for hand_in in due}
            done = as_completed(jobs)
            for job in tqdm(done, self.lesson, len(due), leave=False, unit="hand-in", disable=None):
                hand_in = jobs.pop(job)
                try:
                    self._record(hand_in, *job.result())
                except NurseryError:
                    raise
                except Exception as error:  # one student's trouble must not stop the others
                    self.app.log.debug("While grading %s", hand_in.student, exc_info=True)
                    self.failures[hand_in.student] = f"{type(error).__name__}: {error}"
                    self._void(hand_in)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return len(due)

    def _out_of_date(self, folders: dict[str, Path]) -> Iterator[HandIn]:
        for student, path in folders.items():
            if student not in self.register.students and not self.app.create_student:
                self.failures[student] = "not in the gradebook, and `create_student` is off"
                continue
            hand_in = self._look_at(student, path)
            recorded = student in self.register.submitted or hand_in.previous.problem
            present = all(
                (hand_in.graded / f"{name}.ipynb").exists() for name in hand_in.previous.causes
            )
            same = hand_in.previous.digest == hand_in.receipt.digest
            if self.app.force or not (same and recorded and present):
                self.app.notebooks = [str(path / f"{name}.ipynb") for name in self.names]
                self.app.run_pre_convert_hook()
                yield self._look_at(student, path) if self.app.pre_convert_hook else hand_in

    def _look_at(self, student: str, path: Path) -> HandIn:
        coursedir = self.app.coursedir
        graded = Path(coursedir.format_path(coursedir.autograded_directory, student, self.lesson))
        hand_in = HandIn(student, graded, Receipt.load(graded) or Receipt(""), Receipt(""))
        submitted = Path(
            coursedir.format_path(coursedir.submitted_directory, "\0", "").split("\0")[0]
        )
        try:
            if not path.resolve().is_relative_to(submitted.resolve() / student):
                raise Unreadable("its folder is a link, and links are not followed")
            folder = list_folder(path, coursedir.ignore)
            if TIMESTAMP in folder.files:
                hand_in.timestamp = read_timestamp(path / TIMESTAMP)
                hand_in.receipt.timestamp_unreadable = not hand_in.timestamp
            files = {name: path / name for name in folder.files}
            hand_in.receipt.digest = _digest(files, self.terms, folder.links)
            hand_in.folder = folder
        except (Unreadable, OSError) as cause:
            hand_in.receipt.problem = str(cause)
            hand_in.receipt.digest = _digest({}, str(cause))
        return hand_in

    def _grade(self, hand_in: HandIn) -> tuple[Path, dict[str, Marks]]:
        receipt, marks = hand_in.receipt, {}
        only_some = len(self.names) < len(self.grader.assignment.notebooks)
        draft = publish.draft_of(hand_in.graded, keep_contents=only_some)
        try:
            if hand_in.folder:
                stages = self.app.own_stages(self.lesson, hand_in.student)
                marks = self.grader.grade(hand_in.folder, receipt, draft, *stages)
        except Unreadable as cause:
            receipt.problem = str(cause)
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)
            raise
        for name in hand_in.previous.work.keys() - self.names:
            receipt.work[name] = hand_in.previous.work[name]
            receipt.causes[name] = hand_in.previous.causes.get(name, {})
        receipt.save(draft)
        publish.set_permissions(draft, self.app.permissions, self.app.coursedir)
        return draft, marks

    def _record(self, hand_in: HandIn, draft: Path, marks: dict[str, Marks]) -> None:
        """Until the last line, the hand-in counts as ungraded, and the next run takes it up."""
        self._void(hand_in)
        unchanged = {
            name for name, _ in hand_in.previous.work.items() & hand_in.receipt.work.items()
        }
        entries = {name: marks.get(name) for name in self.names}
        self.register.enter(hand_in.student, hand_in.timestamp, entries, unchanged)
        publish.publish(draft, hand_in.graded)
        self.app.log.debug("Graded %s: %s %s", hand_in.student, marks, hand_in.receipt)
        self.app.notebooks = [str(hand_in.graded / f"{name}.ipynb") for name in marks]
        self.app.run_post_convert_hook()

    def _void(self, hand_in: HandIn) -> None:
        hand_in.graded.mkdir(parents=True, exist_ok=True)
        replace(hand_in.previous, digest="").save(hand_in.graded)


def _digest(files: dict[Path, Path], *facts: Any) -> str:
    contents = {}
    for name, path in files.items():
        with path.open("rb") as file:
            contents[str(name)] = hashlib.file_digest(file, "sha256").hexdigest()
    return hashlib.sha256(json.dumps([contents, facts], default=str).encode()).hexdigest()
