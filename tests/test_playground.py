"""Lesson 6's Playground, played in real JupyterLab."""

import shutil

import nbformat
import pytest
from browser import CHROMIUM, Notebook, chromium, jupyterlab
from lessons import ROOT, is_exercise, read, tagged
from nbformat.v4 import new_code_cell

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

PROBE = """
from layerwise.live import LiveFigure
losses = LiveFigure.showing["Playground"].figure.axes[-1].lines[0].get_ydata()
print(len(losses), losses[-1])
"""


@pytest.fixture
def notebook(tmp_path):
    """The solved lesson, cut down to what the Playground needs, and run."""
    lesson = read("06_training")
    lesson.cells = [
        cell
        for cell in lesson.cells
        if tagged(cell, "setup")
        or is_exercise(cell)
        or cell.id in ("loss-and-gradients", "playground")
    ] + [new_code_cell(PROBE), new_code_cell()]
    nbformat.write(lesson, tmp_path / "playground.ipynb")
    shutil.copy(ROOT / "util.py", tmp_path)
    with jupyterlab(tmp_path) as address, chromium() as page:
        notebook = Notebook(page, address("lab/tree/playground.ipynb"))
        notebook.command("notebook:run-all-cells")
        notebook.wait_until_idle()
        yield notebook


def test_it_learns_while_other_cells_run_and_stops_when_paused(notebook):
    page = notebook.page

    def epochs_and_loss():
        output = notebook.run("losses[-1]").locator(".jp-OutputArea-output")
        return tuple(map(float, output.inner_text().split()))

    def picture():
        return page.locator(".layerwise-live canvas").first.evaluate("canvas => canvas.toDataURL()")

    def button(name):
        return page.locator(".layerwise-live").get_by_role("button", name=name)

    _, first_loss = epochs_and_loss()
    button("Play").click()
    button("Pause").wait_for()
    first_picture = picture()
    while (progress := epochs_and_loss())[0] < 30:
        assert button("Pause").is_visible()
    assert progress[1] < first_loss / 10
    assert picture() != first_picture

    button("Pause").click()
    button("Play").wait_for()
    paused = epochs_and_loss()
    page.wait_for_timeout(500)
    assert epochs_and_loss() == paused
