"""A course folder: writing a new one, and loading its settings."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from layerwise_grader.errors import UserError

if TYPE_CHECKING:
    from nbgrader.coursedir import CourseDirectory

CONFIG = "nbgrader_config.py"
_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the course's files (see pyproject.toml); an editable install has the checkout.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent.parent


def init(folder: Path) -> None:
    """Write a course into `folder`, or nothing at all if one of its files is already there."""
    names = [CONFIG, "util.py", ".gitignore", "autograded/README.md"]
    copies = {folder / name: TEMPLATE / name for name in names}
    for path in sorted(TEMPLATE.glob("source/*/**/*")):
        relative = path.relative_to(TEMPLATE)
        if path.is_file() and not any(part.startswith((".", "__")) for part in relative.parts):
            copies[folder / relative] = path
    # Git on Windows checks a symlink out as a text file, so each lesson's util.py is made afresh.
    links = {folder / path.parent.relative_to(TEMPLATE) / "util.py" for path in _notebooks()}

    for path in [*copies, *links]:
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} already exists, so nothing was written. Choose a new folder.")
    for path, original in copies.items():
        if path not in links:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, path)
    for path in links:
        try:
            path.symlink_to(Path("..", "..", "util.py"))
        except OSError:  # Windows, outside developer mode
            shutil.copyfile(TEMPLATE / "util.py", path)


def _notebooks() -> list[Path]:
    return list(TEMPLATE.glob("source/*/*.ipynb"))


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


def lesson_name(argument: str) -> str:
    """`source/01_neuron/`, as a shell completes it, means `01_neuron`."""
    return Path(argument).name
