"""Every answer of the bank, put to its test in a real kernel."""

import re
from dataclasses import dataclass

import pytest
from courses import KERNEL, Course
from courses import cell as graded
from lessons import (
    HIDDEN,
    LESSONS,
    execute,
    failure,
    grading,
    is_exercise,
    is_test,
    printed,
    read,
    tagged,
)
from nbformat.v4 import new_code_cell, new_notebook

from layerwise_grader import bank


@dataclass
class Trial:
    answer: bank.Answer
    visible: dict
    full: dict


def trials_of(lesson):
    """The solved lesson's cells, with each answer of the bank tried after its exercise."""
    cells, trials, solutions, answers = [], [], {}, bank.answers(lesson)
    for cell in read(lesson).cells:
        if cell.cell_type != "code" or tagged(cell, "live-figure", "demo"):
            continue
        if is_exercise(cell):
            solutions[grading(cell)["grade_id"]] = cell.source
        if is_test(cell):
            exercise = grading(cell)["grade_id"].removeprefix("test_")
            for answer in (a for a in answers if a.exercise == exercise):
                trial = Trial(
                    answer, *map(new_code_cell, [HIDDEN.sub("", cell.source), cell.source])
                )
                written = f"globals().pop({exercise!r}, None)\n"
                written += answer.written_into(solutions[exercise])
                compile(written, str(answer), "exec")  # a typo must not count as a caught mistake
                cells += [new_code_cell(written), trial.visible, trial.full]
                trials.append(trial)
            cells.append(new_code_cell(solutions[exercise]))
        cells.append(cell)
    return cells, trials


@pytest.fixture(
    scope="module",
    params=[pytest.param(name, marks=pytest.mark.xdist_group(f"bank-{name}")) for name in LESSONS],
)
def lesson(request):
    return request.param


@pytest.fixture(scope="module")
def trials(lesson):
    cells, trials = trials_of(lesson)
    execute(cells)
    return trials


def listed(trials):
    return "\n\n".join(f"{t.answer}\n{failure(t.full)}" for t in trials)


def test_right_answers_pass_without_a_word_on_stderr(trials):
    right = [t for t in trials if not t.answer.cause]
    failed = [t for t in right if failure(t.full) or failure(t.visible)]
    failed += [t for t in right if printed(t.full, "stderr")]
    assert not failed, listed(failed)


def test_wrong_answers_fail(trials):
    passed = [t for t in trials if t.answer.cause and not failure(t.full)]
    assert not passed, listed(passed)


def test_visible_checks_tell_the_truth(trials):
    wrong = [t for t in trials if t.answer.cause]
    untrue = [t for t in wrong if t.answer.hidden == bool(failure(t.visible))]
    assert not untrue, listed(untrue)
    assert sum(t.answer.hidden for t in wrong) <= 0.1 * len(wrong)


def test_wrong_answers_are_told_their_cause(trials):
    wrong = [t for t in trials if t.answer.cause]
    told = [" ".join((failure(t.full) or "").partition("likely cause")[2].split()) for t in wrong]
    misled = [t for t, cause in zip(wrong, told, strict=True) if t.answer.cause not in cause]
    print(f"{len(wrong) - len(misled)} of {len(wrong)} are told their cause\n{listed(misled)}")
    assert len(misled) <= 0.1 * len(wrong)


def test_the_grader_gives_the_same_verdicts_and_causes(lesson, trials, tmp_path):
    """There, each test runs in a process of its own, and reaches the answer through handles."""
    cells, twins = trials_of(lesson)
    numbers = {id(twin.full): n for n, twin in enumerate(twins)}
    notebook = new_notebook(metadata={"kernelspec": KERNEL, "layerwise": {"isolated_tests": True}})
    for n, original in enumerate(cells):
        if id(original) in numbers:
            notebook.cells.append(
                graded("test", f"trial{numbers[id(original)]}", original.source, 1)
            )
        elif "@check" not in original.source:
            code = re.sub("### (BEGIN|END) SOLUTION", "", original.source)
            tags = original.metadata.get("tags", [])
            notebook.cells.append(graded("locked", f"cell{n}", code, tags=tags))
    course = Course(tmp_path)
    course.add("bank", {"bank.ipynb": notebook})
    course.submit("all", "bank", {"bank.ipynb": course.blank("bank", "bank")})
    course.nbgrader("autograde", "bank")

    grades, causes = course.grades("all", "bank"), course.receipt("all", "bank").causes["bank"]
    for n, trial in enumerate(trials):
        errors = [output.evalue for output in trial.full.outputs if output.output_type == "error"]
        assert grades[f"trial{n}"]["score"] == (not errors), (trial.answer, causes.get(f"trial{n}"))
        if trial.answer.cause in "".join(errors):
            assert trial.answer.cause in causes.get(f"trial{n}", ""), trial.answer


def test_every_exercise_has_four_wrong_and_two_right_answers(lesson):
    answers = bank.answers(lesson)
    exercises = [grading(cell)["grade_id"] for cell in read(lesson).cells if is_exercise(cell)]
    assert {answer.exercise for answer in answers} == set(exercises)
    for exercise in exercises:
        causes = [answer.cause for answer in answers if answer.exercise == exercise]
        assert sum(map(bool, causes)) >= 4 and causes.count("") >= 2, exercise
