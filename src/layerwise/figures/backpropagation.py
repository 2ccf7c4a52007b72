"""Lesson 5's figures: the chain rule, the backward pass step by step, and gradient checks."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from layerwise.figures.network import NetworkDiagram
from layerwise.live import LiveFigure, ask, slider
from layerwise.style import BLUE, GREY, ORANGE, RED, show_plot

__all__ = [
    "explore_chain_rule",
    "explore_step_size",
    "hunt_for_faults",
    "plot_small_network",
    "step_backwards",
]

Function = Callable[..., Any]
Arrays = Sequence[np.ndarray]
Activation = tuple[Function, Function]  # a function and its slope

SMALL_SIZES = (2, 3, 1)
STEPS = (
    "1. The output's error is h − y",
    "2. Weight: its input × the error at its end",
    "3. Hidden output: weight × the next error",
    "4. Hidden error: that × the slope",
    "5. Weight: its input × the error at its end",
)
FAULTS = ("none", "dW from z, not a", "slope of a, not z", "W changed early")
SMALLEST_ERROR = 1e-13  # stands in for anything less, since a log scale has no zero
PASS_MARK = 1e-6


def explore_chain_rule(loss: Function, activations: Mapping[str, Activation]) -> None:
    """One neuron's loss against its weight, with the tangent that the chain rule predicts."""
    x, bias, target = 2.0, -1.0, 1.0
    live = LiveFigure(
        "The chain rule on one weight",
        "Slide w: if your slopes are right, both orange lines stay tangent to their curves. "
        "Find a w where the loss is large and yet its slope is almost 0. Which factor is to blame?",
    )
    left, right = live.figure.subplots(1, 2)
    left.set(xlim=(-5, 5), ylim=(-0.3, 2), xlabel="$z = 2w - 1$", ylabel="output $a = f(z)$")
    right.set(xlim=(-2, 3), ylim=(-0.1, 0.7), xlabel="weight $w$", ylabel=r"loss $\ell$")
    draw_output, draw_loss = _curve_with_tangent(left, 1.6), _curve_with_tangent(right, 0.8)
    weights = np.linspace(-2, 3, 101)

    def loss_of(a: float) -> float:
        return ask(loss, np.array([[a]]), np.array([[target]]), shape=())

    def draw(name: str, w: float) -> None:
        f, slope = activations[name]
        z = np.array([w * x + bias])
        (a,), (steepness,) = ask(f, z, shape=(1,)), ask(slope, z, shape=(1,))
        outputs = ask(f, weights * x + bias, shape=weights.shape)
        product = (a - target) * steepness * x + 0.0  # the sum turns -0 into 0
        draw_output((weights * x + bias, outputs), (z[0], a), steepness)
        draw_loss((weights, [loss_of(output) for output in outputs]), (w, loss_of(a)), product)
        left.set_title(f"slope {steepness:.3f}")
        factors = f"slope {a - target:.2f} × {steepness:.3f} × {x:g} = {product:.3f}"
        right.set_title(factors.replace("-", "−"))

    live.show(draw, name=_choice("f", list(activations)), w=slider("w", -2, 1.5, 0.5))


def plot_small_network(units: Arrays, W: Arrays, b: Arrays) -> None:
    """The 2-3-1 network, with each unit's output and each connection's weight."""
    _, ax = plt.subplots(figsize=(7, 4.2))
    _diagram(ax).draw(SMALL_SIZES, units, W, b, ("input", "ReLU layer", "output"))
    show_plot()


def step_backwards(
    forward: Function,
    backward: Function,
    loss_gradient: Function,
    activation: Activation,
    W: Arrays,
    b: Arrays,
) -> None:
    """The 2-3-1 network's values beside its derivatives, which appear one step at a time."""
    f, slope = activation
    live = LiveFigure(
        "Backwards through the 2-3-1 network",
        "Advance the step and predict each number before it appears. Then lower x₁ until the "
        "second hidden unit wakes up, and find the target y that makes every derivative vanish.",
        size=(7.6, 4.2),
    )
    left, right = live.figure.subplots(1, 2)
    values, derivatives = _diagram(left), _diagram(right)
    columns = np.array([0, 0.65, 1])  # the first layer has nine labels to fit, the second four

    def draw(step: int, x1: float, x2: float, y: float) -> None:
        Z, A = ask(forward, np.array([[x1, x2]]), W, b, f)
        dZ = ask(loss_gradient, Z[-1], np.array([[y]]), shape=(1, 1))
        # With one example a bias's gradient is its unit's error, and a slope of 1 leaves dA.
        dW, db = ask(backward, dZ, Z, A, W, slope)
        _, (dA, _) = ask(backward, dZ, Z, A, W, np.ones_like)

        def from_step(first: int, value: np.ndarray) -> np.ndarray | None:
            return value if step >= first else None

        values.draw(SMALL_SIZES, [*A, Z[-1]], W, b, ("x", "a", "h"), columns)
        derivatives.draw(
            SMALL_SIZES,
            units=[None, db[0] if step >= 4 else from_step(3, dA), dZ],
            weights=[from_step(5, dW[0]), from_step(2, dW[1])],
            biases=[from_step(5, db[0]), from_step(2, db[1])],
            captions=("", {3: "∂ℓ/∂a", 4: "δ", 5: "δ"}.get(step, ""), "δ"),
            columns=columns,
        )
        left.set_title("Forward: outputs and weights")
        right.set_title(STEPS[step - 1])

    live.show(
        draw,
        step=slider("step", 1, len(STEPS), 1, step=1),
        y=slider("y", -3, 5, 1.5, step=0.25),
        x1=slider("x₁", -3, 3, 2, step=0.5),
        x2=slider("x₂", -3, 3, 3, step=0.5),
    )


