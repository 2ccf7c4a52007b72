"""The instructor's side: regrading, flags, regenerating, and a grader that is killed."""

import contextlib
import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from datetime import datetime

import psutil
import pytest
from courses import DOUBLE, FULL, MEAN, SQUARE, Course, cell, find, insert, quiz
from nbformat.v4 import new_output

from layerwise_grader.reading.read import read_timestamp

NAME = "quiz.ipynb"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("generated"))
    course.add("quiz", {NAME: quiz(isolated=True)})
    return course


@pytest.fixture
def course(generated, tmp_path):
    shutil.copytree(generated.root, tmp_path / "a [course]")
    course = Course(tmp_path / "a [course]")
    hand_in(course, "ann")
    return course


def hand_in(course, student, square=None, files=None):
    notebook = course.solved("quiz")
    find(notebook, "square").source = square or find(notebook, "square").source
    course.submit(student, "quiz", {NAME: notebook} | (files or {}))


def mark(course, student, points):
    with course.gradebook() as gradebook:
        grade = gradebook.find_grade("why", "quiz", "quiz", student)
        grade.manual_score, grade.needs_manual_grade = points, False
        gradebook.find_comment("why", "quiz", "quiz", student).manual_comment = "Good."
        gradebook.db.commit()


def test_only_changed_work_is_regraded_and_marks_survive(course):
    hand_in(course, "bob")
    course.nbgrader("autograde", "quiz")
    mark(course, "ann", 10)
    mark(course, "bob", 10)
    assert "0 read now, 2 unchanged" in course.nbgrader("autograde", "quiz")

    hand_in(course, "bob", "def square(x): return x")
    assert "1 read now, 1 unchanged" in course.nbgrader("autograde", "quiz")
    assert course.score("bob", "quiz") == FULL - SQUARE + 10
    assert course.grades("bob", "quiz")["why"]["needs_manual_grade"], "the work is new"

    assert "2 read now" in course.nbgrader("autograde", "quiz", "--force")
    assert course.score("ann", "quiz") == FULL + 10
    assert not course.grades("ann", "quiz")["why"]["needs_manual_grade"], "the work is the same"

    course.submit("ann", "quiz", {NAME: "{"})
    course.nbgrader("autograde", "quiz", status=1)
    assert course.score("ann", "quiz") == 10, "no old automatic score survives"
    with course.gradebook() as gradebook:
        assert gradebook.find_comment("why", "quiz", "quiz", "ann").comment == "Good."


def test_a_corrected_test_is_applied_and_a_failed_regeneration_changes_nothing(course):
    course.nbgrader("autograde", "quiz")
    source = quiz(isolated=True)
    find(source, "test_mean").source = find(source, "test_mean").source.replace("(2)", "(3)")
    course.add("quiz", {NAME: source})
    course.nbgrader("autograde", "quiz")
    assert course.score("ann", "quiz") == FULL - MEAN
    assert course.receipt("ann", "quiz").repairs == []

    before = [
        (course.root / name).read_bytes() for name in ("gradebook.db", f"release/quiz/{NAME}")
    ]
    added, broken = quiz(isolated=True), quiz(isolated=True)
    insert(added, None, cell("test", "more", "assert True", 1))
    find(broken, "double").source = "### BEGIN SOLUTION"
    for notebook, cause in (added, "Cannot add or remove cells"), (broken, "no end solution"):
        course.write_source("quiz", {NAME: notebook})
        assert cause in course.nbgrader("generate_assignment", "quiz", "--force", status=1)
        after = [(course.root / n).read_bytes() for n in ("gradebook.db", f"release/quiz/{NAME}")]
        assert after == before and os.listdir(course.root / "release") == ["quiz"]  # noqa: PTH208


def test_a_release_that_is_newer_than_the_gradebook_is_refused(course):
    source = quiz(isolated=True)
    find(source, "test_mean").source = find(source, "test_mean").source.replace("(2)", "(3)")
    course.write_source("quiz", {NAME: source})
    course.nbgrader("generate_assignment", "quiz", "--force", "--no-db")
    assert "generate_assignment quiz --force" in course.nbgrader("autograde", "quiz", status=1)


def test_a_fresh_clone_needs_no_force(course):
    (course.root / "gradebook.db").unlink()
    assert "nbgrader generate_assignment" in course.nbgrader("autograde", "quiz", status=1)
    course.nbgrader("generate_assignment", "quiz")
    course.nbgrader("autograde", "quiz")
    assert course.score("ann", "quiz") == FULL


