"""`nbgrader autograde`, under nbgrader's own flags and settings."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from jupyter_client.kernelspec import NoSuchKernel, get_kernel_spec
from nbformat import NotebookNode
from nbgrader import api, converters, preprocessors
from nbgrader.exchange.default import Exchange
from traitlets.utils.importstring import import_item

from layerwise_grader.assignment import Assignment, Released
from layerwise_grader.course import open_gradebook
from layerwise_grader.errors import UserError, told_plainly
from layerwise_grader.grading.batch import Batch
from layerwise_grader.grading.grade import Grader, Stage
from layerwise_grader.grading.record import Register
from layerwise_grader.grading.summary import summarise
from layerwise_grader.running import confine
from layerwise_grader.running.nursery import Nursery
from layerwise_grader.selection import chosen_lessons, chosen_notebooks, chosen_students
from layerwise_grader.settings import Grading
from layerwise_grader.standing import standings

_ACCEPT = (
    "To grade with all of your own rights, put `c.Grading.confine = False` in nbgrader_config.py."
)
_STOCK = [
    *converters.Autograde.sanitize_preprocessors.default(),
    *converters.Autograde.autograde_preprocessors.default(),
]
_REPLACED = tuple(kind for kind in _STOCK if kind is not preprocessors.LimitOutput)


class Autograde(converters.Autograde):
    def start(self) -> None:
        self.settings = Grading(parent=self)
        course = self.coursedir
        with told_plainly(self.log), open_gradebook(course) as gradebook:
            lessons = chosen_lessons(course, gradebook, course.submitted_directory)
            if troubles := sum(self._grade_lesson(gradebook, lesson) for lesson in lessons):
                raise UserError(f"Hand-ins that need your attention: {troubles}.")

    def own_stages(self, lesson: str, student: str) -> list[Stage]:
        """The configured preprocessors whose job is not done here, before and after the run."""
        about = {"assignment": lesson, "student": student, "db_url": self.coursedir.db_url}

        def apply(configured: list[Any], notebook: NotebookNode, name: str) -> None:
            for entry in configured:
                kind = import_item(entry) if isinstance(entry, str) else entry
                if not issubclass(kind, _REPLACED):
                    kind(parent=self)(notebook, {"nbgrader": about | {"notebook": name}})

        return [
            partial(apply, c) for c in (self.sanitize_preprocessors, self.autograde_preprocessors)
        ]

    def _grade_lesson(self, gradebook: api.Gradebook, record: api.Assignment) -> int:
        """Returns how many hand-ins need the instructor."""
        course, assignment = self.coursedir, Assignment.load(self.coursedir, record)
        notebooks = chosen_notebooks(course, assignment)
        if self.settings.execute.enabled:
            if not all(map(_runs_in_this_python, notebooks)):
                return self._leave_to_nbgrader(record.name)
            self._require_confinement()

        register = Register(gradebook, record, self.config)
        own = [Path(name) for name in self.exclude_overwriting.get(record.name, [])]
        folders = chosen_students(course, course.submitted_directory, record.name)
        with closing(Nursery(self.settings, self._secrets(), notebooks)) as nursery:
            batch = Batch(
                self, Grader(assignment, notebooks, self.settings, nursery, own), register
            )
            count = batch.run(folders)

        everyone = course.student_id == "*"
        roster = [
            s for s in standings(course, gradebook, record.name) if everyone or s.id in folders
        ]
        return summarise(self.log, record, roster, count, len(folders) - count, batch.failures)

    def _require_confinement(self) -> None:
        if sys.platform == "win32":
            raise UserError("Autograding needs Linux or macOS. On Windows, use WSL.")
        if self.settings.confine and not confine.is_possible():
            raise UserError(
                "This system cannot confine students' code: that takes Linux 6.2 or later, with "
                f"Landlock on. {_ACCEPT}"
            )

    def _leave_to_nbgrader(self, lesson: str) -> int:
        if self.settings.confine:
            raise UserError(f"{lesson} uses another kernel, which cannot be confined. {_ACCEPT}")
        asked_for, self.coursedir.assignment_id = self.coursedir.assignment_id, lesson
        try:
            converters.Autograde(self.coursedir, parent=self.parent, force=self.force).start()
        finally:
            self.coursedir.assignment_id = asked_for
        return 0

    def _secrets(self) -> list[Path]:
        """What stays closed even if it lies among Python's or the system's files."""
        course, package = self.coursedir, Path(__file__).resolve().parents[1]
        steps = "source", "release", "submitted", "autograded", "feedback"
        exchange = self.config.Exchange.get("root", Exchange.root.default())
        return [
            *(Path(course.root, getattr(course, f"{step}_directory")) for step in steps),
            *map(Path, [course.root, course.db_url.removeprefix("sqlite:///"), exchange]),
            *(Path.home(), package, package.parents[1] / "source", package.parents[1] / ".git"),
        ]


def _runs_in_this_python(released: Released) -> bool:
    kernel = released.notebook.metadata.get("kernelspec", {})
    if released.isolated or kernel.get("name", "python3") == "python3":
        return True
    try:
        program = Path(get_kernel_spec(kernel["name"]).argv[0])
    except NoSuchKernel:
        return kernel.get("language") == "python"
    return program.name.startswith("python") and program.parent in (
        Path(),
        Path(sys.executable).parent,
    )
