"""`nbgrader generate_assignment`, which changes nothing unless the whole lesson succeeds."""

import copy
import shutil
from logging import INFO, LogRecord
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbgrader import api, converters, preprocessors
from sqlalchemy.orm import scoped_session, sessionmaker

from layerwise_grader import publish
from layerwise_grader.assignment import course_folder
from layerwise_grader.course import open_gradebook
from layerwise_grader.errors import UserError, told_plainly
from layerwise_grader.selection import matching


class SaveCells(preprocessors.SaveCells):
    """Holds a notebook's cells back until `save` is given a gradebook."""

    def preprocess(self, nb: NotebookNode, resources: Any) -> tuple[NotebookNode, Any]:
        self.parent.parent.unsaved.append((self, copy.deepcopy(nb), resources))
        return nb, resources

    def save(self, gradebook: api.Gradebook, nb: NotebookNode, resources: Any) -> None:
        self.gradebook = gradebook
        self.notebook_id = resources["nbgrader"]["notebook"]
        self.assignment_id = resources["nbgrader"]["assignment"]
        for kind in ("grade", "solution", "task", "source"):
            setattr(self, f"new_{kind}_cells", {})
        for index, cell in enumerate(nb.cells):
            self.preprocess_cell(cell, resources, index)
        self._create_notebook(nb)


class GenerateAssignment(converters.GenerateAssignment):
    preprocessors: list[Any]

    def start(self) -> None:
        stock = preprocessors.SaveCells
        self.preprocessors = [SaveCells if kind is stock else kind for kind in self.preprocessors]
        super().start()

    def init_notebooks(self) -> None:
        """nbgrader's own search finds nothing if the course's path holds brackets."""
        course = self.coursedir
        found = [*course_folder(course, course.source_directory, "").glob("*/*.ipynb")]
        lessons = sorted({path.parent.name for path in found if not path.parent.match(".*")})
        self.assignments = {
            lesson: [
                f"{self._format_source(lesson, '.')}/{name}.ipynb"
                for name in matching(
                    [p.stem for p in found if p.parent.name == lesson], course.notebook_id
                )
            ]
            for lesson in matching(lessons, course.assignment_id)
        }
        with told_plainly(self.log):
            if not any(self.assignments.values()):
                raise UserError(f"No notebook matches. The lessons are: {', '.join(lessons)}.")

    def convert_notebooks(self) -> None:
        failed = []
        for lesson, notebooks in self.assignments.items():
            self.notebooks = notebooks
            self.release = Path(super()._format_dest(lesson, "."))
            if not self.force and self._is_generated(lesson):
                self.log.info("%s is generated already. To take in changes, add --force.", lesson)
                continue
            self.draft = publish.draft_of(self.release, self.coursedir.notebook_id != "*")
            self.log.addFilter(_is_not_about_the_draft)
            try:
                self._generate(lesson)
                self.log.info("Generated %s", self.release)
            except Exception as error:
                self.log.debug("While generating %s", lesson, exc_info=True)
                self.log.error("%s is left as it was: %s", lesson, error)
                failed.append(lesson)
            finally:
                self.log.removeFilter(_is_not_about_the_draft)
                shutil.rmtree(self.draft, ignore_errors=True)
        with told_plainly(self.log):
            if failed:
                raise UserError(f"Not generated: {', '.join(failed)}.")

    def _format_dest(self, assignment_id: str, student_id: str, escape: bool = False) -> str:
        return str(self.draft)

    def _is_generated(self, lesson: str) -> bool:
        """A fresh clone has release/, but no gradebook."""
        if not all((self.release / Path(notebook).name).exists() for notebook in self.notebooks):
            return False
        if self.no_database:
            return True
        with open_gradebook(self.coursedir) as gradebook:
            return any(known.name == lesson and known.notebooks for known in gradebook.assignments)

    def _generate(self, lesson: str) -> None:
        self.unsaved: list[tuple[SaveCells, NotebookNode, Any]] = []
        self.run_pre_convert_hook()
        converters.BaseConverter.init_assignment(self, lesson, ".")  # copies the other files
        for notebook in self.notebooks:
            self.convert_single_notebook(notebook)
        publish.set_permissions(self.draft, self.permissions, self.coursedir)
        if not self.no_database:
            with open_gradebook(self.coursedir) as gradebook:
                gradebook.db.remove()
                with gradebook.engine.begin() as connection:  # now nbgrader's commits only flush
                    gradebook.db = scoped_session(sessionmaker(connection))
                    self._save(gradebook, lesson)
        publish.publish(self.draft, self.release)
        self.run_post_convert_hook()

    def _save(self, gradebook: api.Gradebook, lesson: str) -> None:
        find = (
            gradebook.update_or_create_assignment
            if self.create_assignment
            else gradebook.find_assignment
        )
        assignment = find(lesson)
        old = set(matching([n.name for n in assignment.notebooks], self.coursedir.notebook_id))
        new = {Path(notebook).stem for notebook in self.notebooks}
        if old != new and assignment.num_submissions:
            raise UserError("notebooks cannot be added or removed once work has been graded")
        for name in old - new:
            gradebook.remove_notebook(name, lesson)
        for saver, notebook, resources in self.unsaved:
            saver.save(gradebook, notebook, resources)


def _is_not_about_the_draft(record: LogRecord) -> bool:
    return record.levelno != INFO or ".draft" not in record.getMessage()
