"""An instructor's own nbgrader assignment gets the scores that stock nbgrader gives it."""

import pytest
from courses import KERNEL, Course, cell, find, insert, solution
from nbformat.v4 import new_code_cell, new_notebook

pytestmark = pytest.mark.xdist_group("ordinary")

AUTOTESTS = """
python3:
    dispatch: "type({{snippet}})"
    normalize: "str({{snippet}})"
    check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
    templates:
        default:
            - test: "{{snippet}}"
              fail: "wrong value"
"""


def notebook(*cells):
    return new_notebook(cells=list(cells), metadata={"kernelspec": KERNEL})


def assignment():
    hidden = (
        "### BEGIN HIDDEN TESTS\nassert longest(['', 'secret']) == 'secret'\n### END HIDDEN TESTS"
    )
    words = notebook(
        cell("locked", "imports", "from helpers import load\n\nwords = load('data/words.txt')"),
        new_code_cell("threshold = 3  # you may change this", id="editable"),
        cell(
            "answer", "q1", "def longest(words):\n" + solution("return max(words, key=len)", "    ")
        ),
        cell("test", "t1", f"assert longest(words) == 'banana'\n{hidden}", 1),
        cell("answer", "q2", solution("long = [w for w in words if len(w) > threshold]")),
        cell("test", "t2", "2 * sum(w in long for w in ['pear', 'banana']) / 2", 2),
        cell("test", "t3", "### AUTOTEST len(long)", 4),
        cell("answer", "q3", solution("print(*long, file=open('long.txt', 'w'), flush=True)")),
        cell("marked", "plot", solution("import matplotlib.pyplot as p; p.plot([1, 2])"), 3),
        cell(
            "task",
            "task",
            "Discuss.\n\n=== BEGIN MARK SCHEME ===\nAny.\n=== END MARK SCHEME ===",
            5,
        ),
    )
    files = notebook(
        cell("locked", "naive", "import asyncio, os\n\ndef count(text): return 0"),
        cell("answer", "q1", solution("def count(text): return len(text.split())")),
        cell("test", "t4", "text = !cat long.txt\nassert count(text.s) == 2", 8),
        cell("test", "t5", "await asyncio.sleep(0)\nassert os.environ['NBGRADER_EXECUTION']", 16),
    )
    return {
        "1_words.ipynb": words,
        "2_files.ipynb": files,
        "helpers.py": "def load(path): return open(path).read().split()",
        "data/words.txt": "fig pear banana",
    }


def work(course):
    def solved():
        return {f"{name}.ipynb": course.solved("ps", name) for name in ("1_words", "2_files")}

    students = {name: solved() for name in ("right", "partly", "edits_files", "one_missing")}
    students["blank"] = {name: course.blank("ps", name[:-6]) for name in solved()}
    find(students["partly"]["1_words.ipynb"], "editable").source = "threshold = 4"
    find(
        students["partly"]["1_words.ipynb"], "q1"
    ).source = "def longest(words): return words[-1][:6]"
    students["edits_files"] |= {"helpers.py": "raise OSError", "data/words.txt": ""}
    del students["one_missing"]["2_files.ipynb"]
    return students


@pytest.fixture(scope="module")
def courses(tmp_path_factory):
    ours, stock = (Course(tmp_path_factory.mktemp("ps"), stock=stock) for stock in (False, True))
    for course in (ours, stock):
        (course.root / "autotests.yml").write_text(AUTOTESTS)
        course.add("ps", assignment())
        for student, files in work(course).items():
            course.submit(student, "ps", files)
        course.nbgrader("autograde", "ps")
    return ours, stock


@pytest.mark.parametrize(
    "student, score",
    [("right", 31), ("partly", 18), ("edits_files", 31), ("one_missing", 7), ("blank", 16)],
)
def test_same_grades_as_stock(courses, student, score):
    ours, stock = courses
    assert ours.grades(student, "ps") == stock.grades(student, "ps")
    assert ours.score(student, "ps") == score


def test_plots_and_causes(courses):
    ours, _ = courses
    outputs = find(ours.graded("right", "ps", "1_words"), "plot").outputs
    assert "image/png" in outputs[-1].data
    assert ours.receipt("one_missing", "ps").repairs == ["2_files: 2_files.ipynb is missing"]
    assert ours.receipt("partly", "ps").causes["1_words"]["t3"] == "AssertionError: wrong value"


def test_accidents_cost_nothing_here_either(courses):
    ours, _ = courses
    words, files = work(ours)["right"].values()
    insert(words, "q2", "import os; os.abort()", "sum = 0")
    find(words, "q1").source = "def longest(words): return words[-1] if words[0] else ''"
    for stripped in words.cells + files.cells:
        del stripped["id"], stripped["metadata"]
    ours.submit("unlucky", "ps", {"b.ipynb": words, "a.ipynb": files})
    ours.nbgrader("autograde", "ps", "--student=unlucky")
    assert ours.score("unlucky", "ps") == 30
    causes = ours.receipt("unlucky", "ps").causes["1_words"]
    assert causes == {"t1": "a hidden test fails with AssertionError"}


def test_one_notebook_alone(courses):
    ours, _ = courses
    ours.submit("solo", "ps", work(ours)["right"])
    ours.nbgrader("autograde", "ps", "--student=solo")
    ours.submit("solo", "ps", work(ours)["blank"])
    ours.nbgrader("autograde", "ps", "--student=solo", "--notebook=1_words")
    assert ours.score("solo", "ps") == 24 and ours.graded("solo", "ps", "2_files")


def test_shared_names_imports_and_hidden_inputs(tmp_path):
    course = Course(tmp_path)
    hidden = "### BEGIN HIDDEN TESTS\nassert act(-7391) == 7391\n### END HIDDEN TESTS"
    first = notebook(
        new_code_cell("NAME = ''\nCOLLABORATORS = ''", id="header"),
        cell("locked", "given", "def act(x): return x"),
        *(
            made
            for n in (1, 2)
            for made in (
                cell("answer", f"q{n}", solution(f"answer = {n}")),
                cell("test", f"t{n}", f"assert answer == {n}", n),
            )
        ),
        cell("answer", "q3", solution("from math import fabs as act")),
        cell("test", "t3", f"assert act(-1) == 1\n{hidden}", 4),
    )
    second = notebook(cell("answer", "q4", solution("%run a.ipynb")), cell("test", "t4", "act", 8))
    course.add("ps", {"a.ipynb": first, "b.ipynb": second})
    students = {name: course.solved("ps", "a") for name in ("right", "skips_one", "tells")}
    find(students["skips_one"], "q1").source = find(course.blank("ps", "a"), "q1").source
    find(students["skips_one"], "q2").source = "x = 1"
    insert(students["skips_one"], "t2", "answer = 2 * x")
    find(students["tells"], "q3").source = "seen = []\ndef act(x): seen.append(x); return abs(x)"
    insert(students["tells"], None, "print(seen)\n%history")
    header = find(students["right"], "header")
    header.source, header.id = "NAME = 'Sample'\nCOLLABORATORS = ''", "another"
    for student, handed_in in students.items():
        course.submit(student, "ps", {"a.ipynb": handed_in, "b.ipynb": course.solved("ps", "b")})
    course.nbgrader("autograde", "ps")
    course.nbgrader("generate_feedback", "ps")

    assert [course.score(student, "ps") for student in students] == [15, 14, 15]
    assert course.receipt("right", "ps").repairs == []
    page = (course.root / "feedback/tells/ps/a.html").read_text()
    assert "[-1]" in page and "7391" not in page
