"""The record that autograding leaves beside each graded hand-in."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import ClassVar, Self


@dataclass
class Receipt:
    FILENAME: ClassVar[str] = "receipt.json"

    digest: str  # of all that the grade depends on; empty while the grade is out of date
    problem: str = ""  # why the hand-in has no grade
    repairs: list[str] = field(default_factory=list)
    timestamp_unreadable: bool = False
    causes: dict[str, dict[str, str]] = field(default_factory=dict)  # by notebook and failed test
    work: dict[str, str] = field(default_factory=dict)  # a digest of the student's own cells

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        try:
            return cls(**json.loads((folder / cls.FILENAME).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def save(self, folder: Path) -> None:
        draft = folder / f".{self.FILENAME}"
        draft.write_text(json.dumps(asdict(self), indent=1))
        draft.replace(folder / self.FILENAME)
