"""Replacing a folder so that a killed run leaves the old one or the new, never a mixture."""

import shutil
from pathlib import Path

from nbgrader.coursedir import CourseDirectory


def draft_of(folder: Path, keep_contents: bool = False) -> Path:
    """A hidden neighbour in which to prepare the folder. One that a killed run left is removed."""
    draft = folder.with_name(f".{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    if keep_contents and folder.is_dir():
        shutil.copytree(folder, draft, copy_function=shutil.copyfile)
    draft.mkdir(parents=True, exist_ok=True)
    return draft


def set_permissions(draft: Path, permissions: int, coursedir: CourseDirectory) -> None:
    """As nbgrader's `permissions` and `groupshared` settings ask."""
    for path in [draft, *draft.rglob("*")]:
        if not path.is_dir():
            path.chmod(int(str(permissions), 8))
        elif coursedir.groupshared:
            path.chmod(path.stat().st_mode | 0o2770)


def publish(draft: Path, folder: Path) -> None:
    old = folder.with_name(f".{folder.name}.old")
    shutil.rmtree(old, ignore_errors=True)
    if folder.exists():
        folder.rename(old)
    draft.rename(folder)
    shutil.rmtree(old, ignore_errors=True)
