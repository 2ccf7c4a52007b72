"""`layerwise report`."""

import shutil
from urllib.parse import unquote

import pytest
from homework import Homework, parse, rows, words
from nbgrader import api

from layerwise_grader import course
from layerwise_grader.errors import UserError
from layerwise_grader.grading.grade import Marks
from layerwise_grader.grading.record import Register
from layerwise_grader.pages.report import write_report
from layerwise_grader.receipt import Receipt

pytestmark = pytest.mark.xdist_group("report")

ODD = "é #1 <b>?"
NAMED = "def square(x):\n    raise ValueError('use `<i>` here')"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return Homework(tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def graded(released, tmp_path_factory):
    homework = released.copy(tmp_path_factory.mktemp("graded"))
    (homework.hand_in("ada") / "late.txt").touch()
    homework.hand_in("bob", square=NAMED, at="2027-03-03 12:00 UTC")
    homework.hand_in(ODD, square=NAMED)
    homework.hand_in("cy", square=None, why=None)
    folder = homework.hand_in("dee", square="square = lambda x: x * abs(x)")
    (folder / "sums.ipynb").rename(folder / "Sums.ipynb")
    for notebook in homework.hand_in("cut").glob("*.ipynb"):
        notebook.write_text("")
    homework.run("Autograde")
    homework.hand_in("new")
    homework.mark("ada", "why", 2)
    with homework.gradebook() as gradebook:
        gradebook.add_student("gone", first_name="<u>Gus</u>", email="gus@example.org")
    homework.run("GenerateFeedback")
    return homework


@pytest.fixture(scope="module")
def page(graded):
    return report(graded)


def report(homework):
    path = write_report(course.load(homework.root), "ps1")
    assert path == homework.root / "reports/ps1.html"
    return parse(path)


def distribution(page):
    bars = [[words(span) for span in bar("span")] for bar in page.select("#distribution li")]
    return {int(score): int(count) for count, score in bars if count}


def test_scores_agree_with_nbgraders_own(graded, page):
    with graded.gradebook() as gradebook:
        assert sorted(s.score for s in gradebook.assignment_submissions("ps1")) == [0, 0, 0, 1, 7]
    assert distribution(page) == {0: 3, 1: 1, 7: 1}
    assert "5 of 8 graded" in words(page.header) and "the mean is 1.6" in words(page.header)


def test_pass_rates_leave_out_what_is_not_yet_marked(page):
    assert [[title, rate, who] for title, rate, _, who in rows(page.find(id="exercises"))] == [
        ["sums: Squares", "20%", "1 of 5 · 1 left it blank"],
        ["sums: test_sign", "20%", "1 of 5 · 1 left it blank"],
        ["sums: Why positive?", "50%", "1 of 2 · 1 left it blank · 3 not yet marked"],
        ["sums: Tidy up", "", "5 not yet marked"],
        ["words: essay", "", "5 not yet marked"],
    ]


def test_mistakes_are_counted_by_name(page):
    assert rows(page.find(id="mistakes")) == [
        ["2", "ValueError: use <i> here", "sums: Squares"],
        ["2", "ValueError: use <i> here", "sums: test_sign"],
        ["1", "a hidden test fails with AssertionError", "sums: Squares"],
    ]


def test_who_needs_attention_and_why(page):
    groups = {words(group.summary): rows(group) for group in page.select("#attention details")}
    assert {reason: [row[0] for row in group] for reason, group in groups.items()} == {
        "1 unreadable": ["cut"],
        "1 not yet autograded": ["new"],
        "4 under half marks": ["bob", "cy", ODD, "dee"],
        "1 missing": ["<u>Gus</u> gone"],
        "2 late": ["ada", "bob"],
        "1 repaired": ["dee"],
    }
    assert [row[2] for row in groups["2 late"]] == ["flagged by the LMS", "by 2 days"]
    assert "empty" in groups["1 unreadable"][0][2]
    assert not page(["b", "i", "u", "script"])


def test_each_link_leads_to_that_students_feedback(graded, page):
    links = {words(a): graded.root / "reports" / unquote(a["href"]) for a in page("a")}
    assert links.keys() == {"ada", "bob", "cy", "cut", "dee", ODD}
    assert all(path.samefile(graded.feedback(student)) for student, path in links.items())
    assert not any(set(a["href"]) & set("#? ") for a in page("a"))
    assert "generate_feedback" not in words(page)


def test_it_says_when_feedback_is_still_to_be_written(graded, tmp_path):
    homework = graded.copy(tmp_path)
    shutil.rmtree(homework.root / "feedback")
    assert "nbgrader generate_feedback ps1" in words(report(homework))


def test_no_submissions(released, tmp_path):
    homework = released.copy(tmp_path)
    assert "No work has been graded yet" in words(report(homework))
    with pytest.raises(UserError, match="no lesson 'ps2'"):
        write_report(course.load(homework.root), "ps2")


def test_a_class_of_600(released, tmp_path):
    homework = released.copy(tmp_path)
    with homework.gradebook() as gradebook:
        gradebook.db.execute(api.Student.__table__.insert(), [{"id": f"s{n}"} for n in range(600)])
        register = Register(gradebook, gradebook.find_assignment("ps1"), None)
        for n in range(600):
            marks = Marks({"test_square": 2 * (n % 3 > 0), "test_sign": 3}, set())
            register.enter(f"s{n}", None, {"sums": marks}, set())
            (folder := homework.root / f"autograded/s{n}/ps1").mkdir(parents=True)
            causes = {} if n % 3 else {"test_square": f"slip {n % 7}" if n % 2 else "a lost sign"}
            Receipt("digest", causes={"sums": causes}).save(folder)
    page = report(homework)
    assert distribution(page) == {3: 200, 5: 400}
    mistakes = rows(page.find(id="mistakes"))
    assert mistakes[0][:2] == ["100", "a lost sign"]
    assert sum(int(row[0]) for row in mistakes) == 200
