"""From a hand-in's files to its graded folder and marks. No database is touched here."""

import hashlib
import importlib.util
import json
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook
from nbgrader import utils

from layerwise_grader.assignment import Assignment, Released, grade_id, is_test
from layerwise_grader.grading.record import Marks
from layerwise_grader.pages import inert
from layerwise_grader.reading.choose import Choice
from layerwise_grader.reading.read import Folder, Unreadable
from layerwise_grader.reading.rebuild import Rebuilt
from layerwise_grader.receipt import Receipt
from layerwise_grader.running.notebook import Run
from layerwise_grader.running.nursery import Nursery
from layerwise_grader.settings import Grading

Stage = Callable[[NotebookNode, str], object]  # changes a notebook, given its name


@dataclass
class Grader:
    assignment: Assignment
    notebooks: list[Released]  # those to grade now
    settings: Grading
    nursery: Nursery
    students_own: list[Path]  # files that the instructor's versions do not replace

    def grade(
        self, folder: Folder, receipt: Receipt, destination: Path, before: Stage, after: Stage
    ) -> dict[str, Marks]:
        """Write the graded folder and fill in the receipt. Unreadable notebooks get no marks."""
        choice, problems, work = Choice(folder, self.assignment), [], []
        for released in self.notebooks:
            try:
                work.append(choice.work_on(released))
            except Unreadable as cause:
                problems.append(str(cause))
        receipt.problem = "; ".join(dict.fromkeys(problems))
        present = [rebuilt for rebuilt in work if rebuilt.cells]
        own = self._own_files(folder, receipt)

        for rebuilt in present:
            before(rebuilt.notebook, rebuilt.released.name)
        if not self.settings.execute.enabled:
            for rebuilt in present:
                _keep_saved_outputs(rebuilt)
        elif present:
            receipt.causes = self._run(present, own)

        _copy(self.assignment.files | {inert.file_name(p): own[p] for p in own}, destination)
        for rebuilt in work:
            name = rebuilt.released.name
            prefix = f"{name}: " if len(self.assignment.notebooks) > 1 else ""
            receipt.repairs += [prefix + repair for repair in rebuilt.repairs]
            receipt.work[name] = hashlib.sha256(repr(rebuilt.work).encode()).hexdigest()
        for rebuilt in present:
            after(rebuilt.notebook, rebuilt.released.name)
            _write(rebuilt, destination)
        return {rebuilt.released.name: _marks(rebuilt) for rebuilt in work}

    def _own_files(self, folder: Folder, receipt: Receipt) -> dict[Path, Path]:
        """The student's other files, less any that would stand in for the course's or Python's."""
        course = self.assignment.files.keys() - self.students_own
        taken = course | {parent for path in course for parent in path.parents}
        files = {}
        for path in sorted(set(folder.files) - set(folder.notebooks) - taken):
            top = Path(path.parts[0])
            module = top.name.partition(".")[0]
            importable = top.suffix in (".py", ".so") or top / "__init__.py" in folder.files
            if importable and path not in self.students_own and _is_module(module, course):
                receipt.repairs.append(f"left out {top}, which would hide the module {module}")
            elif course.isdisjoint(path.parents) and path != Path(Receipt.FILENAME):
                files[path] = folder.root / path
        receipt.repairs = list(dict.fromkeys(receipt.repairs))
        return files

    def _run(self, work: list[Rebuilt], own: dict[Path, Path]) -> dict[str, dict[str, str]]:
        scratch = Path(tempfile.mkdtemp(dir=self.nursery.scratch))
        try:
            _copy(self.assignment.files | own, scratch / "student")
            _copy(self.assignment.files, scratch / "course")
            for rebuilt in work if len(work) > 1 else []:  # one may `%run` another
                cells = [new_code_cell(p.code) for p in rebuilt.cells if p.cell.cell_type == "code"]
                text = json.dumps(new_notebook(cells=cells))
                (scratch / "student" / f"{rebuilt.released.name}.ipynb").write_text(text)
            run = Run(self.nursery, self.settings, scratch, scratch / "student", scratch / "course")
            return {rebuilt.released.name: run.execute(rebuilt) for rebuilt in work}
        finally:
            with suppress(RecursionError):
                shutil.rmtree(scratch, ignore_errors=True)


def _is_module(name: str, course: set[Path]) -> bool:
    if Path(f"{name}.py") in course or Path(name, "__init__.py") in course:
        return True
    with suppress(ImportError, ValueError):
        return bool((spec := importlib.util.find_spec(name)) and spec.origin)
    return False


def _copy(files: dict[Path, Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, original in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(original, folder / name)
        (folder / name).chmod(original.stat().st_mode & 0o755 | 0o600)


def _keep_saved_outputs(rebuilt: Rebuilt) -> None:
    """For `--no-execute`."""
    for placed in rebuilt.cells:
        if placed.origin and placed.cell.cell_type == "code":
            saved = placed.origin.saved
            with suppress(TypeError, LookupError, AttributeError):
                placed.cell.outputs = inert.outputs(saved["outputs"])
                placed.cell.execution_count = int(saved["execution_count"])


def _write(rebuilt: Rebuilt, folder: Path) -> None:
    for placed in rebuilt.cells:
        if placed.by_student and placed.origin and placed.cell.cell_type != "code":
            attachments = placed.origin.saved.get("attachments")
            placed.cell.source = inert.markdown(placed.cell.source, attachments)
    text = json.dumps(rebuilt.notebook, indent=1, sort_keys=True, ensure_ascii=False)
    (folder / f"{rebuilt.released.name}.ipynb").write_text(text + "\n", encoding="utf-8")


def _marks(rebuilt: Rebuilt) -> Marks:
    if not rebuilt.cells:  # one of several notebooks is missing
        return Marks({grade_id(cell): 0 for cell in rebuilt.released.notebook.cells}, set())
    cells = [placed.cell for placed in rebuilt.cells]
    blank = [p.cell for p in rebuilt.cells if utils.is_solution(p.cell) and not p.by_student]
    return Marks(
        {grade_id(c): _score(c) for c in cells if utils.is_grade(c)}, {*map(grade_id, blank)}
    )


def _score(cell: NotebookNode) -> float | None:
    if is_test(cell) and cell.execution_count is None:  # nbgrader would give it full marks
        return None
    try:
        return utils.determine_grade(cell)[0]
    except ValueError:  # the test ends in a number that is more than its points
        return None
