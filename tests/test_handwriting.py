"""Strokes of a mouse become images that are like MNIST's, and that the trained network reads."""

import numpy as np
import pytest
from scipy import ndimage

from layerwise.data.trained import load_trained_network
from layerwise.figures.handwriting import as_drawn, as_mnist

# Each stroke is a run of "xy" points on a 10 by 10 grid, with y downwards.
DIGITS = [
    "50 31 23 26 38 59 78 86 83 71 50",
    "50 59",
    "22 31 50 71 73 56 29 59 89",
    "21 40 60 72 63 44 65 77 68 49 28",
    "30 15 85, 61 69",
    "80 30 24 53 75 77 59 28",
    "60 32 25 28 49 68 76 55 26",
    "20 80 49",
    "71 50 31 33 66 78 59 38 36 63 71",
    "71 50 31 23 44 63 71 75 69",
]


def strokes_of(digit):
    strokes = [stroke.split() for stroke in DIGITS[digit].split(",")]
    return [np.array([complex(int(x), int(y)) for x, y in stroke]) / 9 for stroke in strokes]


def unsteady(strokes, rng):
    """The strokes at any size and place on the pad, tilted and with a shaky hand."""
    size = rng.uniform(0.2, 0.9)
    turn, corner = np.exp(1j * rng.normal(0, 0.1)), complex(*rng.uniform(0, 1 - size, 2))
    shaken = [stroke + rng.normal(0, 0.02, (len(stroke), 2)) @ [1, 1j] for stroke in strokes]
    return [corner + size * turn * stroke for stroke in shaken]


@pytest.mark.parametrize("digit", range(10))
def test_a_digit_is_read_wherever_and_however_large_it_is_drawn(digit):
    rng = np.random.default_rng(digit)
    images = np.array([as_mnist(unsteady(strokes_of(digit), rng)) for _ in range(40)])
    (W1, W2), (b1, b2) = load_trained_network()
    logits = (images.reshape(-1, 784) / 255 @ W1 + b1).clip(0) @ W2 + b2
    assert np.mean(logits.argmax(axis=1) == digit) >= 0.9


@pytest.mark.parametrize("digit", range(10))
def test_a_drawing_is_centred_and_scaled_as_mnist_is(digit):
    image = as_mnist(unsteady(strokes_of(digit), np.random.default_rng(digit)))
    assert ndimage.center_of_mass(image) == pytest.approx((14, 14), abs=0.2)
    assert np.ptp(np.argwhere(image > 127), axis=0).max() + 1 == pytest.approx(20, abs=1)


@pytest.mark.parametrize("render", [as_drawn, as_mnist])
def test_an_empty_pad_is_blank_and_a_click_is_a_dot(render):
    assert not render([]).any()
    assert 1 <= np.count_nonzero(render([[0.5 + 0.5j]]) > 127) <= 9
