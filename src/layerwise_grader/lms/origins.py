"""Where each collected hand-in came from: kept out of the folders that students fill."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from nbgrader.coursedir import CourseDirectory


@dataclass
class Origin:
    lms: str
    id: str
    prefix: str
    version: int
    digests: list[str]  # of each upload seen, ending with the one in submitted/


def _path(coursedir: CourseDirectory, lesson: str) -> Path:
    return Path(coursedir.root, coursedir.submitted_directory, ".lms", f"{lesson}.json")


def load_origins(coursedir: CourseDirectory, lesson: str) -> dict[str, Origin]:
    """By student id."""
    path = _path(coursedir, lesson)
    saved = json.loads(path.read_bytes()) if path.is_file() else {}
    return {student: Origin(**origin) for student, origin in saved.items()}


def save_origins(coursedir: CourseDirectory, lesson: str, origins: dict[str, Origin]) -> None:
    path = _path(coursedir, lesson)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps({id: asdict(origin) for id, origin in origins.items()}, indent=1))
    draft.replace(path)
