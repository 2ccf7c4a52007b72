"""What holds for every lesson: its form, and how it runs when solved and when untouched."""

import ast
import re

import pytest
from lessons import (
    LESSONS,
    ROOT,
    execute,
    failure,
    grading,
    is_exercise,
    is_test,
    printed,
    read,
    tagged,
)
from nbgrader.preprocessors import ClearSolutions

pytestmark = pytest.mark.parametrize("lesson", LESSONS)

WAITING = """
from layerwise.live import LiveFigure
print(*(figure.waiting or "drawn" for figure in LiveFigure.showing.values()), sep="\\n")
"""
COUNT_LIVING = """
import gc, ipywidgets, matplotlib.figure
gc.collect()
figures = sum(type(thing) is matplotlib.figure.Figure for thing in gc.get_objects())
print(figures, len(ipywidgets.widgets.widget._instances))
"""
# The cell that prints a lesson's accuracy on the test digits, and the least percentage allowed.
ACCURACIES = {
    "03_forward_pass": ("test_set", 98),
    "06_training": ("test-once", 97),
    "08_keras": ("final", 98),
}


def functions(source):
    """Each function's arguments and body, without docstring or comments."""
    found = {}
    for node in ast.parse(re.sub(r"(?m)^%.*", "", source)).body:
        if isinstance(node, ast.FunctionDef):
            node.body = node.body[bool(ast.get_docstring(node)) :]
            found[node.name] = ast.unparse(node)
    return found


def test_form(lesson):
    notebook = read(lesson)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    exercises = [grading(cell)["grade_id"] for cell in code if is_exercise(cell)]
    tests = [cell for cell in code if is_test(cell)]
    written = [c for c in notebook.cells if grading(c).get("grade") and grading(c)["solution"]]

    assert notebook.metadata.layerwise == {"isolated_tests": True}
    assert code[0].source == "%matplotlib widget\nfrom util import *" and tagged(code[0], "setup")
    assert len(exercises) >= 8 and written
    assert sum(tagged(cell, "live-figure") for cell in code) >= 3
    assert [grading(cell)["grade_id"] for cell in tests] == [f"test_{name}" for name in exercises]
    assert all("### BEGIN HIDDEN TESTS" in cell.source for cell in tests)
    assert all(cell.metadata.jupyter.source_hidden for cell in tests)
    assert all(grading(cell).get("locked") for cell in code if not is_exercise(cell))
    assert not any(cell.outputs for cell in code)
    assert not any("\\newcommand" in cell.source for cell in notebook.cells)
    assert (ROOT / "source" / lesson / "util.py").resolve() == ROOT / "util.py"


def test_given_functions_are_the_earlier_solutions(lesson):
    solutions = {}
    for earlier in LESSONS[: LESSONS.index(lesson)]:
        for cell in filter(is_exercise, read(earlier).cells):
            solutions |= functions(cell.source)
    for cell in read(lesson).cells:
        if tagged(cell, "setup"):
            given = functions(cell.source)
            assert given == {name: solutions.get(name) for name in given}


def test_solved_lesson_runs_cleanly_reads_digits_and_leaks_no_figure(lesson):
    cells = [cell for cell in read(lesson).cells if cell.cell_type == "code"]
    figures = [cell for cell in cells if tagged(cell, "live-figure")]
    again = [cell.source for cell in figures]
    ran = execute([*cells, WAITING, COUNT_LIVING, *again, COUNT_LIVING])
    waiting, before, after = ran[len(cells)], ran[len(cells) + 1], ran[-1]

    for cell in cells:
        assert not failure(cell), f"{cell.source}\n{failure(cell)}"
        assert not printed(cell, "stderr"), cell.source
    assert printed(waiting).splitlines() == ["drawn"] * len(figures)
    assert all("image/png" in cell.outputs[-1].data for cell in figures)
    living = [[int(count) for count in printed(cell).split()] for cell in (before, after)]
    assert all(0 < now <= then for then, now in zip(*living, strict=True))
    if lesson in ACCURACIES:
        name, least = ACCURACIES[lesson]
        (report,) = (printed(cell) for cell in cells if cell.id == name)
        percentage = re.findall(r"([\d.]+)%", report)[0]
        assert float(percentage) >= least, report


def test_untouched_lesson_fails_every_test_and_no_figure(lesson):
    notebook, _ = ClearSolutions().preprocess(read(lesson), {})
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    *_, waiting = execute([*cells, WAITING])

    for cell in cells:
        if is_test(cell):
            assert "not written yet" in (failure(cell) or ""), f"{cell.source}\n{failure(cell)}"
        elif tagged(cell, "live-figure", "setup"):
            assert not failure(cell), f"{cell.source}\n{failure(cell)}"
    assert {line.split()[0] for line in printed(waiting).splitlines()} == {"Waiting"}
