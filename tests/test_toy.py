"""The two-dimensional data sets."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from layerwise.data.toy import TOY_DATA_SETS, toy_data


def neighbours_agreement(X, y):
    _, nearest = KDTree(X).query(X, k=[2])
    return np.mean(y[nearest[:, 0]] == y)


@pytest.mark.parametrize("name", TOY_DATA_SETS)
def test_classes_are_balanced_and_apart_until_noise_mixes_them(name):
    X, y = toy_data(name, 400, noise=0)
    assert X.shape == (400, 2) and np.bincount(y).tolist() == [200, 200]
    assert np.abs(X).max() < 1.1
    assert neighbours_agreement(X, y) == 1
    assert neighbours_agreement(*toy_data(name, 400, noise=0.6)) < 0.85


def test_the_seed_decides_the_points():
    first, again, other = (toy_data("moons", seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other)


def test_bad_arguments_are_refused_by_name():
    with pytest.raises(ValueError, match="circle, xor.*'square'"):
        toy_data("square")
    with pytest.raises(ValueError, match="negative"):
        toy_data("xor", noise=-1)
