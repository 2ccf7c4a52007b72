import stat
import zipfile
from pathlib import Path

import pytest

from layerwise_grader.lms import download
from layerwise_grader.standing import Status

JANE = "Jane Doe_4101_assignsubmission_file"
WORKSHEET = """Identifier,"Full name","Email address",Status,"Last modified (submission)"
"Participant 4101","Jane Doe",JD2@example.edu,"Submitted for grading - 1 day late",{}
"Participant 4102","Jane Doe",jd1@example.edu,"Submitted for grading - Extension granted",{}
"""
NAMESAKES = "id,name,email\njd1,Jane Doe,jd1@example.edu\njd2,Jane Doe,jd2@example.edu\n"
TWO_JANES = {f"{JANE}/n.ipynb": "a", "Jane Doe_4102_assignsubmission_file/n.ipynb": "b"}


@pytest.mark.parametrize(
    ("name", "placed"),
    [
        ("doejane_4101_99001_neuron-1.ipynb", "neuron-1.ipynb"),
        ("submissions/doejane_4101_99001_01_2_neuron.ipynb", "01_2_neuron.ipynb"),
        ("chocolate_4101_99001_LATE_neuron.ipynb", "LATE_neuron.ipynb"),
        ("李_4101_99001_né.ipynb", "né.ipynb"),
        ("doejane_4101_text.html", "text.html"),
        (f"{JANE}/neuron (1).ipynb", "neuron (1).ipynb"),
        (f"{JANE}_/draft/a_1_2_neuron.ipynb", "draft/a_1_2_neuron.ipynb"),
        (f"{JANE}_neuron.ipynb", "neuron.ipynb"),
        (f"NN-Neuron-7\\{JANE}\\neuron.ipynb", "neuron.ipynb"),
    ],
)
def test_files_get_back_their_own_names(school, name, placed):
    school.collect({name: "work"})
    assert school.files() == {f"4101/{placed}": "work"}


def test_canvas_lateness_is_kept_but_no_time_is_made_up(school):
    school.roster("id,Canvas ID\njdoe,4101\n")
    school.collect({"doejane_LATE_4101_99001_n.ipynb": "a", "leeann_4102_99002_n.ipynb": "b"})
    assert set(school.files()) == {"jdoe/n.ipynb", "jdoe/late.txt", "4102/n.ipynb"}
    school.grade("jdoe")
    jane, ann = school.standings()["jdoe"], school.standings()["4102"]
    assert (jane.flagged_late, jane.lateness_unknown, jane.score) == (True, True, 10)
    assert not ann.flagged_late
    assert school.export()["jdoe"]["note"] == "late, says the LMS"


def test_two_files_of_one_name_are_both_kept(school):
    school.collect({"d_4101_1_n.ipynb": "a", "d_4101_2_N.ipynb": "b"})
    assert school.files() == {"4101/n.ipynb": "a", "4101/N (2).ipynb": "b"}


@pytest.mark.parametrize("order", [(1, 2, 3), (3, 2, 1), (1, 3, 2, 1, 3), (2, 2, 3, 1, 1, 2)])
@pytest.mark.parametrize("name", ["doejane_4101_9900{0}_n{0}.ipynb", JANE + "/n{0}.ipynb"])
def test_the_newest_is_graded_and_none_is_lost_in_any_order(school, name, order):
    for version in order:
        school.collect({name.format(version): f"v{version}"}, day=version)
    assert school.files() == {"4101/n3.ipynb": "v3"}
    assert sorted(school.files("superseded").values()) == ["v1", "v2"]


def test_only_a_resubmission_voids_the_grade_and_the_instructors_repairs(school):
    school.collect({"d_4101_1_n.ipynb": "cut off"})
    school.write("submitted/4101/01_neuron/n.ipynb", "repaired")
    school.grade("4101")
    school.collect({"d_4101_1_n.ipynb": "cut off"})
    assert school.files() == {"4101/n.ipynb": "repaired"}
    assert school.standings()["4101"].score == 10
    school.collect({"d_4101_2_n.ipynb": "new"})
    assert school.files("superseded") == {"4101/1/n.ipynb": "repaired"}
    standing = school.standings()["4101"]
    assert (standing.status, standing.score) == (Status.UNGRADED, None)


@pytest.mark.parametrize(
    ("wrong", "right", "status"),
    [
        ("d_4101_9_n.ipynb", "d_4101_1_n.ipynb", 0),
        (f"{JANE}/n.ipynb", "Jane Doe_77_assignsubmission_file/n.ipynb", 1),
    ],
)
def test_force_undoes_collecting_the_wrong_lesson(school, wrong, right, status):
    school.collect({wrong: "lesson 2"})
    assert "--force" in school.collect({right: "lesson 1"}, status=status)
    school.collect({right: "lesson 1"}, "--force")
    assert school.files() == {"4101/n.ipynb": "lesson 1"}
    assert "lesson 2" in school.files("superseded").values()


