"""`nbgrader validate` runs the cells that grading runs, and so sits through no training."""

from nbformat import NotebookNode
from nbgrader.utils import is_solution

from layerwise_grader.assignment import is_test
from layerwise_grader.reading.rebuild import Placed
from layerwise_grader.running.steps import worth_running

_SKIP = "skip-execution"


def skip_as_grading_does(notebook: NotebookNode) -> NotebookNode:
    for cell in notebook.cells:
        if is_test(cell) or is_solution(cell):  # a skipped test would count as passed
            cell.metadata.tags = [tag for tag in cell.metadata.get("tags", []) if tag != _SKIP]
    running = dict(worth_running([Placed(cell, cell.source) for cell in notebook.cells]))
    for n, cell in enumerate(notebook.cells):
        if n not in running:
            cell.metadata.tags = [*cell.metadata.get("tags", []), _SKIP]
    return notebook
