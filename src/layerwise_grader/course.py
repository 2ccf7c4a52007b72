"""A course folder: writing a new one, and loading its settings."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from layerwise_grader.errors import UserError

if TYPE_CHECKING:
    from nbgrader.api import Gradebook
    from nbgrader.coursedir import CourseDirectory

CONFIG = "nbgrader_config.py"
_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the course's files (see pyproject.toml); an editable install has the checkout.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent.parent


def init(folder: Path) -> None:
    """Write a course into `folder`, or nothing at all if one of its files is already there."""
    names = [CONFIG, "util.py", ".gitignore", "autograded/README.md"]
    copies = {folder / name: TEMPLATE / name for name in names}
    copies |= {folder / "source" / n: path for n, path in files_in(TEMPLATE / "source").items()}
    # Git on Windows checks a symlink out as a text file, so each lesson's util.py is made afresh.
    links = {path for path in copies if path.match("source/*/util.py")}

    for path in copies:
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} already exists, so nothing was written. Choose a new folder.")
    for path, original in copies.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        if path not in links:
            shutil.copyfile(original, path)
            continue
        try:
            path.symlink_to(Path("..", "..", "util.py"))
        except OSError:  # Windows, outside developer mode
            shutil.copyfile(TEMPLATE / "util.py", path)


def files_in(folder: Path) -> dict[str, Path]:
    """The files under `folder` by relative name, without hidden ones, checkpoints and bytecode."""
    paths = {path.relative_to(folder): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return {
        name.as_posix(): path
        for name, path in paths.items()
        if not any(part.startswith((".", "__pycache__")) for part in name.parts)
    }


def load(folder: Path = Path()) -> "CourseDirectory":
    """The course in `folder`, with the same settings as nbgrader would use there."""
    from jupyter_core.paths import jupyter_config_path
    from nbgrader.coursedir import CourseDirectory
    from traitlets.config import Config, PyFileConfigLoader

    folder = folder.resolve()
    if not (folder / CONFIG).is_file():
        raise UserError(
            f"{folder} has no {CONFIG}. Run this in a course's folder; `layerwise init` makes one."
        )
    config = Config({"CourseDirectory": {"root": str(folder)}})
    for place in [*reversed(jupyter_config_path()), str(folder)]:
        if Path(place, CONFIG).is_file():
            config.merge(PyFileConfigLoader(CONFIG, path=place).load_config())
    return CourseDirectory(config=config)


def open_gradebook(coursedir: "CourseDirectory") -> "Gradebook":
    from nbgrader.api import Gradebook

    return Gradebook(coursedir.db_url, coursedir.course_id)


def lesson_name(argument: str) -> str:
    """`source/01_neuron/`, as a shell completes it, means `01_neuron`."""
    return Path(argument).name
