"""A small course whose gradebook is filled in directly, so that no kernel has to run."""

import csv
import shutil
import zipfile
from pathlib import Path

import pytest
from nbgrader.api import Gradebook
from nbgrader.apps import ExportApp

from layerwise_grader import cli, course
from layerwise_grader.receipt import Receipt
from layerwise_grader.standing import standings

CONFIG = """
from pathlib import Path
from layerwise_grader.seam import install

c = get_config()
c.CourseDirectory.root = str(Path(__file__).parent)
c.CourseDirectory.course_id = "layerwise"
c.Exchange.root = str(Path(__file__).parent / "exchange")
c.Exchange.cache = str(Path(__file__).parent / "cache")
install(c)
"""
LESSON = "01_neuron"


class Course:
    """One lesson, due at noon UTC on 1 March 2027: 8 points for code and 2 for a written answer."""

    def __init__(self, root, capsys):
        self.root, self.capsys = root, capsys
        self.coursedir = course.load(root)
        self.gradebook = course.open_gradebook(self.coursedir)

    def run(self, *arguments, status=0):
        """Run `layerwise`, and return what it printed."""
        returned = cli.main([str(argument) for argument in arguments])
        printed = "".join(self.capsys.readouterr())
        assert returned == status, printed
        self.gradebook.db.expire_all()
        return printed

    def nbgrader(self, app_class, *arguments):
        app = app_class()
        try:
            app.initialize(list(arguments))
            app.start()
        finally:
            app.reset()

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def roster(self, content, *options, status=0):
        return self.run("roster", self.write("class.csv", content), *options, status=status)

    def collect(self, files, *options, day=2, status=0):
        with zipfile.ZipFile("download.zip", "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name, (2027, 3, day, 9, 0, 0)), content)
        return self.run("collect", LESSON, "download.zip", *options, status=status)

    def grade(self, student, code=8, written=2, timestamp=None, penalty=None):
        """Leave what autograding would. With `written=None`, that answer waits for its mark."""
        self.gradebook.update_or_create_student(student)
        submission = self.gradebook.update_or_create_submission(
            LESSON, student, timestamp=timestamp
        )
        for grade in submission.notebooks[0].grades:
            grade.auto_score = code if grade.name == "code" else written
            grade.needs_manual_grade = grade.auto_score is None
        submission.notebooks[0].late_submission_penalty = penalty
        self.gradebook.db.commit()
        self.receipt(student)

    def receipt(self, student, **fields):
        for step in ("submitted", "autograded"):
            (self.root / step / student / LESSON).mkdir(parents=True, exist_ok=True)
        Receipt("digest", **fields).save(self.root / "autograded" / student / LESSON)

    def students(self):
        return {s.id: (s.first_name, s.last_name) for s in self.gradebook.students}

    def standings(self):
        return {s.id: s for s in standings(self.coursedir, self.gradebook, LESSON)}

    def files(self, step="submitted"):
        """Contents by `student/file`."""
        found = course.files_in(self.root / step)
        return {name.replace(f"/{LESSON}", ""): path.read_text() for name, path in found.items()}

    def export(self, *options):
        self.nbgrader(ExportApp, *options)
        with Path("grades.csv").open(encoding="utf-8-sig", newline="") as file:
            return {row["student_id"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="session")
def empty_gradebook(tmp_path_factory):
    path = tmp_path_factory.mktemp("gradebook") / "gradebook.db"
    with Gradebook(f"sqlite:///{path}", "layerwise") as gradebook:
        gradebook.add_assignment(LESSON, duedate="2027-03-01 12:00:00 UTC")
        gradebook.add_notebook("neuron", LESSON)
        gradebook.add_grade_cell("code", "neuron", LESSON, max_score=8, cell_type="code")
        gradebook.add_grade_cell("why", "neuron", LESSON, max_score=2, cell_type="markdown")
    return path


@pytest.fixture
def school(tmp_path, empty_gradebook, monkeypatch, capsys):
    root = tmp_path / "course [1]"
    root.mkdir()
    shutil.copy(empty_gradebook, root)
    (root / course.CONFIG).write_text(CONFIG)
    monkeypatch.chdir(root)
    school = Course(root, capsys)
    with school.gradebook:
        yield school