def test_work_follows_a_roster_that_comes_later(school):
    school.collect({"d_4101_1_n.ipynb": "a"})
    school.grade("4101")
    school.roster("id,lms_user_id\njdoe,4101\n")
    school.collect({"d_4101_1_n.ipynb": "a"})
    assert school.files() == {"jdoe/n.ipynb": "a"}
    assert school.standings()["4101"].status is Status.MISSING


def test_moodle_numbers_change_each_week_so_names_decide(school):
    school.roster("id,name\nzoe,Zoë O'Neil\n4101,Ann Doe\n")
    school.collect({"Zoe ONeil_77_assignsubmission_file/n.ipynb": "z", f"{JANE}/n.ipynb": "j"})
    assert school.files() == {"zoe/n.ipynb": "z", "moodle-4101/n.ipynb": "j"}


def test_namesakes_wait_under_their_numbers_for_the_worksheet(school):
    school.roster(NAMESAKES)
    assert "4101 (Jane Doe), 4102 (Jane Doe)" in school.collect(TWO_JANES)
    when = '"Tuesday, 2 March 2027, 1:30 PM"'
    sheet = school.write("sheet.csv", WORKSHEET.format(when, when))
    school.collect(TWO_JANES, "--worksheet", sheet, "--timezone", "America/New_York")
    expected = {
        "jd2/n.ipynb": "a",
        "jd2/late.txt": "The LMS marked this hand-in as late.\n",
        "jd2/timestamp.txt": "2027-03-02 18:30:00.000000 UTC",
        "jd1/n.ipynb": "b",  # and no time, as she has an extension
    }
    assert school.files() == expected
    school.collect(TWO_JANES)
    assert school.files() == expected
    assert set(school.students()) == {"jd1", "jd2"}


@pytest.mark.parametrize("when", ["02/03/2027 13:30", "2 March 2027", "Dienstag"])
def test_an_unclear_time_stops_collecting(school, when):
    sheet = school.write("sheet.csv", WORKSHEET.format(when, "-"))
    assert "row 2" in school.collect(TWO_JANES, "--worksheet", sheet, "--timezone", "UTC", status=1)
    assert school.files() == {}


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (f"{JANE}/../../../nbgrader_config.py", "leads outside"),
        (f"{JANE}/..\\x.ipynb", "leads outside"),
        (f"{JANE}//x.ipynb", "leads outside"),
        ("/d_4101_1_x.ipynb", "leads outside"),
        ("d_4101_1_..", "leads outside"),
        ("d_4101_1_Timestamp.txt", "its own records"),
        (f"{JANE}/submission_secret.txt", "its own records"),
        ("LATE_anon_12345_99001_n.ipynb", "anonymous grading"),
        ("notes.txt", "not one that Canvas or Moodle gives"),
    ],
)
def test_a_file_that_is_left_out_is_named_and_stops_no_other(school, name, reason):
    assert reason in school.collect({name: "bad", "l_4102_2_n.ipynb": "good"}, status=1)
    assert school.files() == {"4102/n.ipynb": "good"}


def test_a_link_is_left_out(school):
    link = zipfile.ZipInfo("d_4101_1_n.ipynb")
    link.external_attr = stat.S_IFLNK << 16
    with zipfile.ZipFile("link.zip", "w") as archive:
        archive.writestr(link, "../../../source/01_neuron/neuron.ipynb")
    assert "symbolic link" in school.run("collect", "01_neuron", "link.zip", status=1)
    assert school.files() == {}


def test_a_damaged_resubmission_leaves_the_earlier_work_in_place(school):
    school.collect({"d_4101_2_n.ipynb": "second", "l_4102_3_n.ipynb": "ann"})
    school.write("damaged.zip", Path("download.zip").read_bytes().replace(b"second", b"broken"))
    assert "d_4101_2_n.ipynb" in school.run("collect", "01_neuron", "damaged.zip", status=1)
    assert school.files() == {"4101/n.ipynb": "second", "4102/n.ipynb": "ann"}


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILES"])
def test_an_archive_past_a_limit_is_refused_whole(school, monkeypatch, limit):
    monkeypatch.setattr(download, limit, 1)
    assert "The limit is" in school.collect(TWO_JANES, status=1)
    assert school.files() == {}


def test_a_wrong_lesson_or_file_is_named(school):
    assert "It has: 01_neuron" in school.run("collect", "1", "none.zip", status=1)
    assert "none.zip" in school.run("collect", "01_neuron", "none.zip", status=1)
    assert "not a whole zip" in school.run("collect", "01_neuron", "gradebook.db", status=1)
