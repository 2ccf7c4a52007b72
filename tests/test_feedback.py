"""`nbgrader generate_feedback`, and the Markdown and maths in its pages."""

import json
import logging
import re
import shutil
from xml.etree import ElementTree

import pytest
from homework import SECRETS, Homework, parse, picture, rows, words
from lessons import LESSONS, read
from nbformat.v4 import new_code_cell, new_markdown_cell

from layerwise_grader.assignment import grade_id, load_notebook
from layerwise_grader.pages import inert, markup, mathml

pytestmark = pytest.mark.xdist_group("feedback")

STUDENTS = {"ada", "bob", "cy", "cut", "dee[2]"}
SHOW = f"from IPython.display import display\ndisplay({{'image/png': '{picture('green')}'}}, raw=1)"
PRYING = "def square(x):\n    print('given', x)\n    return x * abs(x)"


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    homework = Homework(tmp_path_factory.mktemp("feedback"))
    homework.configure("c.LatePenalty.percent_per_day = 20")
    own = [new_code_cell(SHOW), new_markdown_cell("![mine](mine.png) ![](../../bob/ps1/his.png)")]
    folder = homework.hand_in("ada", own)
    (folder / "submission_secret.txt").write_text("abc")
    shutil.copy(homework.root / "source/ps1/pictures/red dot.png", folder / "mine.png")
    shutil.copy(folder / "mine.png", homework.hand_in("bob", square=PRYING) / "his.png")
    (homework.hand_in("cy", square=None, why=None) / "words.ipynb").unlink()
    for notebook in homework.hand_in("cut").glob("*.ipynb"):
        notebook.write_text(notebook.read_text()[:200])
    folder = homework.hand_in("dee[2]", at="2027-03-01 15:00 UTC")
    (folder / "sums.ipynb").rename(folder / "sums (1).ipynb")
    assert not homework.run("Autograde")  # because of cut
    assert homework.run("GenerateFeedback")
    return homework


@pytest.fixture
def homework(graded, tmp_path):
    return graded.copy(tmp_path)


def scores(homework, student):
    return {title: rest for title, *rest in rows(parse(homework.feedback(student)).table)}


def having_pages(homework):
    return {page.parts[-3] for page in homework.root.glob("feedback/*/ps1/sums.html")}


def test_only_pages_and_what_release_needs_are_written(graded):
    assert having_pages(graded) == STUDENTS
    written = {path.name for path in graded.feedback("ada").parent.iterdir()}
    assert written == {"sums.html", "words.html", "timestamp.txt", "submission_secret.txt"}


def test_each_lost_point_has_a_cause_and_a_link_to_its_exercise(graded):
    assert scores(graded, "bob") == {
        "Squares": ["0 / 2", "a hidden test fails with AssertionError"],
        "test_sign": ["1 / 3", "the tests give partial credit"],
        "Why positive?": ["? / 2", "not yet marked"],
        "Tidy up": ["? / 1", "not yet marked"],
    }
    page = parse(graded.feedback("bob"))
    assert words(page.select_one(".total")).startswith("1 / 8 so far, with 3 not yet marked")
    targets = [page.find(id=link["href"][1:]) for link in page.table("a")]
    assert [words(target.h2) for target in targets] == [*scores(graded, "bob")]
    assert "return x * abs(x)" in words(targets[0].select_one(".answer"))
    assert "Some reading" not in words(targets[0])


def test_blank_and_absent_work_is_named(graded):
    assert scores(graded, "cy")["Why positive?"] == ["0 / 2", "no answer was given"]
    assert "not written yet" in scores(graded, "cy")["Squares"][1]
    assert "words.ipynb was not in your hand-in" in words(parse(graded.feedback("cy", "words")))


def test_unreadable_work_gets_its_cause_and_no_score(graded):
    page = parse(graded.feedback("cut"))
    cause = json.loads((graded.root / "autograded/cut/ps1/receipt.json").read_text())["problem"]
    assert cause and f"could not be read: {cause}" in words(page)
    assert not page.select(".total, .score")


def test_lateness_and_repairs_are_told(graded):
    page = parse(graded.feedback("dee[2]"))
    late, repaired = map(words, page.select(".notice"))
    with graded.gradebook() as gradebook:
        work = gradebook.find_submission_notebook("sums", "ps1", "dee[2]")
        penalty = work.late_submission_penalty
    assert late.startswith(f"Late by 3 hours. A penalty of {penalty:g} is taken from the 5")
    assert 0 < float(page.select_one(".total strong").text) == 5 - penalty < 5
    assert "sums (1).ipynb" in repaired


def test_pictures_and_maths_are_in_the_page_itself(graded):
    page = parse(graded.feedback("ada"))
    images = [image.get("src", "").removeprefix("data:image/png;base64,") for image in page("img")]
    assert images == [*map(picture, ["red", "blue", "green", "red"]), ""]  # the last is bob's
    assert [words(math) for math in page.select(".answer math")] == ["(−x)2=x2", "x<x+1"]
    assert not page(["script", "link"])
    policy = page.find("meta", {"http-equiv": "Content-Security-Policy"})["content"]
    assert policy.startswith("default-src 'none'")


def test_no_secret_is_shown(graded):
    instructors = (graded.root / "autograded/bob/ps1/sums.ipynb").read_text()
    assert SECRETS[0] in instructors and SECRETS[3] in instructors
    for path in graded.root.glob("feedback/*/ps1/*.html"):
        assert [secret for secret in SECRETS if secret in words(parse(path))] == []
    assert "assert square(3) == 9" in words(parse(graded.feedback("bob")))


