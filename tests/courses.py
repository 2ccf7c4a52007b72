"""Scratch courses, driven through nbgrader's real commands, and a small quiz to grade in them."""

import copy
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
from lessons import ROOT
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from nbgrader.api import Gradebook, MissingEntry

from layerwise_grader import bank
from layerwise_grader.receipt import Receipt

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
STOCK = f"""import os
os.environ["PATH"] += {os.pathsep + sysconfig.get_path("scripts")!r}  # for `alembic`
c = get_config()
"""


def cell(kind, name, source, points=None, tags=()):
    """An nbgrader cell: locked, answer, test, written, marked (code) or task."""
    made = (new_markdown_cell if kind in ("written", "task") else new_code_cell)(source)
    made.id, made.metadata.tags = name, list(tags)
    made.metadata.nbgrader = {
        "grade": kind in ("test", "written", "marked"),
        "solution": kind in ("answer", "written", "marked"),
        "locked": kind in ("locked", "test", "task"),
        "task": kind == "task",
        "grade_id": name,
        "schema_version": 3,
    } | ({} if points is None else {"points": points})
    return made


def solution(code, indent=""):
    return f"{indent}### BEGIN SOLUTION\n{indent}{code}\n{indent}### END SOLUTION"


def exercise(name, answer, visible, hidden, points):
    test = f"@check\ndef test_{name}():\n    {visible}\n"
    test += f"    ### BEGIN HIDDEN TESTS\n    {hidden}\n    ### END HIDDEN TESTS"
    return [
        new_markdown_cell(f"Write `{name}`.", id=f"about-{name}"),
        cell("answer", name, answer),
        cell("test", f"test_{name}", test, points),
    ]


# The points are powers of two, so a score tells which exercises earned it.
DOUBLE, SQUARE, TOTAL, MEAN, FULL = 1, 2, 4, 8, 15
HIDDEN_INPUT = "7391"


def quiz(isolated):
    cells = [
        new_markdown_cell("# A quiz, with naïve café maths", id="title"),
        cell("locked", "setup", "%matplotlib widget\nfrom util import *", tags=["setup"]),
        *exercise(
            "double",
            "def double(x):\n" + solution("return 2 * x", "    "),
            "call(double, np.array([1.0, 2.0])).should_be([2, 4])",
            f"call(double, {HIDDEN_INPUT}).should_be(14782)",
            DOUBLE,
        ),
        *exercise(
            "square",
            "def square(x):\n" + solution("return x * x", "    "),
            "call(square, np.array([1.0, 3.0])).should_be([1, 9])",
            "call(square, -5).should_be(25)",
            SQUARE,
        ),
        new_markdown_cell("Why square?", id="question"),
        cell("written", "why", solution("It is never negative."), 16),
        *exercise(
            "total",
            solution("total = np.arange(4)"),
            "answer('total', total).should_have_shape((4,))",
            "answer('total', total).should_be([0, 1, 2, 3])",
            TOTAL,
        ),
        cell("locked", "slow-demo", "import time\n\ntime.sleep(1000)", tags=["demo"]),
        *exercise(
            "mean",
            "def mean(x):\n" + solution("return x.sum() / len(x)", "    "),
            "call(mean, np.array([1.0, 3.0])).should_be(2)",
            "call(mean, np.arange(sum([2, 3]))).should_be(2)",
            MEAN,
        ),
    ]
    metadata = {"kernelspec": KERNEL, "layerwise": {"isolated_tests": isolated}}
    return new_notebook(cells=cells, metadata=metadata)


def find(notebook, name):
    return next(cell for cell in notebook.cells if cell.get("id") == name)


def insert(notebook, before, *cells):
    """Strings become code cells. With before=None they go last."""
    at = notebook.cells.index(find(notebook, before)) if before else len(notebook.cells)
    notebook.cells[at:at] = [new_code_cell(c) if isinstance(c, str) else c for c in cells]


def pasted(original, **changes):
    """A copy as JupyterLab pastes it: the same metadata, and a new id."""
    return nbformat.from_dict(copy.deepcopy(original) | {"id": new_code_cell().id} | changes)


class Course:
    def __init__(self, root, settings="", stock=False):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        config = STOCK if stock else (ROOT / "nbgrader_config.py").read_text()
        (self.root / "nbgrader_config.py").write_text(config + settings + "\n")

    def configure(self, settings):
        with (self.root / "nbgrader_config.py").open("a") as config:
            config.write(settings + "\n")

    def write_source(self, lesson, files):
        self._write(self.root / "source" / lesson, files)
        shutil.copy(ROOT / "util.py", self.root / "source" / lesson)

    def add(self, lesson, files):
        self.write_source(lesson, files)
        self.nbgrader("generate_assignment", lesson, "--force")

    def submit(self, student, lesson, files):
        shutil.rmtree(self.root / "submitted" / student / lesson, ignore_errors=True)
        self._write(self.root / "submitted" / student / lesson, files)

    def _write(self, folder, files):
        for name, content in files.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
                continue
            content = json.dumps(content, indent=1) if isinstance(content, dict) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, *parts):
        return nbformat.read(self.root.joinpath(*parts), 4)

    def blank(self, lesson, name="quiz"):
        return self.read("release", lesson, f"{name}.ipynb")

    def solved(self, lesson, name="quiz"):
        source = self.read("source", lesson, f"{name}.ipynb")
        return bank.hand_in(source, self.blank(lesson, name), {})

    def command(self, *arguments):
        return [sys.executable, "-m", "nbgrader", *arguments]

    def nbgrader(self, *arguments, status=0, **options):
        """Returns all that the command printed."""
        done = subprocess.run(
            self.command(*arguments), cwd=self.root, capture_output=True, text=True, **options
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def gradebook(self):
        return Gradebook(f"sqlite:///{self.root}/gradebook.db", "layerwise")

    def grades(self, student, lesson):
        """Each graded cell's row as a dict, or None if there is no submission."""
        with self.gradebook() as gradebook:
            try:
                notebooks = gradebook.find_submission(lesson, student).notebooks
            except MissingEntry:
                return None
            return {
                grade.name: {
                    key: getattr(grade, key)
                    for key in ("score", "auto_score", "manual_score", "needs_manual_grade")
                }
                for notebook in notebooks
                for grade in notebook.grades
            }

    def score(self, student, lesson):
        grades = self.grades(student, lesson)
        return grades and sum(grade["score"] for grade in grades.values())

    def receipt(self, student, lesson):
        return Receipt.load(self.root / "autograded" / student / lesson)

    def graded(self, student, lesson, name="quiz"):
        return self.read("autograded", student, lesson, f"{name}.ipynb")
