"""The data that ships with the course, and what a student's import brings with it."""

import ast
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from lessons import ROOT

from layerwise import data
from layerwise.data import DamagedData, load_mnist, trained

PUBLISHED_LABEL_COUNTS = {
    "train": [5923, 6742, 5958, 6131, 5842, 5421, 5918, 6265, 5851, 5949],
    "test": [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009],
}


@pytest.mark.parametrize("split", ["train", "test"])
def test_mnist_is_complete(split):
    images, labels = load_mnist(split)
    assert np.bincount(labels).tolist() == PUBLISHED_LABEL_COUNTS[split]
    assert (images.shape, images.dtype) == ((len(labels), 28, 28), np.uint8)
    assert (images.min(), images.max()) == (0, 255)


def test_a_student_cannot_spoil_the_digits_for_a_later_cell():
    images, labels = load_mnist("test", 5)
    images[:], labels[:] = 0, 0
    images, labels = load_mnist("test", 5)
    assert images.any(axis=(1, 2)).all() and labels.tolist() == [7, 2, 1, 0, 4]


def test_an_unknown_split_is_refused():
    with pytest.raises(ValueError, match="'validation'"):
        load_mnist("validation")


def test_keras_agrees_that_the_trained_network_reads_98_percent():
    import keras

    W, b = trained.load_trained_network()
    layers = [keras.layers.Dense(256, "relu"), keras.layers.Dense(10)]
    model = keras.Sequential([keras.Input((784,)), *layers])
    model.set_weights([W[0], b[0], W[1], b[1]])
    images, labels = load_mnist("test")

    logits = model(images.reshape(-1, 784) / 255).numpy()
    assert np.mean(logits.argmax(axis=1) == labels) >= 0.98
    assert {array.dtype for array in W + b} == {np.dtype("float32")}


@pytest.fixture
def copy_of_data(tmp_path, monkeypatch):
    shutil.copytree(data.FOLDER, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(data, "FOLDER", tmp_path)
    monkeypatch.setattr(trained, "WEIGHTS_FILE", tmp_path / trained.WEIGHTS_FILE.name)
    data._read_idx.cache_clear()
    return tmp_path


DAMAGE = {
    "deleted": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "line ends converted": lambda path: path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n")),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("t10k-images-idx3-ubyte.gz", lambda: load_mnist("test")),
        ("trained_network.npz", trained.load_trained_network),
    ],
)
def test_a_damaged_file_is_named_with_the_remedy(copy_of_data, name, load, damage):
    DAMAGE[damage](next(copy_of_data.rglob(name)))
    with pytest.raises(DamagedData, match=f"{name} is damaged or missing. Install Layerwise again"):
        load()


def packages_imported_by(code):
    command = [sys.executable, "-c", f"{code}\nimport sys\nprint(*sys.modules)"]
    env = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    modules = subprocess.check_output(command, cwd=ROOT, env=env, text=True).split()
    return {module.partition(".")[0] for module in modules}


def test_the_set_up_cell_does_not_load_tensorflow():
    packages = packages_imported_by("from util import *")
    assert "layerwise" in packages and not packages & {"tensorflow", "keras"}


def test_the_student_package_needs_nothing_of_the_instructor_s():
    imported = set()
    for path in [ROOT / "util.py", *(ROOT / "src/layerwise").rglob("*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module or "")
    packages = {module.partition(".")[0] for module in imported}
    assert "numpy" in packages and not packages & {"nbgrader", "layerwise_grader", "scipy"}