def test_work_graded_by_stock_nbgrader_cannot_unlock_hidden_output(homework):
    folder = homework.root / "autograded/bob/ps1"
    (folder / "receipt.json").unlink()
    notebook = load_notebook(folder / "sums.ipynb")
    (test,) = (cell for cell in notebook.cells if grade_id(cell) == "test_square")
    test.outputs.insert(0, {"output_type": "stream", "name": "stdout", "text": "given -8675309"})
    test.metadata.layerwise = {"outputs_shown": 99}
    withdrawn = test.metadata.nbgrader | {"grade_id": "since_removed"}
    notebook.cells.append(test | {"metadata": {"nbgrader": withdrawn}})
    (folder / "sums.ipynb").write_text(json.dumps(notebook))
    assert homework.run("GenerateFeedback")
    assert SECRETS[0] not in homework.feedback("bob").read_text()
    assert scores(homework, "bob")["Squares"] == ["0 / 2", "a test fails"]


def test_only_pages_that_are_out_of_date_are_rewritten(homework):
    for student in ("ada", "bob"):
        with homework.feedback(student).open("a") as page:
            page.write("<p>P.S.</p>")
    homework.mark("ada", "why", 1.5, "Not for <class 'complex'>: $i^2 = -1$")
    homework.hand_in("cy")
    homework.run("Autograde")
    assert homework.run("GenerateFeedback")
    score, why = scores(homework, "ada")["Why positive?"]
    assert score == "1.5 / 2" and why.endswith("Not for <class 'complex'>: i2=−1")
    assert scores(homework, "cy")["Squares"] == ["2 / 2", ""]
    assert "P.S." in homework.feedback("bob").read_text()
    assert homework.run("GenerateFeedback", force=True)
    assert "P.S." not in homework.feedback("bob").read_text()


def test_nbgraders_choices_permissions_and_hooks_hold(homework):
    shutil.rmtree(homework.root / "feedback")
    homework.configure("c.GenerateFeedback.permissions = 640")
    for when in ("pre", "post"):
        count = "len([*course.glob('feedback/*/ps1/*.html')])"
        hook = f"print({when!r}, len(notebooks), {count}, file=(course / 'log').open('a'))"
        homework.configure(
            f"c.GenerateFeedback.{when}_convert_hook = lambda notebooks, **_: {hook}"
        )
    assert homework.run("GenerateFeedback", student_id="dee[2]", notebook_id="w*")
    assert [*homework.root.glob("feedback/*/*/*.html")] == [homework.feedback("dee[2]", "words")]
    assert homework.feedback("dee[2]", "words").stat().st_mode & 0o777 == 0o640
    assert (homework.root / "log").read_text() == "pre 1 0\npost 1 1\n"
    assert homework.run("GenerateFeedback", True, student_id_exclude="ada,cy", notebook_id="sums")
    assert having_pages(homework) == STUDENTS - {"ada", "cy"}
    assert homework.feedback("dee[2]", "words").exists()
    assert not homework.run("GenerateFeedback", student_id="nobody")
    assert not homework.run("GenerateFeedback", notebook_id="nothing")


def test_one_students_trouble_stops_no_other_and_leaves_no_old_page(homework, caplog):
    (homework.root / "autograded/bob/ps1/sums.ipynb").write_text("{")
    (homework.hand_in("ada") / "submission_secret.txt").write_text("handed in again")
    homework.feedback("dee[2]").unlink()
    with caplog.at_level(logging.ERROR):
        assert not homework.run("GenerateFeedback")
    assert having_pages(homework) == STUDENTS - {"ada", "bob"}
    assert "'ada': their latest work needs `nbgrader autograde ps1`" in caplog.text
    assert "'bob'" in caplog.text


@pytest.mark.parametrize("lesson", LESSONS)
def test_every_formula_of_a_lesson_is_understood(lesson):
    for cell in read(lesson).cells:
        if cell.cell_type == "markdown":
            prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", cell.source)
            html = markup.render(prose)
            assert html.count("<math") == len(re.findall(r"(?s)(\$\$?).+?\1", prose)), cell.id
            assert not re.search(r"[$\\]|>&amp;<", html), cell.id


@pytest.mark.parametrize(
    ("latex", "path", "texts"),
    [
        (r"\begin{aligned} a &= b \\ &= c \end{aligned}", ".//mtr/mtd[2]", ["=b", "=c"]),
        (r"x = \begin{bmatrix} 1 \\ 2 \end{bmatrix}", ".//mtable/..", ["[12]"]),
        (r"\boldsymbol{\theta} \mathbf{w} \mathbf{10}", ".", ["𝜽𝐰𝟏𝟎"]),
        (r"\arg\max \operatorname{ReLU}", ".//mi", ["arg\u2009max", "ReLU"]),
        (r"\lVert w \rVert", ".//mo[@stretchy='false']", ["‖", "‖"]),
        (r"1 - x = -2", ".//mo[@form='prefix']", ["−"]),
    ],
)
def test_maths_is_written_for_chromium(latex, path, texts):
    math = ElementTree.fromstring(re.sub(' xmlns="[^"]*"', "", mathml.convert(latex, "block")))
    assert ["".join(element.itertext()) for element in math.findall(path)] == texts


def test_maths_that_is_broken_or_defines_macros_is_shown_as_written():
    assert "<math" not in markup.render(r"$\newcommand{\a}{xx} \newcommand{\b}{\a\a} \b$")
    assert markup.render("$x^ <b>^$").strip() == "<p><code>x^ &lt;b&gt;^</code></p>"


def test_markdown_made_inert_still_reads_the_same():
    plain, rich = "So $x^2$ is *never* negative.", "# Proof\n\n$a < b$ costs \\$5.\n\n    [x](y)"
    assert inert.markdown(plain, None) == plain
    stored = inert.markdown(rich, None)
    assert markup.render(stored).strip() == f"<div>{markup.render(rich)}</div>"
