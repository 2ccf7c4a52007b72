"""The answer bank: model-written wrong and unusual right answers to every exercise."""

import copy
import re
import textwrap
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode

_SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION\n.*?### END SOLUTION", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Answer:
    exercise: str
    code: str  # stands in place of the solution
    cause: str = ""  # for a wrong answer, words that a true diagnosis holds
    hidden: bool = False  # only the hidden tests can catch it

    def written_into(self, solution_cell: str) -> str:
        code = self.code.strip("\n")
        return _SOLUTION.sub(lambda region: textwrap.indent(code, region[1]), solution_cell)


def answers(lesson: str) -> list[Answer]:
    bank = tomllib.loads(Path(__file__).with_name(f"{lesson}.toml").read_text(encoding="utf-8"))
    return [
        Answer(exercise, **entry)
        for exercise, kinds in bank.items()
        for entry in kinds["wrong"] + kinds["right"]
    ]


def hand_in(
    source: NotebookNode, release: NotebookNode, chosen: Mapping[str, Answer]
) -> NotebookNode:
    """The released notebook, filled in with the chosen answers and elsewhere with the solution."""
    notebook = copy.deepcopy(release)
    for cell, solved in zip(notebook.cells, source.cells, strict=True):
        if (grading := cell.metadata.get("nbgrader", {})).get("solution"):
            answer = chosen.get(grading["grade_id"])
            text = answer.written_into(solved.source) if answer else solved.source
            cell.source = re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", text).rstrip()
    return notebook
