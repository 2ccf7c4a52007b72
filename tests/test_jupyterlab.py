"""A student at work on lesson 3, in real JupyterLab."""

import re
import shutil

import nbformat
import pytest
from browser import CHROMIUM, Notebook, chromium, drag, jupyterlab
from lessons import ROOT, read
from nbgrader.preprocessors import ClearHiddenTests, ClearSolutions
from playwright.sync_api import expect

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

LESSON, NAME = "03_forward_pass", "forward_pass.ipynb"
SOLUTIONS = {cell.id: cell.source for cell in read(LESSON).cells}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    notebook, resources = read(LESSON), {}
    for step in (ClearSolutions, ClearHiddenTests):
        notebook, resources = step().preprocess(notebook, resources)
    nbformat.write(notebook, folder / NAME)
    shutil.copy(ROOT / "util.py", folder)
    return folder


@pytest.fixture(scope="module")
def lab(folder):
    with jupyterlab(folder) as address, chromium() as page:
        yield page, address


@pytest.fixture(scope="module")
def notebook(lab):
    page, address = lab
    notebook = Notebook(page, address(f"lab/tree/{NAME}"))
    notebook.run("from util import *")
    notebook.run("def relu(")
    return notebook


def solve(notebook, *exercises):
    for name in exercises:
        notebook.write(f"def {name}(", SOLUTIONS[name])


def live_figure(notebook, call):
    figure = notebook.run(call).locator(".layerwise-live")
    figure.scroll_into_view_if_needed()
    notebook.wait_for(lambda: len(picture(figure)) > 20_000)  # a blank canvas compresses to less
    return figure


def picture(figure):
    return figure.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")


def test_the_maths_is_rendered(notebook):
    prose = notebook.page.locator(".jp-RenderedMarkdown")
    expect(prose.filter(has_text="$")).to_have_count(0)
    expect(prose.last.locator("mjx-container").first).to_be_attached()
    assert prose.locator("mjx-container[display=true]").count() >= 10
    assert prose.locator("mjx-merror").count() == 0


def test_a_check_names_the_mistake_and_then_passes(notebook):
    def report():
        return notebook.run("def test_accuracy(").locator(".jp-OutputArea")

    notebook.run("def accuracy(")
    expect(report()).to_contain_text("not written yet")

    notebook.write(
        "def accuracy(", "def accuracy(scores, y):\n    return sum(predict(scores) == y)"
    )
    expect(report()).to_contain_text(
        re.compile("likely cause +this is the number of right answers")
    )
    expect(report()).not_to_contain_text("Traceback")

    solve(notebook, "accuracy")
    expect(report()).to_contain_text("✓ accuracy: all checks passed")


def test_a_slider_redraws_the_figure(notebook):
    solve(notebook, "dense", "h")
    figure = live_figure(notebook, "explore_forward_pass(h)")
    first = picture(figure)
    handle = figure.locator(".noUi-handle").first

    handle.press("ArrowLeft")
    notebook.wait_for(lambda: picture(figure) != first)
    for key in ["ArrowLeft"] * 4 + ["ArrowRight"] * 5:
        handle.press(key)
    notebook.wait_for(lambda: picture(figure) == first)


def test_digits_drawn_with_the_mouse_are_recognised(notebook):
    solve(notebook, "dense", "h", "flatten_and_scale")
    figure = live_figure(notebook, "draw_a_digit(")
    axes = "__import__('layerwise').live.LiveFigure.showing['Draw a digit'].figure.axes"
    left, bottom, right, top = notebook.evaluate(f"{axes}[0].get_position().extents.tolist()")
    canvas = figure.locator("canvas").first.bounding_box()

    def on_page(x, y):
        x, y = left + x * (right - left), top - y * (top - bottom)
        return canvas["x"] + x * canvas["width"], canvas["y"] + (1 - y) * canvas["height"]

    small_seven_in_a_corner = [[(0.65, 0.6), (0.9, 0.6), (0.75, 0.95)]]
    four_in_two_strokes = [[(0.35, 0.1), (0.2, 0.55), (0.8, 0.55)], [(0.65, 0.15), (0.62, 0.9)]]
    for digit, strokes in [(7, small_seven_in_a_corner), (4, four_in_two_strokes)]:
        for stroke in strokes:
            drag(notebook.page, [on_page(*point) for point in stroke])
        assert notebook.evaluate(f"{axes}[2].get_title()").startswith(f"reads {digit} ")
        figure.get_by_role("button", name="Clear").click()


@pytest.mark.parametrize("trusted", [True, False])
def test_a_saved_figure_reopens_as_a_picture(notebook, lab, folder, trusted):
    solve(notebook, "dense", "h")
    live_figure(notebook, "explore_forward_pass(h)")
    expect(notebook.cell("explore_forward_pass(h)").locator(".layerwise-still")).to_be_hidden()
    notebook.command("docmanager:save")

    saved = nbformat.read(folder / NAME, 4)
    saved.metadata.copy_name = name = f"copy_{trusted}.ipynb"  # which voids the signature
    nbformat.write(saved, folder / name)
    page, address = lab
    if trusted:
        assert page.request.post(address(f"api/contents/{name}/trust")).ok

    with page.context.browser.new_page() as other:
        reopened = Notebook(other, address(f"lab/workspaces/{trusted}/tree/{name}"))
        output = reopened.cell("explore_forward_pass(h)").locator(".jp-OutputArea")
        expect(output.locator("img")).to_be_visible()
        expect(output).to_contain_text("Run this cell")
        if trusted:  # only then is the widget tried, and its error must stay out of sight
            expect(output.get_by_text("model not found")).to_be_attached()
        assert not re.search("error|widget|display", output.inner_text(), re.IGNORECASE)
