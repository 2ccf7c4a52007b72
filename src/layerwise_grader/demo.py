"""`layerwise demo`: an instructor's week, on a scratch course and a model-written class."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from layerwise_grader import bank, course
from layerwise_grader.errors import UserError
from layerwise_grader.pages.report import write_report
from layerwise_grader.running import confine
from layerwise_grader.standing import standings

CLASS_SIZE = 10
MARKER = ".made-by-layerwise-demo"


def demo(folder: Path) -> None:
    if (folder / MARKER).exists():
        shutil.rmtree(folder)
    course.init(folder)
    (folder / MARKER).touch()
    if not confine.is_possible():
        with (folder / course.CONFIG).open("a") as config:
            config.write("c.Grading.confine = False  # the demo runs only our own answers\n")

    _nbgrader(folder, "generate_assignment", "*", "--log-level=WARN")
    coursedir = course.load(folder)
    with course.open_gradebook(coursedir) as gradebook:
        lessons = sorted(assignment.name for assignment in gradebook.assignments)
        gradebook.update_or_create_assignment(lessons[0], duedate="2027-03-01 12:00 UTC")
    hand_ins = [bank.write_class(folder, name, CLASS_SIZE, i) for i, name in enumerate(lessons)]
    renamed, late, missing = hand_ins[0][-3:]
    renamed.rename(renamed.with_stem(f"{renamed.stem} (1)"))
    late.with_name("timestamp.txt").write_text("2027-03-01T15:30:00+01:00")
    shutil.rmtree(missing.parent)

    _nbgrader(folder, "autograde", "*")
    _nbgrader(folder, "generate_feedback", "*")
    reports = [write_report(coursedir, lesson) for lesson in lessons]
    with course.open_gradebook(coursedir) as gradebook:
        print(
            f"\n{'Scores of sample':20}", *(f"{n:4}" for n in range(1, CLASS_SIZE + 1)), " out of"
        )
        for lesson in lessons:
            row = standings(coursedir, gradebook, lesson)
            scores = ("   -" if s.score is None else f"{s.score:4g}" for s in row)
            print(f"{lesson:20}", *scores, f"{row[0].maximum:7g}")
    feedback = min(folder.glob(f"feedback/*/{lessons[0]}/*.html"))
    print("\nEach lesson's written question still waits for a person's mark.")
    print(f"A student's feedback: {feedback.as_uri()}\nThe class's report:   {reports[0].as_uri()}")


def _nbgrader(folder: Path, *arguments: str) -> None:
    print(f"\n$ nbgrader {shlex.join(arguments)}", flush=True)
    if subprocess.run([sys.executable, "-m", "nbgrader", *arguments], cwd=folder).returncode:
        raise UserError(f"`nbgrader {arguments[0]}` failed in {folder}.")
