"""Every answer of the bank, put to its test in a real kernel."""

from dataclasses import dataclass

import pytest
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
from nbformat.v4 import new_code_cell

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


@pytest.fixture(scope="module", params=LESSONS)
def trials(request):
    cells, trials = trials_of(request.param)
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


@pytest.mark.parametrize("lesson", LESSONS)
def test_every_exercise_has_four_wrong_and_two_right_answers(lesson):
    answers = bank.answers(lesson)
    exercises = [grading(cell)["grade_id"] for cell in read(lesson).cells if is_exercise(cell)]
    assert {answer.exercise for answer in answers} == set(exercises)
    for exercise in exercises:
        causes = [answer.cause for answer in answers if answer.exercise == exercise]
        assert sum(map(bool, causes)) >= 4 and causes.count("") >= 2, exercise
