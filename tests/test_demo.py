"""`layerwise demo`, with a smaller class."""

import re
from pathlib import Path
from urllib.request import url2pathname

import pytest
from lessons import LESSONS

from layerwise_grader import cli, demo
from layerwise_grader.errors import UserError


def test_the_demo_grades_every_lesson_and_points_at_its_pages(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "CLASS_SIZE", 3)
    assert cli.main(["demo"]) == 0
    printed, logged = capfd.readouterr()
    for lesson in LESSONS:
        assert re.search(rf"^{lesson} +[1-9]", printed, re.MULTILINE)
    assert "graded neuron (1).ipynb as neuron.ipynb" in logged and "late (1)" in logged
    feedback, report = (Path(url2pathname(path)) for path in re.findall(r"file://(\S+)", printed))
    assert "The neuron" in feedback.read_text() and "The neuron" in report.read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["layerwise-demo"]


def test_the_demo_does_not_replace_a_course_that_it_did_not_make(tmp_path):
    (tmp_path / "nbgrader_config.py").write_text("# mine")
    with pytest.raises(UserError, match="already exists"):
        demo.demo(tmp_path)
    assert (tmp_path / "nbgrader_config.py").read_text() == "# mine"
