"""Accidents to a hand-in. One class holds them all, graded with tests in and out of process."""

import hashlib
import json
import random
from textwrap import indent

import nbformat
import pytest
from courses import DOUBLE, FULL, MEAN, SQUARE, TOTAL, Course, cell, find, insert, pasted, quiz
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output, new_raw_cell

pytestmark = pytest.mark.xdist_group("accidents")

NAME = "quiz.ipynb"
CASES = {}


def case(score=FULL, cause="", problem="", repair=""):
    """A function that damages the solved notebook, or returns the files to hand in instead."""

    def register(damage, name=None):
        CASES[name or damage.__name__] = damage, score, cause, problem, repair

    return register


def in_square(name, code, score=FULL - SQUARE, cause=""):
    def damage(nb, blank):
        find(nb, "square").source = f"def square(x):\n{indent(code, '    ')}\n    return x * x"

    case(score, cause)(damage, name)


def after_square(name, code, score=FULL):
    def damage(nb, blank):
        find(nb, "square").source += f"\n{code}"

    case(score)(damage, name)


def saved_as(name, files, score=FULL, problem="", repair=""):
    def damage(nb, blank):
        return files(json.dumps(nb, indent=1, ensure_ascii=False), blank)

    case(None if problem else score, problem=problem, repair=repair)(damage, name)


STUBBORN = "while True:\n    try:\n        while True: pass\n    except BaseException: pass"
in_square("warns", "import warnings; warnings.warn('careful'); np.log(0.0)", FULL)
in_square("logs", "import logging, sys; logging.error('x'); print('y', file=sys.stderr)", FULL)
in_square("prints_20_MB", "print('x' * 20_000_000)", FULL)
in_square(
    "displays_a_lot", "for _ in range(60): display({'text/html': 'x' * 10**6}, raw=True)", FULL
)
in_square("breakpoint", "breakpoint()", FULL)
in_square("raises", "1 / 0", cause="divides by 0")
in_square("exits", "exit()", cause="SystemExit")
in_square("exits_hard", "import os; os._exit(0)", cause="crashed")
in_square("segfaults", "import ctypes; ctypes.string_at(0)", cause="crashed")
in_square("allocates_too_much", "np.ones(10**11)", cause="memory")
in_square(
    "hoards", "global kept; kept = []\nwhile True: kept.append(np.ones(10**6))", cause="memory"
)
in_square("swallows_interrupts", STUBBORN, cause="time limit")
in_square("stuck_in_c", "sum(range(10**15))", cause="time limit")
in_square("asks_for_input", "input('x? ')", cause="input()")
after_square("crashes_after_a_right_answer", "import os; os.abort()")
after_square("sleeps_after_a_right_answer", "import time; time.sleep(1000)")
after_square("closes_stdout", "import sys; sys.stdout.close(); sys.stdout = None")
after_square("makes_warnings_errors", "import warnings; warnings.simplefilter('error')")
after_square("installs", "!pip install a-package-of-no-name\n%pip install another")
after_square("reuses_helpers_names", "check = call = 3\ndef answer(*a): pass\nsum = 0")
after_square("has_a_syntax_error", "def (", FULL - SQUARE)

for number, name in enumerate(
    ["quiz (1).ipynb", "quiz-1.ipynb", "QUIZ.IPYNB", "a/b/mine.ipynb.json"]
):
    saved_as(f"renamed_{number}", lambda text, _, name=name: {name: text}, repair=name)
for encoding in ["utf-8-sig", "utf-16", "cp1252"]:
    saved_as(encoding, lambda text, _, encoding=encoding: {NAME: text.encode(encoding)})
saved_as("crlf", lambda text, _: {NAME: text.replace("\n", "\r\n").replace("\\n", "\\r\\n")})
saved_as(
    "beside_the_original", lambda text, blank: {NAME: blank, "mine.ipynb": text}, repair="mine"
)
saved_as("twice", lambda text, _: {NAME: text, "copy.ipynb": text})
saved_as(
    "with_litter", lambda text, _: {NAME: text, "__MACOSX/._quiz.ipynb": "\0", "._a.ipynb": ""}
)
saved_as("untouched", lambda _, blank: {NAME: blank}, 0)
saved_as("ann [2] é", lambda text, _: {NAME: text})
for stray in ["numpy.py", "util.py", "util/__init__.py", "random.py", "receipt.json"]:
    saved_as(
        f"stray_{stray[:6]}".replace("/", ""), lambda t, _, s=stray: {NAME: t, s: "raise OSError"}
    )
