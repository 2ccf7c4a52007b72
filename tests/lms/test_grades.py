"""Standings, the late penalty, and grades on their way out."""

import csv
from datetime import timedelta
from pathlib import Path

import pytest
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import event

HOUR = 3600
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Neuron quiz (70),1. Neuron (71),Total
,,,,,,Manual Posting,
Points Possible,,,,,5.00,100.00,(read only)
"Doe, Jane",1,007,full,A,4.00,{},80.00
"Zero, Zoë",2,008,zero,A,,{},
"Late, Lee",3,009,late,A,,{},
"Wait, Wu",4,010,unmarked,A,,,
"Read, Un",5,011,unreadable,A,,55.00,
"Miss, Mo",6,012,missing,A,,,
"New, Nia",7,013,stranger,A,,,
"""
MOODLE = """Identifier,Full name,Email address,Grade,Maximum Grade,Grade can be changed,Status
Participant 11,Jane Doe,,{},"20,00",Yes,-
Participant 12,Jane Doe,,{},"20,00",Yes,-
Participant 13,Lo Cked,,,"20,00",No,-
Participant 14,{},,,"20,00",Yes,-
"""


@pytest.fixture
def marked(school):
    school.roster("id\nmissing\n")
    school.grade("full")
    school.grade("zero", code=0, written=0)
    school.grade("late", code=6, timestamp="2027-03-01 15:00:00 UTC", penalty=0.8)
    school.grade("unmarked", written=None)
    school.grade("unreadable")
    school.receipt("unreadable", problem="it is a PDF")
    school.write("submitted/änn [2]/01_neuron/neuron.ipynb", "{}")
    return school


def table(text):
    return list(csv.reader(text.splitlines()))


def test_export_tells_every_kind_of_no_grade_from_a_zero(marked):
    columns = ["raw_score", "score", "status", "note"]
    assert {id: [row[c] for c in columns] for id, row in marked.export().items()} == {
        "full": ["10.0", "10.0", "graded", ""],
        "zero": ["0.0", "0.0", "graded", ""],
        "late": ["8.0", "7.2", "graded", "3.00 hours late"],
        "unmarked": ["8.0", "", "waiting for manual marks", ""],
        "unreadable": ["", "", "unreadable", "it is a PDF"],
        "änn [2]": ["", "", "not yet autograded", ""],
        "missing": ["", "", "missing", ""],
    }


def test_export_keeps_names_as_text_and_nbgraders_filters(marked):
    marked.gradebook.update_or_create_student("full", first_name="=1+1", last_name='Doe, "Jr"')
    ((id, row),) = marked.export("--student=full", "--assignment=01_neuron").items()
    assert (id, row["first_name"], row["last_name"]) == ("full", "'=1+1", 'Doe, "Jr"')
    with pytest.raises(SystemExit):
        marked.export("--student=nobody")


def test_standings_agree_with_nbgraders_own_sums(marked):
    submission = marked.gradebook.find_submission("01_neuron", "late")
    submission.extension = timedelta(hours=1)
    grade = marked.gradebook.find_grade("why", "neuron", "01_neuron", "late")
    grade.manual_score, grade.extra_credit = 0.5, 3
    marked.gradebook.db.commit()
    late = marked.standings()["late"]
    assert late.score == submission.score - submission.late_submission_penalty
    assert late.seconds_late == submission.total_seconds_late == 2 * HOUR
    assert late.maximum == submission.max_score


def test_a_resubmission_through_the_exchange_outdates_the_score(marked):
    for step in ("submitted", "autograded"):
        marked.write(f"{step}/full/01_neuron/submission_secret.txt", "first")
    assert marked.standings()["full"].score == 10
    marked.write("submitted/full/01_neuron/submission_secret.txt", "second")
    assert marked.standings()["full"].status == "not yet autograded"


def test_more_students_take_no_more_queries(marked):
    queries = []
    event.listen(marked.gradebook.engine, "before_execute", lambda *query: queries.append(query))
    assert len(marked.standings()) > len(queries)


@pytest.mark.parametrize(
    ("settings", "hours", "lost"),
    [
        ({}, 100, 0),
        ({"percent_per_day": 10}, 0.01, 5),
        ({"percent_per_day": 10}, 24, 5),
        ({"percent_per_day": 10}, 24.01, 10),
        ({"percent_per_day": 10}, 1000, 50),
        ({"percent_per_day": 10, "grace_minutes": 30}, 0.5, 0),
        ({"percent_per_day": 10, "grace_minutes": 30}, 24.5, 5),
        ({"penalty_method": "zero"}, 1, 50),
    ],
)
def test_late_penalty_on_fifty_points(school, settings, hours, lost):
    school.coursedir.config.LatePenalty.update(settings)
    assigner = AssignLatePenalties(config=school.coursedir.config)
    assigner.init_plugin()
    assert (assigner.plugin_inst.late_submission_penalty("ann", 50, hours * HOUR) or 0) == lost


def test_canvas_gets_finished_grades_to_its_scale_and_nothing_else_changes(marked):
    marked.write("canvas.csv", CANVAS.format("", "", "1.00"))
    summary = marked.run("grades", "01_neuron", "canvas.csv")
    filled = Path("canvas-filled.csv").read_text("utf-8-sig")
    assert table(filled) == table(CANVAS.format("100.00", "0.00", "72.00"))
    for left in ["marks: Wu Wait", "unreadable: Un Read", "missing: Mo Miss", "roster: Nia New"]:
        assert left in summary


def test_an_excused_student_stays_excused(marked):
    marked.write("canvas.csv", CANVAS.format("EX", "", ""))
    marked.run("grades", "01_neuron", "canvas.csv", "--to", "out.csv")
    assert table(Path("out.csv").read_text("utf-8-sig"))[3][6] == "EX"


def test_canvas_column_is_never_guessed(marked):
    marked.write("canvas.csv", CANVAS.replace("1. Neuron", "Homework"))
    assert "'Homework (71)'" in marked.run("grades", "01_neuron", "canvas.csv", status=1)
    assert "3 scores" in marked.run("grades", "01_neuron", "canvas.csv", "--column", "homework")


def test_moodle_gets_each_score_back_under_the_number_that_it_came_with(school):
    names = ["Jane Doe_11", "Jane Doe_12", "Lo Cked_13"]
    school.collect({f"{name}_assignsubmission_file/n.ipynb": name for name in names})
    for student, code in [("11", 3.25), ("12", 9), ("13", 1)]:  # 9 of 8 is extra credit
        school.grade(student, code)
    school.write("moodle.csv", MOODLE.format("", "", "=1+1"))
    school.run("grades", "01_neuron", "moodle.csv")
    filled = Path("moodle-filled.csv").read_text("utf-8-sig")
    assert table(filled) == table(MOODLE.format('"10,50"', '"20,00"', "'=1+1"))

    school.write("other.csv", MOODLE.replace("Participant 1", "Participant 2"))
    assert "not the worksheet" in school.run("grades", "01_neuron", "other.csv", status=1)
