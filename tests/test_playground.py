"""Lesson 6's Playground, played in a real kernel and in real JupyterLab."""

import shutil

import nbformat
import pytest
from browser import CHROMIUM, Notebook, chromium, jupyterlab
from lessons import ROOT, execute, is_exercise, read, tagged
from nbformat.v4 import new_code_cell

PROBE = """
from layerwise.live import LiveFigure
live = LiveFigure.showing["Playground"]
curve = live.figure.axes[-1].lines[0]
print(len(curve.get_ydata()), curve.get_ydata()[-1])
"""


@pytest.fixture
def lesson():
    """The solved lesson, cut down to the Playground and what it needs."""
    lesson = read("06_training")
    named = ("loss-and-gradients", "playground")
    lesson.cells = [
        c for c in lesson.cells if tagged(c, "setup") or is_exercise(c) or c.id in named
    ]
    return lesson


def test_running_its_cell_again_stops_the_old_playground(lesson):
    play = "import asyncio; live.buttons[0].click()"
    count = "await asyncio.sleep(0.3); print(len(curve.get_ydata()))"
    again = lesson.cells[-1].source
    *_, playing, _, closed, later = execute(
        [*lesson.cells, PROBE, play, count, again, count, count]
    )
    assert int(playing.outputs[0].text) > 1
    assert later.outputs[0].text == closed.outputs[0].text


@pytest.fixture
def notebook(lesson, tmp_path):
    lesson.cells += [new_code_cell(PROBE), new_code_cell()]
    nbformat.write(lesson, tmp_path / "playground.ipynb")
    shutil.copy(ROOT / "util.py", tmp_path)
    with jupyterlab(tmp_path) as address, chromium() as page:
        notebook = Notebook(page, address("lab/tree/playground.ipynb"))
        notebook.command("notebook:run-all-cells")
        notebook.wait_until_idle()
        yield notebook


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_it_learns_while_other_cells_run_and_stops_when_paused(notebook):
    figure = notebook.page.locator(".layerwise-live")
    play, pause = (figure.get_by_role("button", name=name) for name in ("Play", "Pause"))

    def epochs_and_loss():
        notebook.page.wait_for_timeout(300)
        output = notebook.run("curve.get_ydata").locator(".jp-OutputArea-output")
        return tuple(map(float, output.inner_text().split()))

    def picture():
        return figure.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")

    _, first_loss = epochs_and_loss()
    play.click()
    pause.wait_for()
    first_picture = picture()
    assert any(epochs_and_loss()[1] < first_loss / 10 for _ in range(100))
    assert pause.is_visible() and picture() != first_picture

    pause.click()
    play.wait_for()
    assert epochs_and_loss() == epochs_and_loss()
