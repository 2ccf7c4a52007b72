"""Time the instructor's commands beside stock nbgrader, on the same hand-ins and in one run.

Stock grades one hand-in after another, so by default it is timed on a sample of the class and its
time is scaled up, counting its start-up once. `--sample 60` scales nothing, and takes hours.
"""

import argparse
import compileall
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from courses import Course
from lessons import LESSONS, ROOT, execute, printed, read, tagged

from layerwise_grader import bank

CLASS, CORES = 60, len(psutil.Process().cpu_affinity()) if sys.platform == "linux" else 2


def timed(course, *command, stdin=None):
    start = time.perf_counter()
    subprocess.run(
        command, cwd=course.root, input=stdin, text=True, capture_output=True, check=True
    )
    return time.perf_counter() - start


def nbgrader(course, *arguments):
    return timed(course, *course.command(*arguments))


def new_course(folder, lesson, size, stock=False):
    """A generated lesson and its class. Returns the course and the time to generate."""
    course = Course(folder, "c.Execute.timeout = 600" if stock else "", stock)
    shutil.copytree(ROOT / "source" / lesson, folder / "source" / lesson)
    seconds = nbgrader(course, "generate_assignment", lesson)
    course.students = [
        path.parts[-3] for path in bank.write_class(folder, lesson, max(size, CLASS))
    ]
    for student in course.students[size:]:
        shutil.rmtree(folder / "submitted" / student)
    del course.students[size:]
    return course, seconds


def cells_alone(lesson):
    """The solved cells that a score depends on, in a kernel that has its libraries loaded."""
    code = [cell for cell in read(lesson).cells if cell.cell_type == "code"]
    setup, *cells = [cell for cell in code if not tagged(cell, "live-figure", "demo")]
    load = "tf.keras;" * any("tf." in cell.source for cell in cells)
    start = f"{load} import time; _start = time.process_time()"
    return float(
        printed(execute([setup, start, *cells, "print(time.process_time() - _start)"])[-1])
    )


def compare(folder, lesson, sample):
    ours, _ = new_course(folder / "ours", lesson, CLASS)
    stock, _ = new_course(folder / "stock", lesson, sample, stock=True)
    start_up = nbgrader(stock, "--version")
    fast = nbgrader(ours, "autograde", lesson)
    serial = start_up + (nbgrader(stock, "autograde", lesson) - start_up) * CLASS / sample
    for student in stock.students:
        assert ours.grades(student, lesson) == stock.grades(student, lesson), student
    one = ["autograde", lesson, "--force", "--student"]
    xargs = ["xargs", "-n1", f"-P{CORES}", *stock.command(*one)]
    parallel = timed(stock, *xargs, stdin="\n".join(stock.students)) * CLASS / sample
    alone = [nbgrader(course, *one, stock.students[0]) for course in (ours, stock)]
    times = [seconds / CLASS for seconds in (serial, parallel, fast)] + [cells_alone(lesson)]
    ratios = serial / fast, parallel / fast, alone[1] / alone[0]
    row(lesson, *(f"{seconds:.2f}" for seconds in times), *(f"{ratio:.1f}x" for ratio in ratios))
    return ratios


def with_peak_memory(course, *arguments):
    """Seconds, and the most memory that the command's processes held together, in MB."""
    start, peak = time.perf_counter(), 0
    with psutil.Popen(
        course.command(*arguments), cwd=course.root, stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in [run, *run.children(True)]))
            time.sleep(0.1)
    assert run.returncode == 0
    return time.perf_counter() - start, peak / 2**20


def the_rest(folder, lesson):
    results = {}
    for size in (CLASS, 10 * CLASS):
        ours, generate = new_course(folder / f"ours{size}", lesson, size)
        stock, stock_generate = new_course(folder / f"stock{size}", lesson, 0, stock=True)
        seconds, memory = with_peak_memory(ours, "autograde", lesson)
        shutil.copytree(ours.root / "autograded", stock.root / "autograded")
        shutil.copy(ours.root / "gradebook.db", stock.root)
        some = ["--CourseDirectory.student_id=sample-00[1-6]"] * (size > CLASS)
        start_up = nbgrader(stock, "--version")
        stock_feedback = nbgrader(stock, "generate_feedback", lesson, *some) - start_up
        layerwise = [sys.executable, "-m", "layerwise_grader"]
        for what, pair in {
            "generate_assignment": (generate, stock_generate),
            "autograde": (seconds, None),
            "autograde, peak memory in MB": (memory, None),
            "autograde, nothing changed": (nbgrader(ours, "autograde", lesson), None),
            "generate_feedback": (
                nbgrader(ours, "generate_feedback", lesson),
                start_up + stock_feedback * (size / 6 if some else 1),
            ),
            "export": (nbgrader(ours, "export"), nbgrader(stock, "export")),
            "layerwise report": (timed(ours, *layerwise, "report", lesson), None),
            "layerwise --help": (timed(ours, *layerwise, "--help"), None),
        }.items():
            results.setdefault(what, []).extend("" if x is None else f"{x:.2f}" for x in pair)
    header(f"{lesson}, in seconds", "60 students", "stock", "600 students", "stock")
    for what, figures in results.items():
        row(what, *figures)


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", default=LESSONS)
    parser.add_argument("--sample", type=int, default=6, help="hand-ins that stock grades")
    parser.add_argument("--only", choices=["autograde", "rest"])
    options = parser.parse_args()
    compileall.compile_dir(ROOT / "src", quiet=1)  # pip has compiled the rest
    with tempfile.TemporaryDirectory() as scratch:
        if options.only != "rest":
            times = "stock", f"stock, xargs -P{CORES}", "Layerwise", "cells alone"
            header("seconds per hand-in", *times, "vs stock", "vs xargs", "vs stock, one student")
            ratios = [
                compare(Path(scratch, name), name, options.sample) for name in options.lessons
            ]
            means = map(statistics.geometric_mean, zip(*ratios, strict=True))
            row("geometric mean", "", "", "", "", *(f"{mean:.1f}x" for mean in means))
        if options.only != "autograde":
            the_rest(Path(scratch), options.lessons[:2][-1])


if __name__ == "__main__":
    main()