def hunt_for_faults(
    forward: Function, backward: Function, gradient_error: Function, activation: Activation
) -> None:
    """The gradient check of each layer, when backward is handed one corrupted array."""
    f, slope = activation
    rng = np.random.default_rng(0)
    sizes = (2, 2, 3, 2, 3, 2)
    W = [rng.normal(0, 1.5, shape) for shape in pairwise(sizes)]
    b = [rng.normal(size=size) for size in sizes[1:]]
    X, dZ = rng.normal(size=(4, sizes[0])), rng.normal(size=(4, sizes[-1]))
    layers = np.arange(1, len(sizes))

    live = LiveFigure(
        "A gradient check for each layer",
        "With no fault, every bar should stay under the dashed line. Plant each fault and move it "
        "from layer to layer. Which faults spread, and in which direction?",
    )
    ax = _error_axes(live, xlabel="layer $l$, from input to output", xticks=layers)
    ax.set_ylabel("relative error of the weights' gradient")
    bars = ax.bar(layers, SMALLEST_ERROR, width=0.6)

    def cost(l: int, weights: np.ndarray) -> float:
        """A cost whose gradient with respect to the logits is dZ."""
        Z, _ = forward(X, [*W[:l], weights, *W[l + 1 :]], b, f)
        return np.vdot(dZ, Z[-1])

    def draw(fault: str, layer: int) -> None:
        Z, A = map(list, ask(forward, X, W, b, f))
        weights, at = list(W), layer - 1
        if fault == "dW from z, not a":
            A[at] = Z[at - 1]
        elif fault == "slope of a, not z":
            Z[at] = A[at + 1]
        elif fault == "W changed early":
            weights[at] = W[at] + 0.01
        dW, _ = ask(backward, dZ, Z, A, weights, slope)
        for l, bar in enumerate(bars):
            error = float(ask(gradient_error, partial(cost, l), W[l], dW[l], shape=()))
            bar.set(height=max(error, SMALLEST_ERROR), color=BLUE if error < PASS_MARK else RED)

    live.show(draw, fault=_choice("fault", FAULTS), layer=slider("in layer", 2, 4, 3, step=1))


def explore_step_size(gradient_error: Function, activations: Mapping[str, Activation]) -> None:
    """The gradient check of a right slope, against the step of the central difference."""
    live = LiveFigure(
        "The step of a numerical gradient",
        "Find the best step for each precision. Then choose ReLU and slide z down to the kink.",
    )
    steps = np.logspace(-12, 0, 37)
    ax = _error_axes(live, xscale="log", xlim=(1e-12, 1), xlabel=r"step $\varepsilon$")
    ax.set_ylabel("relative error")
    curves = {
        np.float64: ax.plot([], [], color=BLUE, label="64-bit floats")[0],
        np.float32: ax.plot([], [], color=ORANGE, label="32-bit floats")[0],
    }
    live.figure.legend(loc="outside upper center", ncols=3, frameon=False)

    def draw(name: str, z: float) -> None:
        f, slope = activations[name]
        point = np.array([z])
        claimed = ask(slope, point, shape=(1,))

        def rounded(precision: type, x: np.ndarray) -> float:
            return float(precision(f(x)[0]))

        for precision, curve in curves.items():
            cost = partial(rounded, precision)
            errors = [ask(gradient_error, cost, point, claimed, eps, shape=()) for eps in steps]
            curve.set_data(steps, np.maximum(errors, SMALLEST_ERROR))

    live.show(draw, name=_choice("f", list(activations)), z=slider("z", 0, 1, 0.7, step=0.01))


def _choice(label: str, options: Sequence[str]) -> widgets.Dropdown:
    layout = {"width": "220px", "margin": "2px 30px 2px 2px"}
    return widgets.Dropdown(options=options, description=label, layout=layout)


def _curve_with_tangent(ax: Axes, reach: float) -> Function:
    """A function that draws a curve on ax, and a line of a given slope through one point."""
    (curve,) = ax.plot([], [], color=BLUE)
    (tangent,) = ax.plot([], [], color=ORANGE, marker="o", markevery=[1])
    offsets = np.array([-reach, 0, reach])

    def draw(data: tuple[Any, Any], point: tuple[float, float], slope: float) -> None:
        curve.set_data(*data)
        tangent.set_data(point[0] + offsets, point[1] + slope * offsets)

    return draw


def _error_axes(live: LiveFigure, **settings: Any) -> Axes:
    ax = live.figure.add_subplot(yscale="log", ylim=(SMALLEST_ERROR / 3, 3), **settings)
    ax.axhline(PASS_MARK, color=GREY, linestyle="--", linewidth=1, label="pass mark")
    return ax


def _diagram(ax: Axes) -> NetworkDiagram:
    return NetworkDiagram(ax, number_format="{:.3g}")
