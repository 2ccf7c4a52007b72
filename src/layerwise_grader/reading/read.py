"""Reading a hand-in, however it was named or saved. Nothing here writes to it."""

import json
import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit
from dateutil import parser, tz
from nbformat import from_dict
from nbgrader.utils import compute_checksum

MAX_FILES, MAX_DEPTH, MAX_NOTEBOOKS, MAX_CELLS = 2000, 12, 50, 2000
MAX_FILE, MAX_TOTAL, MAX_SOURCE = 200 * 2**20, 500 * 2**20, 5 * 2**20
logging.getLogger("bs4.dammit").disabled = True  # it warns of files that are not text
_LITTER = [".*", "__MACOSX", "Thumbs.db", "desktop.ini"]


class Unreadable(Exception):
    """The work cannot be graded as it is. The message is the cause."""


@dataclass
class Cell:
    """A cell as it was handed in. None of it is to be trusted."""

    kind: str
    source: str
    id: str = ""
    grade_id: str = ""
    as_released: bool = False  # its checksum holds, though the release may since have changed
    saved: dict[str, Any] = field(default_factory=dict, repr=False)


@dataclass
class Folder:
    root: Path
    files: list[Path]  # relative to root
    links: list[Path]  # and anything else that is not a plain file

    @property
    def notebooks(self) -> list[Path]:
        found = [path for path in self.files if ".ipynb" in path.name.lower()]
        if len(found) > MAX_NOTEBOOKS:
            raise Unreadable(f"it holds more than {MAX_NOTEBOOKS} notebooks")
        return found


def list_folder(root: Path, ignore: list[str]) -> Folder:
    folder, size = Folder(root, [], []), 0
    for count, entry in enumerate(_entries(root, ignore + _LITTER), 1):
        path = Path(entry.path).relative_to(root)
        if count > MAX_FILES:
            raise Unreadable(f"it holds more than {MAX_FILES} files")
        if len(path.parts) > MAX_DEPTH:
            raise Unreadable(f"its folders are nested more than {MAX_DEPTH} deep")
        if entry.is_file(follow_symlinks=False):
            folder.files.append(path)
            size += entry.stat().st_size
            if entry.stat().st_size > MAX_FILE:
                raise Unreadable(f"{path} is larger than {MAX_FILE // 2**20} MB")
            if size > MAX_TOTAL:
                raise Unreadable(f"it is larger than {MAX_TOTAL // 2**20} MB in all")
        elif not entry.is_dir(follow_symlinks=False):
            folder.links.append(path)
    folder.files.sort()
    return folder


def _entries(folder: Path | str, ignore: list[str]) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not any(fnmatch(entry.name, pattern) for pattern in ignore):
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    yield from _entries(entry.path, ignore)


def read_cells(path: Path) -> list[Cell]:
    text = decoded(path.read_bytes())
    try:
        cells = json.loads(text, strict=False)["cells"]
    except RecursionError:
        raise Unreadable("is nested too deeply to be a notebook") from None
    except ValueError:
        raise Unreadable(_what_it_is(text.lstrip())) from None
    except (KeyError, TypeError):
        cells = None
    if not isinstance(cells, list):
        raise Unreadable("is JSON, but not a notebook of format 4")
    if len(cells) > MAX_CELLS:
        raise Unreadable(f"has more than {MAX_CELLS} cells")
    found = [_cell(cell) for cell in cells if isinstance(cell, dict)]
    if sum(len(cell.source) for cell in found) > MAX_SOURCE:
        raise Unreadable(f"has more than {MAX_SOURCE // 2**20} MB of code and text")
    return found


def decoded(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def joined(text: Any) -> str:
    """A notebook's text, which may be saved as a list of lines."""
    text = "".join(map(str, text)) if isinstance(text, list) else str(text or "")
    return text.replace("\r\n", "\n").encode(errors="replace").decode()


def _cell(saved: dict[str, Any]) -> Cell:
    kind = "markdown" if saved.get("cell_type") in ("markdown", "raw") else "code"
    cell = Cell(kind, joined(saved.get("source")), str(saved.get("id", "")), saved=saved)
    try:
        grading = saved["metadata"]["nbgrader"]
        cell.grade_id = str(grading["grade_id"])
        node = {"cell_type": kind, "source": cell.source, "metadata": {"nbgrader": grading}}
        cell.as_released = compute_checksum(from_dict(node)) == grading["checksum"]
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError):
        pass  # metadata is only a clue
    return cell


def _what_it_is(text: str) -> str:
    starts = {
        "{": "is cut off or damaged",
        "%PDF": "is a PDF",
        "PK": "is a zip archive or document",
    }
    starts["<"] = "is a web page"
    known = (cause for start, cause in starts.items() if text.startswith(start))
    return next(known, "is not a notebook" if text else "is empty")


def read_timestamp(path: Path) -> datetime | None:
    """The instant in UTC, without a time zone as nbgrader keeps it. None unless it is certain."""
    with path.open("rb") as file:
        text = decoded(file.read(400)).strip()
    text = re.sub(r"(UTC|GMT) ?(?=[+-]\d)", "", text)  # dateutil would reverse the sign

    if region := re.search(r" ([A-Z][a-z]+/[A-Z]\S+)$", text):  # as in America/New_York
        text = f"{text[: region.start()]} ZONE"

    def zone(name: str | None, offset: int | None) -> Any:
        name = region[1] if region else name
        if name and offset is None and not tz.gettz(name):
            raise ValueError(name)
        return offset if offset is not None else tz.gettz(name) if name else UTC

    try:  # a date that is incomplete, or might have its day first, reads in two ways
        first, second = (
            parser.parse(text, default=default, dayfirst=dayfirst, tzinfos=zone).astimezone(UTC)
            for default, dayfirst in [
                (datetime(2001, 1, 1), False),
                (datetime(2002, 3, 2), not text[:4].isdigit()),
            ]
        )
    except (ValueError, OverflowError):
        return None
    return first.replace(tzinfo=None) if first == second else None
