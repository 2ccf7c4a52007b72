"""The names that a cell sets and needs decide which demos run, and which cell is an answer."""

import pytest

from layerwise_grader import names


@pytest.mark.parametrize(
    "code, defined, needed",
    [
        ("x = 1\ny = x + z", "x y", "z"),
        ("x = x / 2", "x", "x"),
        ("if c:\n    x = 1\nf(x)", "x", "c f x"),
        ("x += 1", "x", "x"),
        ("for i in xs: total = total + i", "i total", "xs total"),
        ("[b.shape for b in b]", "", "b"),
        ("ys = [x + c for x in xs]", "ys", "c xs"),
        ("def f(x):\n    def g(): return y\n    t = g()\n    return t + x", "f", "y"),
        ("try:\n    def f(): pass\nexcept E: pass", "f", "E"),
        ("import numpy as np\nfrom m import a, b as c", "a c", ""),
        ("%timeit h(X.T)", "", "timeit h X"),
        ("%time y = f(x)\nf?", "y", "f x"),
        ("def f(x):\n    return (\nw = 1", "f w", ""),
    ],
)
def test_names(code, defined, needed):
    assert names.defined(code) == set(defined.split())
    assert names.needed(code) == set(needed.split())
