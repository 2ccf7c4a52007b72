"""A test of anything random or trained passes every right answer, whatever the seed.

Exercises that use Keras get two seeds, or all twenty when LAYERWISE_ALL_SEEDS is set.
"""

import os
import re

import pytest
from lessons import LESSONS, execute, failure, grading, is_exercise, is_test, read, tagged
from nbformat.v4 import new_code_cell

from layerwise_grader import bank

SEEDS = 20
KERAS_SEEDS = SEEDS if os.environ.get("LAYERWISE_ALL_SEEDS") else 2
RANDOM_ANSWER = re.compile(r"\brng\b|def \w*train")
KERAS_TRAINING = re.compile(r"\.(compile|fit|apply_gradients)\(")

# Runs in the lesson's kernel. Every seed that a test or an answer sets is moved by an offset.
UNDER_SEEDS = """
def _under_seeds(test, n_seeds, with_keras):
    from contextlib import ExitStack
    from unittest.mock import patch

    def moved(seeder):
        def move(seed=None):
            return seeder(seed + offset if isinstance(seed, int) else seed)
        return move

    seeders = [(np.random, "default_rng"), (np.random, "seed")]
    if with_keras:
        seeders += [(tf.keras.utils, "set_random_seed"), (tf.random, "set_seed")]
    with ExitStack() as patches:
        for module, name in seeders:
            patches.enter_context(patch.object(module, name, moved(getattr(module, name))))
        for offset in range(1000, 1000 * (n_seeds + 1), 1000):
            print("offset", offset)
            for module, name in seeders:
                getattr(module, name)(0)
            exec(test, globals())
"""


def under_seeds(test, with_keras=False):
    return f"_under_seeds({test!r}, {KERAS_SEEDS if with_keras else SEEDS}, {with_keras})"


def trials_of(lesson):
    """The solved lesson's cells, and those among them that try a right answer under each seed."""
    cells, trials, solutions = [], [], {}
    for cell in read(lesson).cells:
        if cell.cell_type != "code" or tagged(cell, "live-figure", "demo"):
            continue
        cells.append(cell)
        if is_exercise(cell):
            solutions[grading(cell)["grade_id"]] = cell.source
        if is_test(cell):
            exercise = grading(cell)["grade_id"].removeprefix("test_")
            solution = solutions[exercise]
            with_keras = bool(KERAS_TRAINING.search(solution + cell.source))
            if with_keras or RANDOM_ANSWER.search(solution):
                right = [a for a in bank.answers(lesson) if a.exercise == exercise and not a.cause]
                for code in [*(answer.written_into(solution) for answer in right), solution]:
                    trials.append(new_code_cell(f"{code}\n{under_seeds(cell.source, with_keras)}"))
                    cells.append(trials[-1])
    return cells, trials


def report(trial):
    offsets = re.findall(r"offset \d+", "".join(out.get("text", "") for out in trial.outputs))
    return "\n".join([trial.source.rpartition("\n")[0], *offsets[-1:], failure(trial)])


@pytest.mark.parametrize("lesson", [lesson for lesson in LESSONS if trials_of(lesson)[1]])
def test_right_answers_pass_under_every_seed(lesson):
    cells, trials = trials_of(lesson)
    execute([UNDER_SEEDS, *cells])
    failed = [report(trial) for trial in trials if failure(trial)]
    assert not failed, "\n\n".join(failed)


def test_each_seed_gives_other_draws():
    draw = "np.random.seed(1); draws |= {np.random.rand(), np.random.default_rng(1).random()}"
    start = "import numpy as np; draws = set()"
    *_, count = execute([UNDER_SEEDS, start, under_seeds(draw), "print(len(draws))"])
    assert int(count.outputs[0].text) == 2 * SEEDS
