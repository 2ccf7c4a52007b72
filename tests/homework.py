"""An instructor's ordinary nbgrader assignment, in a course with this project's settings."""

import base64
import copy
import io
import json
import shutil

from bs4 import BeautifulSoup
from courses import KERNEL, Course, cell, solution
from nbformat.v4 import new_markdown_cell, new_notebook
from nbgrader.apps import api
from nbgrader.converters import NbGraderException
from PIL import Image

from layerwise_grader import course
from layerwise_grader.assignment import grade_id, load_notebook
from layerwise_grader.running import confine

SECRETS = ["8675309", "pow(x, 2)", "never shrinks", "one point for neatness"]
RIGHT = {
    "square": "def square(x):\n    return x * x",
    "why": "Because $(-x)^2 = x^2$ and $x < x + 1$.",
    "essay": "Sums are *useful*.",
}


def picture(colour):
    png = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(png, "png")
    return base64.b64encode(png.getvalue()).decode()


def _notebooks():
    hidden = "### BEGIN HIDDEN TESTS\nassert square(-8675309) > 0\n### END HIDDEN TESTS"
    scheme = "BEGIN MARK SCHEME\none point for neatness\nEND MARK SCHEME"
    sums = [
        new_markdown_cell(
            "# Sums\n![file](pictures/red%20dot.png) ![attached](attachment:blue.png)",
            attachments={"blue.png": {"image/png": picture("blue")}},
        ),
        new_markdown_cell("Some reading.\n\n## Squares\n\nReturn $x^2$."),
        cell("answer", "square", solution("square = lambda x: pow(x, 2)")),
        cell("test", "test_square", f"assert square(3) == 9\n{hidden}", 2),
        cell("test", "test_sign", "(square(2) == 4) + 2.0 * (square(-2) == 4)", 3),
        new_markdown_cell("## Why positive?"),
        cell("written", "why", solution("It never shrinks."), 2),
        cell("task", "tidy", f"## Tidy up\n{scheme}", 1),
    ]
    return {
        f"{name}.ipynb": new_notebook(cells=cells, metadata={"kernelspec": KERNEL})
        for name, cells in [("sums", sums), ("words", [cell("written", "essay", solution(""), 2)])]
    }


class Homework(Course):
    """ps1, due at noon UTC on 1 March 2027: `sums` is worth 8 points, and `words` 2."""

    def __init__(self, root):
        super().__init__(root, f"c.Grading.confine = {confine.is_possible()}")
        red = base64.b64decode(picture("red"))
        self.write_source("ps1", _notebooks() | {"pictures/red dot.png": red})
        assert self.run("GenerateAssignment")
        with self.gradebook() as gradebook:
            gradebook.update_or_create_assignment("ps1", duedate="2027-03-01 12:00 UTC")

    def copy(self, folder):
        twin = copy.copy(self)
        twin.root = shutil.copytree(self.root, folder / "course [1]")
        return twin

    def run(self, converter, force=False, **chosen):
        """Run one of nbgrader's converters as its API finds it. Returns whether it succeeded."""
        coursedir = course.load(self.root)
        for name, value in ({"assignment_id": "ps1"} | chosen).items():
            setattr(coursedir, name, value)
        try:
            getattr(api, converter)(coursedir, config=coursedir.config, force=force).start()
        except NbGraderException:
            return False
        return True

    def hand_in(self, student, own=(), at="2027-03-01 11:00 UTC", **answers):
        """Own cells go at the end of `sums`. An answer of None is left blank."""
        folder = self.root / "submitted" / student / "ps1"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "timestamp.txt").write_text(at)
        for path in (self.root / "release/ps1").glob("*.ipynb"):
            notebook = load_notebook(path)
            for slot in notebook.cells:
                slot.source = (RIGHT | answers).get(grade_id(slot)) or slot.source
            notebook.cells += own if path.stem == "sums" else []
            (folder / path.name).write_text(json.dumps(notebook))
        return folder

    def mark(self, student, name, score, comment=None):
        with self.gradebook() as gradebook:
            grade = gradebook.find_grade(name, "sums", "ps1", student)
            grade.manual_score, grade.needs_manual_grade = score, False
            if comment:
                gradebook.find_comment(name, "sums", "ps1", student).manual_comment = comment
            gradebook.db.commit()

    def feedback(self, student, notebook="sums"):
        return self.root / "feedback" / student / "ps1" / f"{notebook}.html"


def parse(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def words(element):
    return " ".join(element.get_text().split())


def rows(table):
    return [[words(entry) for entry in row(["th", "td"])] for row in table("tr") if row.td]
