"""A marker at work in Formgrader, in real JupyterLab, on a hand-in that is full of script."""

import re
from urllib.parse import quote, urlsplit

import pytest
from browser import CHROMIUM, chromium, jupyterlab
from homework import Homework, parse, picture, rows
from nbformat.v4 import new_code_cell, new_markdown_cell, new_raw_cell
from playwright.sync_api import expect

from layerwise_grader import course
from layerwise_grader.pages.report import write_report

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed"),
    pytest.mark.xdist_group("formgrader"),
]

SCRIPT = "window.ran=1"
TAG = f"<img src=x onerror={SCRIPT}>"
STUDENT = f'";{SCRIPT};"{TAG}'
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" onload="{SCRIPT}"><script>{SCRIPT}</script></svg>'
HTML = f"{TAG}<script>{SCRIPT}</script><a href='files/javascript:{SCRIPT}'>a</a>{SVG}"
BUNDLES = {
    "text/plain": HTML,
    "text/html": f'{HTML}<iframe srcdoc="{TAG}"></iframe><img src="/logout">',
    "text/markdown": HTML,
    "text/latex": rf"$\text{{{TAG}}}$ {HTML}",
    "image/svg+xml": SVG,
    "image/png": f'">{TAG}',
    "application/javascript": SCRIPT,
}
OWN = [
    new_code_cell("import matplotlib.pyplot as plt\nplt.plot([1, 4, 9])\nplt.show()"),
    new_code_cell(f"for kind in {BUNDLES!r}.items():\n    display(dict([kind]), raw=True)"),
    new_code_cell(f"print({HTML!r})\nraise ValueError({HTML!r})"),
    new_markdown_cell(f"[b](javascript:{SCRIPT}) $\\href{{javascript:{SCRIPT}}}{{c}}$\n\n{HTML}"),
    new_markdown_cell(f"```mermaid\n{TAG}\n```"),
    new_markdown_cell(
        "![](attachment:a) ![](attachment:b)",
        attachments={"a": {"image/png": f'">{TAG}'}, "b": {"image/png": picture("green")}},
    ),
    new_raw_cell(HTML, metadata={"raw_mimetype": "text/html"}),
]
# Whatever ran, or would with a click or with less luck
ACTIVE = """() => [window.ran, ...[...document.querySelectorAll('*')].filter(element =>
    [...element.attributes].some(({name, value}) =>
        /^(on|srcdoc)/.test(name) && value.includes('window.ran') ||
        /href|src/.test(name) && /^javascript:window|^.logout/.test(value))
).map(element => element.outerHTML)].filter(Boolean)"""


@pytest.fixture(scope="module")
def homework(tmp_path_factory):
    homework = Homework(tmp_path_factory.mktemp("formgrader"))
    square = f"def square(x):\n    raise ValueError({TAG!r})"
    folder = homework.hand_in(STUDENT, OWN, square=square, why="# why\nIt has $x^2$.")
    (folder / "sums.ipynb").rename(folder / f"sums {TAG}.ipynb")
    (folder / "page.html").write_text(HTML)
    (folder / "drawing.svg").write_text(SVG)
    with homework.gradebook() as gradebook:
        gradebook.add_student(STUDENT, first_name=TAG, last_name=TAG)
    return homework


@pytest.fixture(scope="module")
def lab(homework):
    """The page, and a function that opens a part of Formgrader, once the hand-in is graded."""
    with jupyterlab(homework.root) as address, chromium() as page:
        # Formgrader would fetch MathJax from the web.
        page.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", None), _refuse)

        page.goto(address("lab"))  # to log in
        page.wait_for_function("window.jupyterapp?.commands.hasCommand('nbgrader:open-formgrader')")

        def visit(path):
            page.goto(address(f"formgrader/{quote(path)}"), wait_until="networkidle")

        press(page, visit, "autograde")
        yield page, visit


def _refuse(route):
    route.abort()


def press(page, visit, button):
    visit("manage_submissions/ps1")
    page.click(f"td.{button} a")
    expect(page.locator(".modal-title")).to_have_text("Success")
    assert page.evaluate(ACTIVE) == []


@pytest.fixture
def marking(homework, lab):
    with homework.gradebook() as gradebook:
        return f"submissions/{gradebook.find_submission_notebook('sums', 'ps1', STUDENT).id}/"


def test_a_students_pictures_are_shown_to_the_marker(lab, marking):
    page, visit = lab
    visit(marking)
    plot = page.locator(".code_cell", has_text="plt.plot").locator("img")
    assert plot.evaluate("image => image.naturalWidth") > 300
    attached = page.locator(f".text_cell img[src$='{picture('green')}']")
    assert attached.evaluate("image => image.naturalWidth") == 4


def test_a_mark_and_a_comment_reach_the_feedback(homework, lab, marking):
    page, visit = lab
    visit(marking)
    for field, entry in ("input#why", "1.5"), ("#why-comment", "Say *why* it matters."):
        with page.expect_response(re.compile("api/(grade|comment)/")):
            page.fill(field, entry)
            page.locator(field).blur()
    press(page, visit, "generate-feedback")
    _, score, why = rows(parse(homework.feedback(STUDENT)).table)[2]
    assert score == "1.5 / 2" and why.endswith("Say why it matters.")


def test_nothing_of_a_students_runs_in_formgrader(lab, marking):
    page, visit = lab
    lists = ["gradebook/ps1/sums", "manage_students", f"manage_students/{STUDENT}"]
    for path in [marking, *lists, f"manage_students/{STUDENT}/ps1"]:
        visit(path)
        assert page.evaluate(ACTIVE) == [], path
    expect(page.locator("td.name a")).to_have_text(["sums", "words"])  # the id still finds them
    for name in ("page.html", "drawing.svg"):
        for served in (name, f"{name}.txt"):
            visit(marking + served)
            assert page.evaluate(ACTIVE) == [], served
        assert SCRIPT in page.inner_text("pre")


def test_nor_in_feedback_or_the_report_even_without_their_policy(homework, lab):
    assert homework.run("GenerateFeedback")
    page = lab[0].context.browser.new_page(bypass_csp=True)
    fetched = []
    page.route("**", lambda route: (fetched.append(route.request.url), route.abort()))
    for path in homework.feedback(STUDENT), write_report(course.load(homework.root), "ps1"):
        page.set_content(path.read_text(encoding="utf-8"))
        assert page.evaluate(ACTIVE) == fetched == []
        assert f"ValueError: {TAG}" in page.inner_text("main")
