"""Starting a course from a wheel, and the kit that it hands to students."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from lessons import HIDDEN, LESSONS, ROOT, is_exercise, read

from layerwise_grader import cli

FIRST, LAST = LESSONS[0], LESSONS[-1]


def install(project, folder):
    """Build a project's wheel and unpack it, which is all that installing it takes."""
    (wheel,) = WheelBuilder(str(project)).build(directory=str(folder), versions=["standard"])
    shutil.unpack_archive(wheel, folder, "zip")
    return folder


def python(site, *arguments, cwd):
    """Run Python with `site` ahead of the checkout."""
    env = os.environ | {"PYTHONPATH": str(site), "MPLBACKEND": "agg"}
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """Made by the wheel alone, with two lessons released and a kit of the first."""
    folder = tmp_path_factory.mktemp("instructor")
    site, course = install(ROOT, folder / "site"), folder / "course"
    python(site, "-m", "layerwise_grader", "init", "course", cwd=folder)
    for lesson in (FIRST, LAST):
        python(site, "-m", "nbgrader", "generate_assignment", lesson, cwd=course)
    python(site, "-m", "layerwise_grader", "kit", FIRST, cwd=course)
    return course


@pytest.fixture(scope="module")
def kit(course):
    with zipfile.ZipFile(course / "layerwise-kit.zip") as archive:
        archive.extractall(course.parent)
    return course.parent / "layerwise-kit"


def test_init_writes_every_lesson_with_its_util(course):
    for lesson in LESSONS:
        (notebook,) = (ROOT / "source" / lesson).glob("*.ipynb")
        assert (course / notebook.relative_to(ROOT)).read_bytes() == notebook.read_bytes()
        assert (course / "source" / lesson / "util.py").samefile(course / "util.py")


def test_init_never_overwrites(tmp_path, capsys):
    (tmp_path / "util.py").write_text("mine")
    assert cli.main(["init", str(tmp_path)]) == 1
    assert "util.py already exists" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_init_copies_util_where_links_are_forbidden(tmp_path, monkeypatch):
    def forbid(*arguments):
        raise PermissionError

    monkeypatch.setattr(Path, "symlink_to", forbid)
    assert cli.main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "source" / FIRST / "util.py").read_text() == (ROOT / "util.py").read_text()


def test_help_imports_nothing_heavy():
    code = "import sys, layerwise_grader.cli as cli; cli.parser(); print(*sys.modules)"
    assert not {"nbgrader", "numpy"} & set(python(ROOT / "src", "-c", code, cwd=ROOT).split())


def test_the_kit_runs_on_its_own_package_without_the_grader(kit, tmp_path):
    site = install(kit, tmp_path)
    code = """
import sys
sys.modules.update(dict.fromkeys(["nbgrader", "layerwise_grader", "scipy"]))
from util import *
print(len(load_mnist("test")[0]), sys.modules["layerwise"].__file__)
"""
    printed = python(site, "-c", code, cwd=kit / "lessons" / FIRST)
    assert printed.strip() == f"10000 {site / 'layerwise' / '__init__.py'}"
    needs = tomllib.loads((kit / "pyproject.toml").read_text())["project"]["dependencies"]
    names = {re.match(r"[\w-]+", need)[0] for need in needs}
    assert {"jupyterlab", "ipympl", "tensorflow"} <= names and "nbgrader" not in names


def test_the_kit_holds_only_the_lesson_asked_for_and_the_student_package(kit):
    assert [path.name for path in (kit / "lessons").iterdir()] == [FIRST]
    assert [path.name for path in (kit / "src").iterdir()] == ["layerwise"]
    assert [path.name for path in kit.rglob("*.toml")] == ["pyproject.toml"]


def test_the_kit_holds_no_solution_or_hidden_test(course):
    with zipfile.ZipFile(course / "layerwise-kit.zip") as archive:
        texts = {name: archive.read(name).decode(errors="ignore") for name in archive.namelist()}
    (notebook,) = (text for name, text in texts.items() if name.endswith(".ipynb"))
    cells = ["".join(cell["source"]) for cell in json.loads(notebook)["cells"]]
    handed_out = " ".join(" ".join([*texts.values(), *cells]).split())

    secrets = [s for cell in read(FIRST).cells for s in HIDDEN.findall(cell.source)]
    for lesson in LESSONS:
        for cell in filter(is_exercise, read(lesson).cells):
            secrets += re.findall(r"BEGIN SOLUTION(.*?)### END", cell.source, re.DOTALL)
        if lesson != FIRST:
            secrets += [cell.source for cell in read(lesson).cells if cell.id == "given"]
    secrets = [" ".join(re.sub(r"### \w+ HIDDEN TESTS", "", s).split()) for s in secrets]
    assert len(secrets) > 16
    assert [secret for secret in secrets if secret in handed_out] == []


def test_a_lesson_that_is_unreleased_or_released_with_solutions_is_refused(
    course, monkeypatch, capsys
):
    monkeypatch.chdir(course)
    assert cli.main(["kit", "09_none", "--to", "bad.zip"]) == 1
    assert "generate_assignment 09_none" in capsys.readouterr().err
    shutil.copytree(course / "source" / LAST, course / "release" / "10_copied")
    assert cli.main(["kit", "--to", "bad.zip"]) == 1
    assert "holds solutions" in capsys.readouterr().err
    assert not (course / "bad.zip").exists()
