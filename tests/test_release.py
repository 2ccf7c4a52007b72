"""release/ is what source/ generates, and holds nothing that a student should not see."""

import re
import subprocess
import sys

import pytest
from lessons import HIDDEN, LESSONS, ROOT, is_exercise, read

from layerwise_grader import course

SOLUTION = re.compile(r"### BEGIN SOLUTION\n(.*?)### END SOLUTION", re.DOTALL)


def contents(folder):
    files = [path for path in folder.glob("*/*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_release_is_up_to_date(tmp_path):
    course.init(tmp_path)
    command = [sys.executable, "-m", "nbgrader", "generate_assignment", "*"]
    subprocess.run(command, cwd=tmp_path, check=True)
    fresh, committed = contents(tmp_path / "release"), contents(ROOT / "release")
    stale = [name for name in fresh | committed if fresh.get(name) != committed.get(name)]
    assert not stale, "run `make release`"


def squeezed(text):
    return "".join(text.split())


@pytest.mark.parametrize("lesson", LESSONS)
def test_students_receive_no_solution_or_hidden_test_of_this_lesson_or_a_later_one(lesson):
    received = [cell.source for cell in read(lesson, "release").cells if cell.cell_type == "code"]
    received += [path.read_text() for path in (ROOT / "src/layerwise").rglob("*.py")]
    received = squeezed("\n".join(received))
    for later in LESSONS[LESSONS.index(lesson) :]:
        for cell in read(later).cells:
            secrets = SOLUTION.findall(cell.source) if is_exercise(cell) else []
            for secret in secrets + HIDDEN.findall(cell.source):
                assert squeezed(re.sub("###.*", "", secret)) not in received, (later, cell.id)