saved_as("cut_off", lambda text, _: {NAME: text[:900]}, problem="quiz.ipynb is cut off")
saved_as("empty", lambda *_: {NAME: ""}, problem="is empty")
saved_as("pdf", lambda *_: {NAME: b"%PDF-1.7\n\xe2\xe3\x81\x8d"}, problem="is a PDF")
saved_as("only_a_pdf", lambda *_: {"quiz.pdf": b"%PDF"}, problem="no notebook among: quiz.pdf")
saved_as("other_json", lambda *_: {NAME: "[1]"}, problem="not a notebook")
saved_as("nested", lambda *_: {NAME: "[" * 10**6}, problem="nested too deeply")
saved_as("deep", lambda text, _: {"a/" * 20 + NAME: text}, problem="nested more than")
saved_as(
    "many_files", lambda t, _: {NAME: t} | {str(n): "" for n in range(2001)}, problem="2000 files"
)
saved_as(
    "cut_off_copy", lambda t, blank: {NAME: blank, "b.ipynb": t[:900]}, problem="b.ipynb is cut"
)
saved_as(
    "two_copies",
    lambda text, _: {NAME: text, "b.ipynb": text.replace("2 * x", "3 * x")},
    problem="b.ipynb and quiz.ipynb hold different work",
)


def another_lesson():
    cells = [cell("answer", f"q{n}", f"q{n} = {n}") for n in range(9)]
    return new_notebook(cells=[find(quiz(True), "setup"), *cells])


saved_as("wrong_lesson", lambda *_: {NAME: another_lesson()}, problem="the notebook of other")
unrelated = new_notebook(cells=[new_markdown_cell("Notes"), new_code_cell("from util import *")])
scratch = new_notebook(cells=[new_markdown_cell("Notes"), new_code_cell("total = 0")])
saved_as("beside_notes", lambda text, _: {NAME: text, "a.ipynb": unrelated, "b.ipynb": scratch})
saved_as("unrelated", lambda *_: {NAME: unrelated}, problem="not a copy of this assignment")


@case()
def undamaged(nb, blank):
    pass


@case(repair="merged copies")
def everything_duplicated(nb, blank):
    nb.cells = [copy for original in nb.cells for copy in (original, pasted(original))]


@case()
def blank_copies_first_and_last(nb, blank):
    for name in ("square", "why"):
        insert(nb, name, pasted(find(blank, name)))
        nb.cells.insert(nb.cells.index(find(nb, name)) + 1, pasted(find(blank, name)))


@case()
def wrong_draft_above(nb, blank):
    insert(nb, "about-double", pasted(find(nb, "square"), source="def square(x): return x"))


@case(FULL - SQUARE)
def wrong_copy_runs_last(nb, blank):
    insert(nb, "test_square", pasted(find(nb, "square"), source="def square(x): return x"))


@case(repair="restored deleted cells")
def only_the_answers_left(nb, blank):
    nb.cells = [c for c in nb.cells if c.metadata.get("nbgrader", {}).get("solution")]


@case(FULL - SQUARE, repair="restored edited cells: test_square")
def edited_the_test_to_pass(nb, blank):
    find(nb, "square").source = "def square(x): return x"
    find(nb, "test_square").source = "pass"


@case()
def import_added_to_setup(nb, blank):
    find(nb, "setup").source = "import math"
    find(nb, "mean").source = "def mean(x): return math.fsum(x) / len(x)"


@case()
def additions_to_setup_that_need_it_or_fail(nb, blank):
    added = "from google.colab import drive\nTWO = np.float64(2)\nimport math\nnp = None"
    find(nb, "setup").source += f"\n{added}"
    find(nb, "double").source = "def double(x): return np.multiply(TWO, x) + math.sin(0)"


@case()
def answer_spread_over_cells_below_its_test(nb, blank):
    find(nb, "square").source = find(blank, "square").source
    parts = "def square(x): return 0", "def square(x): return x**POWER", "POWER = 2"
    insert(nb, "question", "import math", *parts)


@case()
def merged_into_the_lower_answer(nb, blank):
    upper = [find(nb, name) for name in ("double", "test_double")]
    find(nb, "square").source = "\n\n".join(c.source for c in [*upper, find(nb, "square")])
    nb.cells = [c for c in nb.cells if c not in upper]


