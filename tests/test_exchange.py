"""A week through nbgrader's exchange and its Validate button, in a fresh course."""

import getpass
import json
from pathlib import Path

import pytest
from courses import Course, find
from homework import parse, rows
from nbgrader.validator import Validator

from layerwise_grader import bank, course
from layerwise_grader.assignment import load_notebook
from layerwise_grader.running import confine


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    course.init(root := tmp_path / "course")
    monkeypatch.chdir(root)
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))  # where `submit` keeps its copies
    return Course(root, f"c.Grading.confine = {confine.is_possible()}")


def with_mistake(lesson, released, exercise, hidden=False):
    """A hand-in with one wrong answer, and words of its cause."""
    wrong = next(
        a for a in bank.answers(lesson) if a.exercise == exercise and a.cause and a.hidden == hidden
    )
    source = load_notebook(Path("source", lesson, released.name))
    return bank.hand_in(source, load_notebook(released), {exercise: wrong}), wrong.cause


def test_feedback_comes_back_the_way_that_work_went(fresh):
    lesson = "01_neuron"
    for step in ("generate_assignment", "release_assignment", "fetch_assignment"):
        fresh.nbgrader(step, lesson)
    fetched = Path(lesson, "neuron.ipynb")
    notebook, cause = with_mistake(lesson, fetched, "relu", hidden=True)
    find(notebook, "relu").source += "\n\nplain = relu\nrelu = lambda z: print(z) or plain(z)"
    fetched.write_text(json.dumps(notebook))
    for step in ("submit", "collect", "autograde"):
        fresh.nbgrader(step, lesson)
    for step in ("generate_feedback", "release_feedback", "fetch_feedback"):
        fresh.nbgrader(step, lesson)

    (path,) = Path(lesson, "feedback").glob("*/neuron.html")
    assert path.read_bytes() == Path("feedback", getpass.getuser(), lesson, path.name).read_bytes()
    page = parse(path)
    score, why = next(row[1:] for row in rows(page.table) if row[0].endswith("ReLU"))
    assert score == "0 / 1" and cause.replace("`", "") in why
    assert not page.select("#cell-test_relu .test .output")
    assert page.select(".output img")
    assert "HIDDEN" not in page.get_text() and "np.maximum(z, 0)" not in page.get_text()


def test_validate_tells_the_truth_without_training(fresh):
    lesson, path = "08_keras", Path("release/08_keras/keras.ipynb")
    fresh.nbgrader("generate_assignment", lesson)
    blank, solved = fresh.blank(lesson, "keras"), fresh.solved(lesson, "keras")
    wrong, cause = with_mistake(lesson, path, "max_pool")
    find(wrong, "test_max_pool").metadata.tags = ["skip-execution"]
    find(solved, "train_cnn").metadata.pop("nbgrader")  # so that it may be edited
    find(solved, "train_cnn").source = "open('trained', 'w')"

    def failures(notebook):
        path.write_text(json.dumps(notebook))
        results = Validator(config=course.load().config).validate(str(path))
        assert results.keys() <= {"failed"}
        return [" ".join(failure["raw_error"].split()) for failure in results.get("failed", [])]

    assert failures(solved) == []
    assert not path.with_name("trained").exists()
    (failure,) = failures(wrong)
    assert cause in failure
    assert len(failures(blank)) == sum(
        c.metadata.get("nbgrader", {}).get("grade", 0) for c in blank.cells
    )
