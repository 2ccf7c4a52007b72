"""Which lessons, students and notebooks a command was asked for."""

from fnmatch import fnmatchcase
from pathlib import Path

from nbgrader import api
from nbgrader.coursedir import CourseDirectory

from layerwise_grader.assignment import Assignment, Released
from layerwise_grader.errors import UserError
from layerwise_grader.standing import find_lesson, folders


def matching(names: list[str], pattern: str) -> list[str]:
    """A name itself wins over its reading as a pattern, since one may hold brackets."""
    return [pattern] if pattern in names else [n for n in sorted(names) if fnmatchcase(n, pattern)]


def chosen_students(coursedir: CourseDirectory, step: str, lesson: str) -> dict[str, Path]:
    found, excluded = folders(coursedir, step, lesson), coursedir.student_id_exclude.split(",")
    return {s: found[s] for s in matching([*found], coursedir.student_id) if s not in excluded}


def chosen_notebooks(coursedir: CourseDirectory, assignment: Assignment) -> list[Released]:
    notebooks = {released.name: released for released in assignment.notebooks}
    if names := matching([*notebooks], coursedir.notebook_id):
        return [notebooks[name] for name in names]
    raise UserError(f"{assignment.name} has no notebook called {coursedir.notebook_id}.")


def chosen_lessons(
    coursedir: CourseDirectory, gradebook: api.Gradebook, step: str
) -> list[api.Assignment]:
    """Those that have a folder under step, such as submitted/, for one of the chosen students."""
    pattern = coursedir.assignment_id
    names = matching([assignment.name for assignment in gradebook.assignments], pattern)
    lessons = [find_lesson(gradebook, name) for name in names or [pattern]]
    if lessons := [lesson for lesson in lessons if chosen_students(coursedir, step, lesson.name)]:
        return lessons
    raise UserError(
        f"There is nothing in {coursedir.format_path(step, coursedir.student_id, pattern)}"
    )