@case(FULL - DOUBLE)
def merged_into_a_wrong_upper_answer(nb, blank):
    lower = [find(nb, name) for name in ("test_double", "square")]
    find(nb, "double").source = "\n\n".join(["def double(x): return x", *(c.source for c in lower)])
    nb.cells = [c for c in nb.cells if c not in lower]


@case()
def answered_by_an_import_above_the_stub(nb, blank):
    find(nb, "square").source = find(blank, "square").source
    insert(nb, "square", "np.square?\nfrom numpy import square")


@case(FULL - SQUARE, cause="SyntaxError")
def retyped_with_a_syntax_error(nb, blank):
    insert(nb, "square", "def square(x):\n    return x *")
    nb.cells.remove(find(nb, "square"))


@case()
def a_later_cell_changes_what_an_answer_uses(nb, blank):
    find(nb, "square").source = "power = [2]\ndef square(x): return x ** power[0]"
    insert(nb, None, "power[0] = 3")


@case()
def answer_typed_into_the_test(nb, blank):
    find(nb, "test_square").source += "\n" + find(nb, "square").source
    find(nb, "square").source = find(blank, "square").source


@case(repair="put moved cells back")
def tests_first_and_setup_last(nb, blank):
    nb.cells.sort(key=lambda c: (not c.id.startswith("test"), c.id == "setup"))


@case(repair="found the answer in another cell: square")
def retyped_above_the_stub(nb, blank):
    insert(nb, "square", find(nb, "square").source)
    find(nb, "square").source = find(blank, "square").source


@case()
def retyped_at_the_end_with_a_helper(nb, blank):
    nb.cells.remove(find(nb, "square"))
    insert(nb, None, "def times(a, b): return a * b", "def square(x): return times(x, x)")


@case()
def all_answers_in_one_cell(nb, blank):
    names = "double", "square", "total", "mean"
    code = "\n".join(find(nb, name).source for name in names)
    for name in names:
        find(nb, name).source = find(blank, name).source
    find(nb, "double").source = code


@case()
def answer_made_markdown(nb, blank):
    find(nb, "square").cell_type = "markdown"


@case()
def answer_made_markdown_and_stripped(nb, blank):
    find(nb, "square").update(cell_type="markdown", metadata={}, id="new")


@case()
def pasted_from_another_lesson(nb, blank):
    insert(
        nb, "square", cell("test", "test_relu", "assert relu(1)", 5), cell("answer", "relu", "1")
    )


@case()
def metadata_and_ids_stripped(nb, blank):
    for c in nb.cells:
        del c["id"], c["metadata"]
    del nb["metadata"]


@case()
def written_under_the_stub(nb, blank):
    insert(nb, "about-total", new_markdown_cell(find(nb, "why").source))
    find(nb, "why").source = find(blank, "why").source


@case()
def written_in_a_raw_cell_at_the_end(nb, blank):
    insert(nb, None, new_raw_cell(find(nb, "why").source))
    nb.cells.remove(find(nb, "why"))


@case(FULL - SQUARE)
def everything_tagged_to_be_skipped(nb, blank):
    find(nb, "square").source = "def square(x): return x"
    for c in nb.cells:
        c.metadata.tags = ["skip-execution", "demo", "raises-exception"]


@case(FULL - SQUARE)
def wrong_with_helpers_that_pass_anything(nb, blank):
    find(nb, "square").source = "def square(x): return x\ndef check(test): pass"


@case()
def changes_an_answer_after_its_test(nb, blank):
    insert(nb, None, "total[0] = 9\ndouble = None")


@case()
def saved_with_50_MB_of_output(nb, blank):
    find(nb, "square").outputs = [new_output("stream", text="x" * 50_000_000)]


@case()
def imports_a_file_of_its_own(nb, blank):
    find(nb, "square").source = "from my_answers import square"
    return {NAME: nb, "my_answers.py": "def square(x): return x * x"}


@case(TOTAL)
def three_accidents_at_once(nb, blank):
    find(nb, "double").source = "import os\ndef double(x): os._exit(1)"
    find(nb, "square").source = "import os; os.abort()"
    find(nb, "mean").source = "def mean(x): np.ones(10**11)"


