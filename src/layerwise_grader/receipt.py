"""The record that autograding leaves beside each graded hand-in."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

FILENAME = "receipt.json"


@dataclass
class Receipt:
    digest: str  # of all that the grade depends on; while it holds, nothing needs to run again
    problem: str = ""  # why the hand-in has no grade
    repairs: list[str] = field(default_factory=list)
    timestamp_unreadable: bool = False

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        path = folder / FILENAME
        return cls(**json.loads(path.read_bytes())) if path.is_file() else None

    def save(self, folder: Path) -> None:
        (folder / FILENAME).write_text(json.dumps(asdict(self), indent=1))
