"""The Playground: the student's own code trains a small network, with every neuron on show."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ipywidgets as widgets
import numpy as np

from layerwise.data.toy import TOY_DATA_SETS, toy_data
from layerwise.figures.neuron_maps import GRID, MAX_WIDTH, NeuronMaps
from layerwise.live import LiveFigure, Waiting, ask, slider
from layerwise.style import GREEN, INK

Function = Callable[..., Any]

N_POINTS, BATCH_SIZE = 300, 25
FRAME_SECONDS = 1 / 20
REST_SECONDS = 0.01  # after even the slowest frame, so that the kernel reads its messages
PAUSE_EVERY = 1000  # epochs, so that a forgotten Playground does not run for ever


@dataclass(frozen=True)
class StudentCode:
    """The functions that do the Playground's work. activations maps a name to (f, its slope)."""

    init_network: Function
    he_init: Function
    minibatches: Function
    momentum_step: Function
    adam_step: Function
    train_epoch: Function
    forward: Function
    loss_and_gradients: Function
    activations: Mapping[str, tuple[Function, Function]]


class Run:
    """One network's training on one data set, from its first weights."""

    def __init__(
        self,
        code: StudentCode,
        seed: int,
        data: str,
        noise: float,
        depth: int,
        width: int,
        activation: str,
        optimiser: str,
    ) -> None:
        self.code, self.optimiser = code, optimiser
        self.f, self.slope = code.activations[activation]
        self.train, self.test = (toy_data(data, N_POINTS, noise, part) for part in (0, 1))
        self._rng = np.random.default_rng(seed)

        def init(n_in: int, n_out: int, _: object) -> np.ndarray:
            return ask(code.he_init, n_in, n_out, self._new_rng(), shape=(n_in, n_out))

        W, b = ask(code.init_network, [2, *[width] * depth, 2], init, self._new_rng())
        self.params = [*W, *b]
        self.states = [(np.zeros_like(w), np.zeros_like(w), 1) for w in self.params]
        self.losses = [self._losses()]

    @property
    def weights(self) -> list[np.ndarray]:
        """The matrices, with the two logits joined into one output: blue's less orange's."""
        *hidden, last = self.params[: len(self.params) // 2]
        return [*hidden, np.diff(last)]

    def layer_values(self) -> list[np.ndarray]:
        """What each neuron gives at each point of GRID, the output squeezed into -1..1."""
        L = len(self.params) // 2
        Z, A = ask(self.code.forward, GRID, self.params[:L], self.params[L:], self.f)
        return [*A, np.tanh(np.diff(Z[-1]) / 2)]

    def advance(self, lr: float, decay: float) -> None:
        """Train for an epoch."""

        def step(w: np.ndarray, grad: np.ndarray, state: Any, lr: float) -> tuple[Any, Any]:
            m, v, t = state
            if self.optimiser == "Adam":
                w, m, v = ask(self.code.adam_step, w, grad, m, v, t, lr)
            else:
                beta = 0.9 if self.optimiser == "momentum" else 0
                w, v = ask(self.code.momentum_step, w, grad, v, lr, beta)
            is_bias = w.ndim == 1
            return w if is_bias else w * (1 - lr * decay), (m, v, t + 1)

        batches = list(ask(self.code.minibatches, *self.train, BATCH_SIZE, self._new_rng()))
        self.params, self.states = ask(
            self.code.train_epoch, self.params, self.states, batches, self._gradients, step, lr
        )
        self.losses.append(self._losses())

    def _gradients(self, params: list[np.ndarray], X_batch: np.ndarray, y_batch: np.ndarray) -> Any:
        return self.code.loss_and_gradients(params, X_batch, y_batch, self.f, self.slope)

    def _losses(self) -> list[float]:
        return [self._gradients(self.params, *part)[0] for part in (self.train, self.test)]

    def _new_rng(self) -> np.random.Generator:
        return self._rng.spawn(1)[0]  # `ask` passes a copy, which would repeat its draws


class Playground:
    """The controls, the loss curves, and the loop that plays an epoch a frame."""

    def __init__(self, code: StudentCode) -> None:
        self.code, self.seed = code, 0
        self.settings: tuple[object, ...] = ()
        self.player: asyncio.Task[None] | None = None

        hint = "Press Play, then click a neuron to enlarge it. Orange is negative, blue positive."
        self.live = live = LiveFigure("Playground", hint, size=(7.6, 4.4))
        live.figure.set_layout_engine(None)
        self.maps = NeuronMaps(live)
        self.ax = live.figure.add_axes((0.69, 0.1, 0.29, 0.17), xlabel="epoch", ylabel="loss")
        self.ax.set(ylim=(0, 0.8), yticks=[0, 0.4, 0.8])
        self.ax.tick_params(labelsize=8)
        self.curves = [self.ax.plot([], [], color=c, lw=1.5)[0] for c in (INK, GREEN)]
        self.readouts = [
            self.ax.text(x, 1.04, "", color=c, ha=side, size=9, transform=self.ax.transAxes)
            for x, c, side in [(0.02, INK, "left"), (1, GREEN, "right")]
        ]

        self.play_button = live.button("Play", self.play_or_pause)
        self.play_button.button_style = "primary"
        live.button("Step", self.step)
        live.button("Reset", self.reset)
        live.on_close.append(self.pause)
        controls = {
            "data": _choice("data", TOY_DATA_SETS, "circle"),
            "activation": _choice("activation", code.activations, next(iter(code.activations))),
            "optimiser": _choice("optimiser", ["SGD", "momentum", "Adam"], "Adam"),
            "noise": slider("noise", 0, 0.3, 0.02, 0.02),
            "depth": slider("depth", 1, 4, 3, 1),
            "width": slider("width", 1, MAX_WIDTH, 6, 1),
            "lr": _choice("learning rate", [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1], 0.01),
            "decay": _choice("weight decay", [0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3], 0),
        }
        live.show(self.draw, **controls)
        for control in controls.values():
            control.layout.width, control.style.description_width = "248px", "92px"
        for button in live.buttons:
            button.layout.width = "80px"

    def draw(self, lr: float, decay: float, **design: Any) -> None:
        """The rate and the decay can change during a run. Any other control starts a new one."""
        if (settings := (self.seed, design)) != self.settings:
            self.run = Run(self.code, self.seed, **design)
            self.settings = settings
        losses = np.array(self.run.losses)
        if not np.isfinite(losses[-1]).all():
            raise Waiting("The loss has overflowed. Lower the learning rate and press Reset.")

        self.maps.draw(self.run.weights, self.run.layer_values(), *self.run.train)
        for name, curve, readout, loss in zip(
            ["training", "test"], self.curves, self.readouts, losses.T, strict=True
        ):
            curve.set_data(np.arange(len(loss)), loss)
            readout.set_text(f"{name} {loss[-1]:.3f}" if loss[-1] < 100 else f"{name} > 100")
        self.ax.set_xlim(0, 100 * np.ceil(len(losses) / 100))  # new ticks are slow, so seldom

    def step(self) -> None:
        if self.settings:  # otherwise there is no run yet, and `draw` says why
            self.run.advance(self.live.controls["lr"].value, self.live.controls["decay"].value)

    def reset(self) -> None:
        self.seed += 1

    def play_or_pause(self) -> None:
        if self.player:
            self.pause()
        else:
            self.player = asyncio.create_task(self._play())
            self.play_button.description = "Pause"

    def pause(self) -> None:
        self.player = None  # not `cancel`, since the task may belong to another thread's loop
        self.play_button.description = "Play"

    async def _play(self) -> None:
        while self.player is asyncio.current_task():
            next_frame = time.monotonic() + FRAME_SECONDS
            self.live.refresh(self.step)
            if self.live.waiting or len(self.run.losses) % PAUSE_EVERY == 0:
                self.pause()
            await asyncio.sleep(max(next_frame - time.monotonic(), REST_SECONDS))


def show_playground(**functions: Any) -> None:
    """Show the Playground. It takes the fields of `StudentCode` by name."""
    Playground(StudentCode(**functions))


def _choice(label: str, options: Any, value: object) -> widgets.Dropdown:
    return widgets.Dropdown(options=list(options), value=value, description=label)