def test_choosing_students(course):
    for student in ("ann[2]", "ann2", "cy"):
        hand_in(course, student)
    course.nbgrader("autograde", "quiz", "--student", "ann[2]")
    assert [course.score(s, "quiz") for s in ("ann", "ann2", "ann[2]")] == [None, None, FULL]
    flags = "--CourseDirectory.student_id_exclude=ann,ann2", "--Autograde.create_student=False"
    printed = course.nbgrader("autograde", "quiz", *flags, status=1)
    assert "not graded: cy: not in the gradebook" in printed and "graded: ann" not in printed


def test_no_execute_scores_the_saved_outputs(course):
    notebook = course.solved("quiz")
    find(notebook, "test_double").execution_count = find(notebook, "test_mean").execution_count = 1
    find(notebook, "test_mean").outputs = [new_output("error", ename="E", evalue="", traceback=[])]
    course.submit("ann", "quiz", {NAME: notebook})
    course.nbgrader("autograde", "quiz", "--no-execute")
    scores = {name: grade["auto_score"] for name, grade in course.grades("ann", "quiz").items()}
    assert (scores["test_double"], scores["test_mean"], scores["test_square"]) == (DOUBLE, 0, None)


def test_lateness(course):
    stamps = {"ann": "\ufeff2027-03-01 13:00:00 +0200", "bob": "2027-03-02T12:00:01Z", "cy": "soon"}
    for student, stamp in stamps.items():
        hand_in(course, student, files={"timestamp.txt": stamp})
    with course.gradebook() as gradebook:
        gradebook.update_or_create_assignment("quiz", duedate="2027-03-01 12:00:00 UTC")
        gradebook.add_student("dee")
    printed = course.nbgrader("autograde", "quiz", status=1)
    for line in ("late (1): bob by 24.0 h", "lateness unknown (1): cy", "missing (1): dee"):
        assert line in printed
    assert course.score("cy", "quiz") == FULL

    mark(course, "bob", 5)
    course.configure("c.LatePenalty.percent_per_day = 10")
    assert "0 read now" in course.nbgrader("autograde", "quiz", status=1)
    with course.gradebook() as gradebook:
        penalties = [gradebook.find_submission("quiz", s).late_submission_penalty for s in stamps]
    assert penalties == [0, pytest.approx(0.2 * (FULL + 5)), 0]

    mark(course, "bob", 15)
    course.nbgrader("export")
    with (course.root / "grades.csv").open(encoding="utf-8-sig") as file:
        scores = {row["student_id"]: row["score"] for row in csv.DictReader(file)}
    assert float(scores["bob"]) == pytest.approx(0.8 * (FULL + 15))


@pytest.mark.parametrize(
    "text, hour",
    [
        ("2027-03-01 12:00:00.000000 UTC", 12),
        ("2027-03-01 12:00", 12),
        ("2027-03-01 12:00:00 +0200", 10),
        ("2027-03-01T12:00:00-05:00\r\n", 17),
        ("2027-03-01 12:00:00 UTC+2", 10),
        ("2027-03-01 12:00:00 CET", 11),
        ("2027-03-01 12:00:00 America/New_York", 17),
        ("1 March 2027, 2:00 PM", 14),
        ("01/03/2027 12:00", None),
        ("2027-03-01 12:00:00 XYZ", None),
        ("12:00", None),
        ("", None),
    ],
)
def test_timestamps(tmp_path, text, hour):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "t").write_text(text, encoding)
        assert read_timestamp(tmp_path / "t") == (hour and datetime(2027, 3, 1, hour))