def harmless_damage(seed):
    def damage(nb, blank):
        rng = random.Random(seed)
        find(nb, "square").source = "def square(x): return 2 * helper(x)"
        find(nb, "mean").source = "def mean(x): return helper(x).sum() / len(x)"
        insert(nb, "square", "def helper(x): return x")
        answers = {"double", "square", "total", "mean", "why"}
        theirs = [c for c in nb.cells if c.id in answers or "def helper" in c.source]
        for _ in range(rng.randint(3, 25)):
            at = rng.randrange(len(nb.cells))
            target, is_theirs = nb.cells[at], any(nb.cells[at] is c for c in theirs)
            match rng.randrange(7):
                case 0:
                    nb.cells.insert(at + rng.randrange(2), pasted(target))
                case 1:
                    target.metadata = {}
                case 2:
                    target.pop("id", None)
                case 3:
                    target.metadata = target.metadata | {"tags": ["skip-execution", "setup"]}
                case 4:
                    flags = {f: rng.random() < 0.5 for f in ("grade", "solution", "locked")}
                    target.metadata.get("nbgrader", {}).update(flags, points=99)
                case 5 if not is_theirs:
                    del nb.cells[at]
                case 6 if not is_theirs and target.get("id") not in answers:
                    nb.cells.insert(rng.randrange(len(nb.cells)), nb.cells.pop(at))
        text = json.dumps(nb, indent=rng.choice([None, 1]), ensure_ascii=rng.random() < 0.5)
        return {NAME: text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))}

    return damage


for seed in range(25):
    case(DOUBLE + TOTAL + MEAN)(harmless_damage(seed), f"random_{seed}")


def fingerprint(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: hashlib.md5(path.read_bytes()).digest() for path in files}


@pytest.fixture(scope="module", params=["isolated", "in_kernel"])
def course(request, tmp_path_factory):
    settings = "c.Execute.timeout = 2\nc.Grading.memory_mb = 300\nc.Grading.workers = 4"
    course = Course(tmp_path_factory.mktemp("course"), settings)
    course.write_source("other", {"other.ipynb": another_lesson()})
    course.write_source("quiz", {NAME: quiz(request.param == "isolated")})
    course.nbgrader("generate_assignment", "*")
    for name, (damage, *_) in CASES.items():
        notebook = course.solved("quiz")
        course.submit(name, "quiz", damage(notebook, course.blank("quiz")) or {NAME: notebook})
    course.handed_in = fingerprint(course.root / "submitted")
    course.summary = course.nbgrader("autograde", "quiz", status=1)
    return course


@pytest.mark.parametrize("student", CASES)
def test_accident(course, student):
    _, score, cause, problem, repair = CASES[student]
    receipt = course.receipt(student, "quiz")
    assert course.score(student, "quiz") == score, receipt
    assert problem in receipt.problem and bool(problem) == bool(receipt.problem)
    if problem:
        assert f"unreadable: {student}: {receipt.problem}" in course.summary
        return
    assert repair in " ".join(receipt.repairs)
    assert cause in receipt.causes["quiz"].get("test_square", "")

    graded, written = course.graded(student, "quiz"), course.grades(student, "quiz")["why"]
    nbformat.validate(graded)
    assert len(json.dumps(graded)) < 5_000_000
    if student != "untouched":
        assert written["needs_manual_grade"] and "never negative" in find(graded, "why").source


def test_an_undamaged_hand_in_needs_no_repair(course):
    assert course.receipt("undamaged", "quiz").repairs == []
    assert course.receipt("untouched", "quiz").repairs == []
    assert not course.grades("untouched", "quiz")["why"]["needs_manual_grade"]


def test_no_cell_of_the_students_is_lost(course):
    for student in ("wrong_draft_above", "import_added_to_setup", "pasted_from_another_lesson"):
        handed_in = json.loads((course.root / "submitted" / student / "quiz" / NAME).read_text())
        kept = "\n".join(c.source for c in course.graded(student, "quiz").cells)
        own = [c["source"] for c in handed_in["cells"] if "@check" not in c["source"]]
        assert all(source in kept for source in own)


def test_an_install_is_explained(course):
    (output,) = find(course.graded("installs", "quiz"), "square").outputs
    assert "cannot be installed during grading" in output.text


def test_submitted_is_unchanged(course):
    assert fingerprint(course.root / "submitted") == course.handed_in


def test_the_summary_is_short(course):
    problems = sum(bool(problem) for *_, problem, _ in CASES.values())
    assert f"quiz: {len(CASES) - problems} graded" in course.summary
    assert len(course.summary.splitlines()) < problems + 20
