"""The zip that students get: released lessons, and the package that they import."""

import json
import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from nbgrader.coursedir import CourseDirectory

from layerwise_grader.course import TEMPLATE, files_in
from layerwise_grader.errors import UserError

NAME = "layerwise-kit"
README = r"""# Layerwise

You need Python 3.11, 3.12 or 3.13. Open a terminal in this folder. The first command installs
everything, once. The second opens the lessons.

Linux, or macOS on Apple silicon:

    python3 -m venv .venv && .venv/bin/python -m pip install .
    .venv/bin/python -m jupyterlab lessons

Windows, in PowerShell:

    py -m venv .venv; .venv\Scripts\python -m pip install .
    .venv\Scripts\python -m jupyterlab lessons

With another Python, or none, install uv and run `uv run jupyter lab lessons`. For a JupyterHub
image, run `pip install .` and give each student a copy of `lessons`.

Before you hand in a lesson's `.ipynb` file, choose Kernel > Restart Kernel and Run All Cells,
and save.

When you get another kit, unpack it somewhere else and move only its new lessons into `lessons`.
Unpacking it here could overwrite your work.
"""


def write_kit(coursedir: CourseDirectory, lessons: Sequence[str], path: Path) -> list[str]:
    """Write the kit with these lessons, or else with all released ones. Returns their names."""
    release = Path(coursedir.format_path(coursedir.release_directory, ".", ""))
    released = sorted({notebook.parent.name for notebook in release.glob("*/*.ipynb")})
    lessons = sorted(set(lessons)) or released
    for lesson in lessons or ["LESSON"]:
        if lesson not in released:
            raise UserError(
                f"{release} holds {', '.join(released) or 'no lesson'}."
                f" First run `nbgrader generate_assignment {lesson}`."
            )

    package = Path(str(files("layerwise")))
    contents = {f"src/layerwise/{name}": file for name, file in files_in(package).items()}
    contents["LICENSE"] = TEMPLATE / "LICENSE"
    for lesson in lessons:
        for name, file in files_in(release / lesson).items():
            if file.suffix == ".ipynb" and re.search(
                rb"BEGIN (SOLUTION|HIDDEN)", file.read_bytes()
            ):
                raise UserError(f"{file} holds solutions or hidden tests. Generate it again.")
            contents[f"lessons/{lesson}/{name}"] = file

    with ZipFile(path, "w", ZIP_DEFLATED) as kit:
        kit.writestr(f"{NAME}/README.md", README)
        kit.writestr(f"{NAME}/pyproject.toml", _pyproject())
        for name, file in contents.items():
            kit.writestr(f"{NAME}/{name}", file.read_bytes())  # writable, whatever its mode was
    return lessons


def _pyproject() -> str:
    """Our own, cut off where the instructors' dependencies begin."""
    text = (TEMPLATE / "pyproject.toml").read_text(encoding="utf-8")
    ours = tomllib.loads(text[: text.index("# For instructors")] + "]")
    project = {key: ours["project"][key] for key in ["version", "requires-python", "dependencies"]}
    tables = {
        "build-system": ours["build-system"],
        "project": {"name": "layerwise-student", **project},
        "tool.hatch.build.targets.wheel": {"packages": ["src/layerwise"]},
    }
    return "\n".join(
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )
