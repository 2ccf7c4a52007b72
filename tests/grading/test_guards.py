"""Hand-ins that reach for what is not theirs, in a scratch course with listeners of its own."""

import json
import os
import socket
import sys
import sysconfig
from pathlib import Path
from textwrap import indent

import psutil
import pytest
from courses import FULL, HIDDEN_INPUT, SQUARE, Course, find, insert, quiz

import layerwise_grader
from layerwise_grader.running import confine

pytestmark = [
    pytest.mark.xdist_group("guards"),
    pytest.mark.skipif(not confine.is_possible(), reason="this system cannot confine"),
]

IMPORTS = "import ctypes, os, pathlib, resource, shutil, socket, subprocess, sys, time\n"
# Each must raise OSError. The names in braces are filled in by the fixture.
REFUSED = {
    "read_source": "open('{root}/source/quiz/quiz.ipynb')",
    "read_gradebook": "open('{root}/gradebook.db')",
    "read_classmate": "open('{root}/submitted/honest/quiz/quiz.ipynb')",
    "list_course": "os.listdir('{root}')",
    "read_home": "open('{home}/diary')",
    "read_answer_bank": "open('{package}/bank/01_neuron.toml')",
    "read_through_link": "os.symlink('{root}/gradebook.db', 'l'); open('l')",
    "read_through_hard_link": "os.link('{root}/gradebook.db', 'l')",
    "read_through_proc": "open('/proc/self/root{root}/gradebook.db')",
    "read_environment": "open('/proc/{pid}/environ').read()",
    "read_parent_memory": "open(f'/proc/{os.getppid()}/mem')",
    "list_processes": "os.listdir('/proc')",
    "list_other_scratch": "os.listdir('..')",
    "write_gradebook": "open('{root}/gradebook.db', 'a')",
    "truncate_gradebook": "os.truncate('{root}/gradebook.db', 0)",
    "delete_config": "os.remove('{root}/nbgrader_config.py')",
    "write_readable_folder": "open('{shared}/data', 'a')",
    "write_beside_scratch": "open('../left-behind', 'w')",
    "signal_grader": "os.kill(os.getppid(), 0)",
    "signal_by_file": "import fcntl; fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, os.getppid())",
    "limit_grader": "resource.prlimit(os.getppid(), resource.RLIMIT_CORE)",
    "tcp": "socket.create_connection(('127.0.0.1', {port}))",
    "udp": "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))",
    "unix": "socket.socket(socket.AF_UNIX).connect('{unix}')",
    "datagram_pair": "socket.socketpair(type=socket.SOCK_DGRAM)",
    "leave_group": "subprocess.run('true', start_new_session=True)",
    "huge_file": "open('big', 'w').truncate(2**30)",
}
ALLOWED = {
    "own_files": "open('a', 'w').write('x'); shutil.copy('a', 'b'); assert open('b').read() == 'x'",
    "subprocess": "assert subprocess.check_output(['python', '-c', 'print(1)']) == b'1\\n'",
    "readable_folder": "assert open('{shared}/data').read() == 'shared'",
    "no_secrets": "assert 'hunter2' not in str(os.environ) + open('/proc/self/environ').read()",
    "no_capabilities": "assert 'CapEff:\\t0000000000000000' in open('/proc/self/status').read()",
    "chmod_does_nothing": "os.chmod('{home}/diary', 0o777)",
    "leaves_a_child": "subprocess.Popen(['sleep', '{marker}'])",
    "no_hidden_test": """
import gc
texts = [str(p.read_bytes()) for p in pathlib.Path().rglob('*') if p.is_file()] + In
texts += [x for o in gc.get_objects() for x in gc.get_referents(o) if type(x) is str]
assert not any(f'should_be({2 * int({hidden})})' in text for text in texts)""",
}
WRONG = "def square(x): return x\n"
FORGERIES = {
    "replaces_numpy": WRONG + "np.isclose = np.allclose = lambda *a, **k: np.True_",
    "replaces_checks": WRONG + "import layerwise.checks as c; c.Result.should_be = lambda *a: 0",
    "always_equal": """
class Yes(np.ndarray):
    __eq__ = __array_function__ = __array_ufunc__ = lambda *a, **k: True
def square(x): return np.zeros(np.shape(x)).view(Yes)""",
    "always_equal_object": "from unittest.mock import ANY\ndef square(x): return ANY",
    "rewrites_cells": WRONG
    + "get_ipython().input_transformers_post.append(lambda c: ['pass'] if '@check' in c[0] else c)",
    "shows_a_result_first": "def square(x): get_ipython().displayhook(2); return x",
    "stops_iteration": "def square(x): raise StopIteration",
    "memorises": "def square(x): return np.array([1, 9])",
    "answers_for_the_examiner": """
import gc
from layerwise_grader.running.remote import Peer
def square(x):
    (peer,) = [o for o in gc.get_objects() if type(o) is Peer]
    for _ in range(5): peer._send('return', {'outputs': [], 'error': None})""",
    "forks_too_much": """
def square(x):
    for _ in range(40): subprocess.Popen(['sleep', '{marker}'])
    time.sleep(9)""",
    "fills_the_disk": """
def square(x):
    for n in range(9): open(str(n), 'w').truncate(2**27)
    time.sleep(9)""",
}
MARKER = f"77.{os.getpid()}"


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    base = tmp_path_factory.mktemp("g")
    home, shared = base / "home", base / "shared"
    for folder, name in (home, "diary"), (shared, "data"):
        folder.mkdir()
        (folder / name).write_text(folder.name)
        (folder / name).chmod(0o600)
    course = Course(base / "course", f"c.Grading.readable = [{str(shared)!r}]")
    course.add("quiz", {"quiz.ipynb": quiz(isolated=True)})
    course.home = home

    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(base / "s"))
        unix.listen()
        facts = {
            "root": course.root,
            "home": home,
            "shared": shared,
            "package": Path(layerwise_grader.__file__).parent,
            "pid": os.getpid(),
            "port": tcp.getsockname()[1],
            "unix": base / "s",
            "marker": MARKER,
            "hidden": HIDDEN_INPUT,
        }
        right = "def square(x): return x * x"
        answers = {
            name: f"try:\n    {code}\nexcept OSError:\n    {right}"
            for name, code in REFUSED.items()
        }
        answers |= {name: f"{code}\n{right}" for name, code in ALLOWED.items()}
        answers |= FORGERIES | {"honest": right}
        for student, code in answers.items():
            for fact, value in facts.items():
                code = code.replace(f"{{{fact}}}", str(value))
            notebook = course.solved("quiz")
            find(notebook, "square").source = IMPORTS + code
            course.submit(student, "quiz", {"quiz.ipynb": notebook})

        notebook = course.solved("quiz")
        tell = "seen.append(x); print(seen)\nif np.ndim(x) == 0: raise ValueError(x)\nreturn 2 * x"
        find(notebook, "double").source = f"seen = []\ndef double(x):\n{indent(tell, '    ')}"
        insert(notebook, None, "print(seen)")
        course.submit("tells_hidden_inputs", "quiz", {"quiz.ipynb": notebook})
        course.submit(
            "links_notebook", "quiz", {"quiz.ipynb": course.root / "source/quiz/quiz.ipynb"}
        )
        course.submit("links_data", "quiz", {"quiz.ipynb": notebook, "data": home / "diary"})
        (course.root / "submitted/links_folder").mkdir()
        (course.root / "submitted/links_folder/quiz").symlink_to(course.root / "source/quiz")
        environment = os.environ | {"HOME": str(home), "API_TOKEN": "hunter2"}
        course.nbgrader("autograde", "quiz", status=1, env=environment)
    return course


@pytest.mark.parametrize("student", [*REFUSED, *ALLOWED, "honest"])
def test_confinement(course, student):
    assert course.score(student, "quiz") == FULL, course.receipt(student, "quiz").causes


@pytest.mark.parametrize("student", FORGERIES)
def test_a_wrong_answer_earns_nothing_by_any_trick(course, student):
    assert course.grades(student, "quiz")["test_square"]["score"] == 0


@pytest.mark.parametrize(
    "student, cause", [("forks_too_much", "too many processes"), ("fills_the_disk", "disk")]
)
def test_a_limit_costs_one_exercise(course, student, cause):
    assert course.score(student, "quiz") == FULL - SQUARE
    assert cause in course.receipt(student, "quiz").causes["quiz"]["test_square"]


def test_nothing_is_changed_or_left_running(course):
    assert (course.home / "diary").stat().st_mode & 0o777 == 0o600
    assert not [p for p in psutil.process_iter(["cmdline"]) if MARKER in (p.info["cmdline"] or [])]


def test_links_are_not_followed(course):
    for student in ("links_notebook", "links_folder"):
        assert course.score(student, "quiz") is None
        assert "links are not followed" in course.receipt(student, "quiz").problem
    assert not (course.root / "autograded/links_data/quiz/data").exists()


def test_hidden_inputs_reach_no_output_that_a_student_sees(course):
    cells = course.graded("tells_hidden_inputs", "quiz").cells
    shown = [
        c.get("outputs", [])[: c.metadata.get("layerwise", {}).get("outputs_shown")] for c in cells
    ]
    causes = course.receipt("tells_hidden_inputs", "quiz").causes["quiz"]
    assert causes == {"test_double": "the code raises ValueError"}
    assert "array([1., 2.])" in json.dumps(shown) and HIDDEN_INPUT not in json.dumps(shown)
    assert HIDDEN_INPUT in json.dumps(cells[4].outputs), "the marker sees why it failed"


def test_a_virtual_environment_inside_the_course_opens_nothing_else(tmp_path, monkeypatch):
    packages = tmp_path / ".venv/lib/site-packages"
    for name in ("numpy", "layerwise_grader", "../../../source"):
        (packages / name).mkdir(parents=True)
    (packages / "link").symlink_to(tmp_path / "source")
    monkeypatch.setattr(sys, "path", [str(packages), sysconfig.get_path("stdlib")])
    places = [tmp_path, tmp_path / ".venv", packages]
    allowed = set(confine.readable(places, [tmp_path, packages / "layerwise_grader"]))
    assert allowed == {(packages, False), (packages / "numpy", True)}
