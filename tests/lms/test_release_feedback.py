import shutil
import zipfile
from pathlib import Path

import pytest
from nbgrader.apps import CollectApp, FetchFeedbackApp, ReleaseFeedbackApp, SubmitApp

CANVAS = {"doejane_LATE_4101_99001_neuron-1.ipynb": "{}"}


def give_feedback(school, *students):
    for student in students:
        school.write(f"feedback/{student}/01_neuron/neuron.html", f"for {student}")


def pages_in(lms):
    with zipfile.ZipFile(f"01_neuron-{lms}-feedback.zip") as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def test_each_page_goes_back_the_way_that_its_hand_in_came(school, tmp_path):
    exchange = tmp_path / "exchange"  # nbgrader's own commands cannot glob the course's name
    (exchange / "layerwise/inbound").mkdir(parents=True)
    (exchange / "layerwise/feedback").mkdir()
    with Path("nbgrader_config.py").open("a") as config:
        config.write(f"c.Exchange.root = {str(exchange)!r}\n")
        config.write(f"c.Exchange.cache = {str(tmp_path / 'cache')!r}\n")
    school.write("01_neuron/neuron (1).ipynb", "{}")
    shutil.copytree("01_neuron", exchange / "layerwise/outbound/01_neuron")
    school.nbgrader(SubmitApp, "01_neuron")
    school.nbgrader(CollectApp, "01_neuron")
    (on_hub,) = (path.name for path in Path("submitted").iterdir())
    school.collect(CANVAS | {"Ann Lee_7_assignsubmission_file_/neuron.ipynb": "{}"})
    give_feedback(school, on_hub, "4101", "7", "emailed [1]")

    school.nbgrader(ReleaseFeedbackApp, "01_neuron")
    assert "emailed [1]" in school.capsys.readouterr().err
    school.nbgrader(FetchFeedbackApp, "01_neuron")
    fetched = Path("01_neuron/feedback").glob("*/*.html")
    assert [page.read_text() for page in fetched] == [f"for {on_hub}"]
    assert pages_in("canvas") == {"doejane_LATE_4101_99001_neuron-feedback.html": "for 4101"}
    assert pages_in("moodle") == {"Ann Lee_7_assignsubmission_file_/neuron-feedback.html": "for 7"}


def test_an_lms_class_needs_no_exchange_and_one_student_can_be_chosen(school):
    school.collect(CANVAS | {"leeann_4102_99002_neuron.ipynb": "{}"})
    with pytest.raises(SystemExit):
        school.nbgrader(ReleaseFeedbackApp, "01_neuron")
    give_feedback(school, "4101", "4102")
    school.nbgrader(ReleaseFeedbackApp, "01_neuron", "--student=4102")
    assert list(pages_in("canvas").values()) == ["for 4102"]