def test_the_hand_in_has_a_time_limit_too(course):
    notebook = course.solved("quiz")
    insert(notebook, "about-total", *[f"import time; time.sleep(1.{n})" for n in range(100)])
    course.submit("ann", "quiz", {NAME: notebook})
    course.nbgrader("autograde", "quiz", "--Grading.hand_in_timeout=4")
    assert course.score("ann", "quiz") == DOUBLE + SQUARE
    assert "hand-in as a whole" in course.receipt("ann", "quiz").causes["quiz"]["test_mean"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells time spent waiting")
def test_a_busy_machine_is_no_timeout(course):
    work = "import time\nwhile time.process_time() < 0.7: pass\ndef square(x): return x * x"
    for student in "abcdef":
        hand_in(course, student, work)
    core = {min(os.sched_getaffinity(0))}
    flags = "--Execute.timeout=2", "--Grading.workers=6"
    course.nbgrader("autograde", "quiz", *flags, preexec_fn=lambda: os.sched_setaffinity(0, core))
    assert [course.score(student, "quiz") for student in "abcdef"] == [FULL] * 6


KILLED_AT = """
import os, pathlib, sqlalchemy
_moments = iter(range({}, -10**6, -1))
def _moment(*args):
    if not next(_moments): os.kill(os.getpid(), 9)
def _renaming(self, target, rename=pathlib.Path.rename):
    _moment(); return rename(self, target)
from layerwise_grader.grading import record
if not hasattr(record, "_enter"):
    record._enter, pathlib.Path.rename = record.Register.enter, _renaming
    def _entering(self, *args):
        sqlalchemy.event.listen(self.engine, "commit", _moment)
        record._enter(self, *args)
    record.Register.enter = _entering
"""


@pytest.mark.parametrize("moment", range(3), ids=["commit", "first_rename", "second_rename"])
def test_killed_while_publishing(course, moment):
    hand_in(course, "ann", "def square(x): return x")
    course.nbgrader("autograde", "quiz")
    hand_in(course, "ann")
    course.configure(KILLED_AT.format(moment))
    course.nbgrader("autograde", "quiz", status=-9)
    receipt = course.receipt("ann", "quiz")
    assert not (receipt and receipt.digest) and course.score("ann", "quiz") in (FULL, FULL - SQUARE)

    Course(course.root).nbgrader("autograde", "quiz")
    assert course.score("ann", "quiz") == FULL
    assert [path.name for path in (course.root / "autograded/ann").iterdir()] == ["quiz"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_process_or_file_outlives_a_killed_grader(course, tmp_path, how):
    hand_in(course, "ann", "import os; os.system('sleep 1000')")
    (scratch := tmp_path / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(scratch)}
    command = course.command("autograde", "quiz")
    with subprocess.Popen(command, cwd=course.root, env=environment) as grader:
        family = []
        while not any(child.info == "sleep" for child in family):
            assert grader.poll() is None
            time.sleep(0.1)
            family = psutil.Process(grader.pid).children(recursive=True)
            for child in family:
                child.info = None
                with contextlib.suppress(psutil.Error):
                    child.info = child.name()
        grader.send_signal(how)
    _, alive = psutil.wait_procs(family, timeout=5)
    assert [child for child in alive if child.status() != "zombie"] == []
    assert not list(scratch.iterdir()) and course.score("ann", "quiz") is None


API = """
import asyncio, json
from nbgrader.apps import NbGraderAPI
from layerwise_grader import course

async def as_formgrader_does():
    coursedir = course.load()
    api = NbGraderAPI(coursedir, config=coursedir.config)
    assert api.generate_assignment("quiz")["success"]
    result = api.autograde("quiz", "ann")
    assert result["success"] and "quiz: 1 graded" in result["log"], result
    assert api.get_autograded_students("quiz") == {"ann"}

asyncio.run(as_formgrader_does())
"""


def test_the_api_inside_an_event_loop(course):
    notebook = course.solved("quiz")
    course.submit("ann", "quiz", {"mine.ipynb": notebook, "timestamp.txt": "\ufeff2027-03-01"})
    subprocess.run([sys.executable, "-c", API], cwd=course.root, check=True)
    assert course.score("ann", "quiz") == FULL


def test_a_system_that_cannot_confine_names_the_setting(course):
    course.configure("from layerwise_grader.running import confine; confine.MIN_LANDLOCK = 10**6")
    assert "c.Grading.confine = False" in course.nbgrader("autograde", "quiz", status=1)
    assert course.score("ann", "quiz") is None
    course.configure("c.Grading.confine = False")
    course.nbgrader("autograde", "quiz")
    assert course.score("ann", "quiz") == FULL


def test_a_broken_setup_cell_gives_no_zeros(course):
    source = quiz(isolated=True)
    find(source, "setup").source += "\nimport a_module_of_no_name"
    course.add("quiz", {NAME: source})
    assert "a_module_of_no_name" in course.nbgrader("autograde", "quiz", status=1)
    assert course.score("ann", "quiz") is None


def test_verify_names_the_cell_and_the_cause(course):
    def verify():
        command = [sys.executable, "-m", "layerwise_grader", "verify"]
        return subprocess.run(command, cwd=course.root, capture_output=True, text=True)

    before = (course.root / "gradebook.db").read_bytes()
    assert verify().returncode == 0
    source = quiz(isolated=True)
    find(source, "double").source = find(source, "double").source.replace("2 * x", "-2 * x")
    find(source, "test_mean").source = "assert True"
    course.write_source("quiz", {NAME: source})
    done = verify()
    assert done.returncode == 1
    assert "test_double: the solution earns only 0: the sign is reversed" in done.stdout
    assert "test_mean: the blank notebook passes" in done.stdout
    assert (course.root / "gradebook.db").read_bytes() == before
