"""`layerwise verify`: put a lesson's solution and its blank notebook through the real grader."""

import copy
import json
import logging
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nbgrader.converters import NbGraderException
from nbgrader.coursedir import CourseDirectory

from layerwise_grader import bank
from layerwise_grader.assignment import course_folder, load_notebook
from layerwise_grader.commands.autograde import Autograde
from layerwise_grader.commands.generate import GenerateAssignment
from layerwise_grader.course import open_gradebook
from layerwise_grader.errors import UserError
from layerwise_grader.receipt import Receipt
from layerwise_grader.standing import folders


def verify(coursedir: CourseDirectory, lessons: list[str]) -> bool:
    source = course_folder(coursedir, coursedir.source_directory, "")
    known = sorted({path.parent.name for path in source.glob("*/*.ipynb")})
    if unknown := set(lessons) - set(known):
        raise UserError(f"There is no lesson {min(unknown)!r}. There are: {', '.join(known)}.")
    passed = True
    for lesson in lessons or known:
        with tempfile.TemporaryDirectory() as scratch:
            faults = _faults(_scratch_course(coursedir, lesson, Path(scratch)), lesson)
        fine = "the solution earns full marks, and the blank notebook none"
        print(f"✗ {lesson}" if faults else f"✓ {lesson}: {fine}", *faults, sep="\n  ")
        passed &= not faults
    return passed


def _scratch_course(coursedir: CourseDirectory, lesson: str, scratch: Path) -> CourseDirectory:
    """The course's own source and settings, with all else in a scratch folder."""
    config = copy.deepcopy(coursedir.config)
    config.Autograde.create_student = config.GenerateAssignment.create_assignment = True
    for step in ("release", "submitted", "autograded"):
        config.CourseDirectory[f"{step}_directory"] = str(scratch / step)
    config.CourseDirectory.update(assignment_id=lesson, db_url=f"sqlite:///{scratch}/gradebook.db")
    return CourseDirectory(config=config)


def _faults(course: CourseDirectory, lesson: str) -> list[str]:
    log = logging.getLogger(__name__)  # it has no handler, so only warnings and errors are printed
    try:
        GenerateAssignment(course, config=course.config, log=log).start()
    except NbGraderException:
        return ["it cannot be generated"]
    source = course_folder(course, course.source_directory, lesson)
    for path in course_folder(course, course.release_directory, lesson).glob("*.ipynb"):
        blank = load_notebook(path)
        solution = bank.hand_in(load_notebook(source / path.name), blank, {})
        for student, notebook in ("blank", blank), ("solution", solution):
            folder = Path(course.format_path(course.submitted_directory, student, lesson))
            folder.mkdir(parents=True, exist_ok=True)
            (folder / path.name).write_text(json.dumps(notebook))
    with suppress(NbGraderException):  # it has told its cause
        Autograde(course, config=course.config, log=log).start()

    graded = folders(course, course.autograded_directory, lesson)
    receipts = {student: Receipt.load(folder) for student, folder in graded.items()}
    causes = {student: r.causes for student, r in receipts.items() if r and r.digest and r.causes}
    if len(causes) < 2:
        return ["it cannot be graded"]
    return [*_wrong_scores(course, lesson, causes["solution"])]


def _wrong_scores(
    course: CourseDirectory, lesson: str, causes: dict[str, dict[str, str]]
) -> Iterator[str]:
    with open_gradebook(course) as gradebook:
        for notebook in gradebook.find_submission(lesson, "solution").notebooks:
            for grade in notebook.grades:
                where = f"{notebook.name}.ipynb, {grade.name}"
                blank = gradebook.find_grade(grade.name, notebook.name, lesson, "blank")
                if grade.auto_score is not None and grade.auto_score < grade.max_score:
                    cause = causes[notebook.name].get(grade.name, "the test gives partial credit")
                    yield f"{where}: the solution earns only {grade.score:g}: {cause}"
                if blank.score:
                    yield f"{where}: the blank notebook passes, and earns {blank.score:g}"
