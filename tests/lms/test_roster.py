import zipfile

import pytest

ZOE = {"007": ("Zoë", "O’Neil, Jr"), "ann[2]": ("Ann", "Lee")}
PLAIN = 'id,first_name,last_name\n007,Zoë,"O’Neil, Jr"\nann[2],Ann,Lee\n'
SEMICOLONS = "ID;First Name;LAST NAME\r\n007;Zoë;O’Neil, Jr\r\nann[2];Ann;Lee\r\n"
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Neuron (71)
,,,,,Manual Posting
    Points Possible,,,,,10.00
"Doe, Jane",4101,s1,jdoe,A,
"Lee, Ann",4102,s2,alee,A,
"Student, Test",4199,,0a1b2c,A,
"""


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("007", '="007"'),
        PLAIN.replace("ë", "e\u0308"),
        PLAIN + "ann[2], Ann ,Lee\n",
        "Neural networks, spring\nEmail,prof@example.edu\n\n" + PLAIN.replace("\n", "\n,,\n"),
        SEMICOLONS.encode("cp1252"),
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(school, content):
    school.roster(content)
    assert school.students() == ZOE


def test_a_workbook_keeps_its_numbers_whole(school):
    cells = "".join(
        f"<row>{first}<c t='inlineStr'><is><t>{name}</t></is></c></row>"
        for first, name in [
            ("<c t='inlineStr'><is><t>ID</t></is></c>", "Name"),
            ("<c><v>202700004101</v></c>", "Doe, Jane"),
        ]
    )
    parts = {
        "_rels/.rels": "<Relationships><Relationship Target='xl/workbook.xml' Type='http://schemas"
        ".openxmlformats.org/officeDocument/2006/relationships/officeDocument'/></Relationships>",
        "xl/workbook.xml": "<workbook><sheets><sheet name='A' r:id='a'/></sheets></workbook>",
        "xl/_rels/workbook.xml.rels": "<Relationships>"
        "<Relationship Id='a' Target='worksheets/a.xml'"
        " Type='http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet'/>"
        "</Relationships>",
        "xl/worksheets/a.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>",
    }
    with zipfile.ZipFile("class.xlsx", "w") as book:
        for name, xml in parts.items():
            book.writestr(name, xml)
    school.run("roster", "class.xlsx")
    assert school.students() == {"202700004101": ("Jane", "Doe")}


def test_canvas_maps_a_known_login_and_skips_rows_that_are_not_students(school):
    school.roster("id,email\njdoe,jane@example.edu\n")
    school.roster(CANVAS)
    assert school.students() == {"jdoe": ("Jane", "Doe"), "4102": ("Ann", "Lee")}
    jane = school.gradebook.find_student("jdoe")
    assert (jane.lms_user_id, jane.email) == ("4101", "jane@example.edu")


def test_the_id_column_can_be_chosen(school):
    school.roster(CANVAS, "--id", "sis login id")
    assert {s.id: s.lms_user_id for s in school.gradebook.students} == {
        "jdoe": "4101",
        "alee": "4102",
    }


def test_moodle_without_id_numbers_falls_back_on_emails(school):
    school.roster('"First name",Surname,"ID number","Email address"\nJane,Doe,,jane@example.edu\n')
    assert school.students() == {"jane@example.edu": ("Jane", "Doe")}


def test_a_row_without_a_name_is_pointed_out(school):
    assert "Without a name: Printed on Monday." in school.roster(PLAIN + "Printed on Monday\n")


def test_nobody_is_removed(school):
    school.roster(PLAIN)
    assert "Kept, though not on this list: 007." in school.roster("id\nann[2]\n")
    assert school.students() == ZOE


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",Bo,Li", "is empty"),
        ("007,Bo,Li", "also in row 2"),
        ("ANN[2],Ann,Lee", "also in row 3"),
        ("Total,2,", "not a student"),
        ("../x,Bo,Li", "name of a folder"),
        ("2.027E+11,Bo,Li", "Format it as text"),
        ("bo,Bo,Li, Jr", "more cells than the header"),
        ('bo,"Bo,Li\ncy,Cy,Wu', "quotation marks"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_loaded(school, row, cause):
    message = school.roster(f"{PLAIN}\n{row}\n", status=1)
    assert "row 5" in message and cause in message and message.count("\n") == 1
    assert school.students() == {}


@pytest.mark.parametrize("content", ["", "id\n", "Jane,Doe\n", b"%PDF\0\1", b"PK\3\4cut off"])
def test_what_is_no_class_list_is_refused(school, content):
    assert "class.csv" in school.roster(content, status=1)
