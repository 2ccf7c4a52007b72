"""Reading the lessons, and running cells in a real kernel."""

import os
import re
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

ROOT = Path(__file__).parent.parent
LESSONS = sorted(path.parent.name for path in ROOT.glob("source/*/*.ipynb"))
HIDDEN = re.compile(r" *### BEGIN HIDDEN TESTS\n.*?### END HIDDEN TESTS\n?", re.DOTALL)


def read(lesson, folder="source"):
    (path,) = (ROOT / folder / lesson).glob("*.ipynb")
    return nbformat.read(path, 4)


def grading(cell):
    return cell.metadata.get("nbgrader", {})


def tagged(cell, *tags):
    return bool(set(tags) & set(cell.metadata.get("tags", [])))


def is_exercise(cell):
    return cell.cell_type == "code" and grading(cell).get("solution")


def is_test(cell):
    return grading(cell).get("grade") and not grading(cell).get("solution")


def printed(cell, stream="stdout"):
    return "".join(output.text for output in cell.outputs if output.get("name") == stream)


def failure(cell):
    """The report of the cell's error, or None."""
    errors = ["\n".join(out.traceback) for out in cell.outputs if out.output_type == "error"]
    return re.sub(r"\x1b\[[0-9;]*m", "", errors[0]) if errors else None


def execute(cells):
    """Run cells, or strings of code, in a fresh kernel. Returns them with their outputs."""
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    notebook = new_notebook()
    notebook.cells = cells
    client = NotebookClient(notebook, allow_errors=True, timeout=600, store_widget_state=False)
    path = os.pathsep.join([str(ROOT), str(ROOT / "src")])
    with tempfile.TemporaryDirectory() as folder:
        client.km = client.create_kernel_manager()
        client.km.transport, client.km.ip = "ipc", f"{folder}/kernel"
        client.execute(cwd=folder, env=os.environ | {"PYTHONPATH": path})
    return cells
