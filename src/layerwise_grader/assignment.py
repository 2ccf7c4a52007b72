"""An assignment as it was released, with the tests that the gradebook holds for it."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import nbformat
from nbformat import NotebookNode
from nbgrader import api, utils
from nbgrader.coursedir import CourseDirectory

from layerwise_grader import names
from layerwise_grader.errors import UserError


def grade_id(cell: NotebookNode) -> str:
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")


def is_test(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and utils.is_grade(cell) and not utils.is_solution(cell)


def has_tag(cell: NotebookNode, *tags: str) -> bool:
    return not set(tags).isdisjoint(cell.metadata.get("tags", []))


def load_notebook(path: Path) -> NotebookNode:
    """One of the course's own notebooks, which nbgrader has validated already."""
    return nbformat.v4.to_notebook_json(json.loads(path.read_bytes()))


def course_folder(coursedir: CourseDirectory, step: str, lesson: str) -> Path:
    """A lesson's folder under source/ or release/."""
    return Path(coursedir.format_path(step, ".", lesson))


@dataclass
class Released:
    """One notebook of an assignment."""

    lesson: str
    name: str
    notebook: NotebookNode  # as students received it, but for the gradebook's checksums and points
    full: dict[str, str] = field(default_factory=dict)  # locked cells, with their hidden parts
    asked: dict[str, frozenset[str]] = field(default_factory=dict)  # what each answer must define

    @classmethod
    def read(cls, lesson: str, path: Path) -> Self:
        return cls(lesson, path.stem, load_notebook(path))

    @property
    def isolated(self) -> bool:
        return bool(self.notebook.metadata.get("layerwise", {}).get("isolated_tests"))

    @property
    def code(self) -> str:
        cells = [cell for cell in self.notebook.cells if not has_tag(cell, "live-figure", "demo")]
        return "\n".join(
            self.full.get(grade_id(c), c.source) for c in cells if c.cell_type == "code"
        )

    @cached_property
    def marks(self) -> set[str]:
        """The texts and ids by which a copy of this notebook is known."""
        return {
            m for cell in self.notebook.cells for m in (cell.source.strip(), grade_id(cell)) if m
        }

    def add_tests(self, record: api.Notebook, source: Path) -> None:
        """Take the tests from the gradebook. Of the solutions, take only the names they define."""
        saved = {cell.name: cell for cell in record.source_cells}
        points = {cell.name: cell.max_score for cell in record.grade_cells + record.task_cells}
        kinds = (utils.is_locked, utils.is_solution, utils.is_task)
        cells = {grade_id(c): c for c in self.notebook.cells if any(kind(c) for kind in kinds)}
        if cells.keys() != saved.keys():
            raise _out_of_step(self.lesson)
        for name, cell in cells.items():
            cell.metadata.nbgrader.checksum = saved[name].checksum
            if name in points:
                cell.metadata.nbgrader.points = points[name]
            if saved[name].locked:
                self.full[name] = saved[name].source
                if self.isolated and not _is_part_of(cell.source, self.full[name]):  # both will run
                    raise _out_of_step(self.lesson)

        tests = "\n".join(self.full[name] for name, cell in cells.items() if is_test(cell))
        tested = set(re.findall(r"\w+", tests))
        solved = load_notebook(source).cells if source.is_file() else []
        solutions = {grade_id(cell): cell.source for cell in solved}
        for name, cell in cells.items():
            if utils.is_solution(cell) and cell.cell_type == "code":
                defined = names.defined(solutions.get(name, "")) | names.defined(cell.source)
                self.asked[name] = defined & tested


@dataclass
class Assignment:
    name: str
    notebooks: list[Released]
    files: dict[Path, Path]  # the instructor's own, from their place in a hand-in to the original
    others: list[Released]  # the other lessons' notebooks, to tell when one is handed in by mistake

    @classmethod
    def load(cls, coursedir: CourseDirectory, record: api.Assignment) -> Self:
        source = course_folder(coursedir, coursedir.source_directory, record.name)
        release = course_folder(coursedir, coursedir.release_directory, record.name)
        notebooks = []
        for saved in sorted(record.notebooks, key=lambda notebook: notebook.name):
            if not (path := release / f"{saved.name}.ipynb").is_file():
                raise _out_of_step(record.name)
            notebooks.append(Released.read(record.name, path))
            notebooks[-1].add_tests(saved, source / path.name)
        if not notebooks:
            raise _out_of_step(record.name)

        found = map(Path, utils.find_all_files(str(source), [*coursedir.ignore, "*.ipynb"]))
        paths = [path for path in release.parent.glob("*/*.ipynb") if path.parent != release]
        others = [Released.read(path.parent.name, path) for path in paths]
        return cls(
            record.name, notebooks, {p.relative_to(source): p for p in sorted(found)}, others
        )


def _is_part_of(visible: str, full: str) -> bool:
    lines = iter(full.split("\n"))
    return all(line in lines for line in visible.split("\n") if line)


def _out_of_step(lesson: str) -> UserError:
    return UserError(
        f"The gradebook does not match the released {lesson}. "
        f"Run: nbgrader generate_assignment {lesson} --force"
    )
