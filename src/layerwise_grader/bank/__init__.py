"""The answer bank: model-written wrong and unusual right answers to every exercise."""

import copy
import json
import random
import re
import textwrap
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.utils import is_solution

from layerwise_grader.assignment import grade_id, load_notebook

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
    notebook, solutions = copy.deepcopy(release), {grade_id(c): c.source for c in source.cells}
    for cell in filter(is_solution, notebook.cells):
        text = solutions[grade_id(cell)]
        if answer := chosen.get(grade_id(cell)):
            text = answer.written_into(text)
        cell.source = re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", text).rstrip()
    return notebook


def write_class(course: Path, lesson: str, size: int, seed: int = 0) -> list[Path]:
    """Put hand-ins of mixed quality in a scratch course's submitted/. Returns their notebooks."""
    (path,) = (course / "source" / lesson).glob("*.ipynb")
    source, release = load_notebook(path), load_notebook(course / "release" / lesson / path.name)
    rng, bank, written = random.Random(seed), answers(lesson), []
    for n in range(1, size + 1):
        slips, chosen = rng.betavariate(1.5, 4.5), {}
        for exercise in dict.fromkeys(answer.exercise for answer in bank):
            is_wrong = rng.random() < slips
            options = [a for a in bank if a.exercise == exercise and bool(a.cause) == is_wrong]
            # As in a real class, a few mistakes are far more common than the rest.
            weights = [1 / rank**2 for rank in range(1, len(options) + 1)]
            (chosen[exercise],) = rng.choices(options, weights)
        notebook = hand_in(source, release, chosen)
        for cell in filter(is_solution, notebook.cells):
            cell.source = cell.source.partition("\n\n*Marking")[0]
        next(filter(is_solution, notebook.cells)).source += f"\n# Model-written sample {n}"
        written.append(course / "submitted" / f"sample-{n:0{len(str(size))}}" / lesson / path.name)
        written[-1].parent.mkdir(parents=True, exist_ok=True)
        written[-1].write_text(json.dumps(notebook, indent=1))
    return written
