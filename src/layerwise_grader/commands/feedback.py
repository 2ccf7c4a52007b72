"""`nbgrader generate_feedback`, under nbgrader's own flags and settings."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

from nbgrader import api, converters

from layerwise_grader import publish
from layerwise_grader.assignment import Assignment, course_folder
from layerwise_grader.course import open_gradebook
from layerwise_grader.errors import UserError, told_plainly
from layerwise_grader.pages.marksheet import Marksheet, marksheets
from layerwise_grader.pages.outline import Outline
from layerwise_grader.pages.page import Page
from layerwise_grader.selection import chosen_lessons, chosen_notebooks, chosen_students
from layerwise_grader.standing import SECRET, Status, standings

_FOR_RELEASE = "timestamp.txt", SECRET


class GenerateFeedback(converters.GenerateFeedback):
    def start(self) -> None:
        course = self.coursedir
        if self.preprocessors != converters.GenerateFeedback.preprocessors.default():
            self.log.warning("`GenerateFeedback.preprocessors` has no effect on this course.")
        with told_plainly(self.log), open_gradebook(course) as gradebook:
            lessons = chosen_lessons(course, gradebook, course.autograded_directory)
            if troubles := sum(self._write_lesson(gradebook, lesson) for lesson in lessons):
                raise UserError(f"Students left without up-to-date feedback: {troubles}.")

    def _write_lesson(self, gradebook: api.Gradebook, record: api.Assignment) -> int:
        """Returns how many students' pages could not be written."""
        course, lesson = self.coursedir, record.name
        notebooks = chosen_notebooks(course, Assignment.load(course, record))
        names = [released.name for released in notebooks]
        release = course_folder(course, course.release_directory, lesson)
        outlines = [Outline(released, release) for released in notebooks]
        folders = chosen_students(course, course.autograded_directory, lesson)
        students = [s for s in standings(course, gradebook, lesson) if s.id in folders]
        sheets = marksheets(gradebook, record)
        gradebook.db.commit()  # let go of the database

        written, unchanged, troubles = 0, 0, 0
        for student in students:
            destination = Path(self._format_dest(lesson, student.id))
            own = [sheets.get((student.id, name), Marksheet()) for name in names]
            pages = [
                Page(lesson, outline, student, sheet, folders[student.id])
                for outline, sheet in zip(outlines, own, strict=True)
            ]
            try:
                if student.status == Status.UNGRADED:
                    raise UserError(f"their latest work needs `nbgrader autograde {lesson}`")
                if student.status == Status.MISSING:  # the hand-in was withdrawn
                    _withdraw(destination, names)
                elif self._write(pages, destination):
                    written += 1
                else:
                    unchanged += 1
            except Exception as error:  # one student's trouble must not stop the others
                self.log.debug("While writing to %s", destination, exc_info=True)
                cause = error if isinstance(error, UserError) else repr(error)
                self.log.error("No feedback on %s for %r: %.300s", lesson, student.id, cause)
                _withdraw(destination, names)
                troubles += 1
        self.log.info("%s: feedback written for %d, unchanged for %d", lesson, written, unchanged)
        if waiting := sum(student.status == Status.UNMARKED for student in students):
            self.log.info("  with answers shown as not yet marked: %d", waiting)
        return troubles

    def _write(self, pages: list[Page], destination: Path) -> bool:
        """Returns whether there was anything new to write."""
        graded = pages[0].folder
        files = _files(pages)
        if not self.force and all(_is_current(destination / n, c) for n, c in files.items()):
            return False
        self.notebooks = [str(graded / f"{page.outline.name}.ipynb") for page in pages]
        if self.pre_convert_hook:
            self.run_pre_convert_hook()
            files = _files(pages)

        afresh = self.force and self.coursedir.notebook_id == "*"
        draft = publish.draft_of(destination, keep_contents=not afresh)
        try:
            for name in _FOR_RELEASE:
                (draft / name).unlink(missing_ok=True)
            for name, content in files.items():
                (draft / name).write_bytes(content)
            publish.set_permissions(draft, self.permissions, self.coursedir)
            publish.publish(draft, destination)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        if self.coursedir.groupshared:
            for folder in destination.parents[:2]:
                with suppress(PermissionError):  # a colleague made it
                    folder.chmod(folder.stat().st_mode | 0o2770)
        self.run_post_convert_hook()
        return True


def _files(pages: list[Page]) -> dict[str, bytes]:
    """Each page ends in a stamp, by which it is known even after a hook or a person edits it."""
    paths = [pages[0].folder / name for name in _FOR_RELEASE]
    files = {p.name: p.read_bytes() for p in paths if p.is_file() and not p.is_symlink()}
    for page in pages:
        html = page.render().encode(errors="replace")
        stamp = f"\n<!-- {hashlib.sha256(html).hexdigest()} -->\n"
        files[f"{page.outline.name}.html"] = html + stamp.encode()
    return files


def _is_current(path: Path, content: bytes) -> bool:
    if not path.is_file():
        return False
    if path.suffix == ".html":
        return content.rsplit(b"\n", 2)[1] in path.read_bytes()
    return content == path.read_bytes()


def _withdraw(destination: Path, notebooks: list[str]) -> None:
    """An old page must not be released as if it held today's marks."""
    for name in notebooks:
        with suppress(OSError):
            (destination / f"{name}.html").unlink()
