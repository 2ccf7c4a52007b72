"""What a live figure sends to the browser, and what it leaves behind."""

import io

import ipywidgets
import numpy as np
import pytest
from PIL import Image

from layerwise.live import LiveFigure, ask, slider

pytestmark = pytest.mark.filterwarnings("ignore:Passing unrecognized arguments")  # from ipympl


@pytest.fixture
def show(monkeypatch):
    """Shows a draggable dot at (x, f(y)). Returns the figure and the frames that it sends."""

    def show(f):
        live, frames = LiveFigure("A dot", "Drag it."), []
        monkeypatch.setattr(live.canvas, "send_binary", lambda data: frames.append(pixels(data)))
        ax = live.figure.add_subplot(xlim=(0, 1), ylim=(0, 1), title="A dot on an image")
        ax.imshow([[0, 1]], extent=(0, 1, 0, 1), aspect="auto")
        (dot,) = ax.plot([], [], "o")
        x, y = slider("x", 0, 1, 0.1), slider("y", 0, 1, 0.1)

        def drag(new_x, new_y, _):
            x.value, y.value = new_x, new_y

        live.on_pointer(ax, drag)
        live.show(lambda x, y: dot.set_data([x], [ask(f, y, shape=())]), x=x, y=y)
        return live, frames

    yield show
    LiveFigure.showing["A dot"].close()


def pixels(frame):
    return np.asarray(Image.open(io.BytesIO(frame)), dtype=int)


def test_each_frame_is_the_whole_picture_as_matplotlib_would_draw_it(show):
    live, frames = show(abs)
    live.controls["x"].value = 0.4
    live.controls["x"].value = 0.8
    live.canvas.draw()
    before, quick, full = frames
    assert not np.array_equal(before, quick)
    assert quick.shape == (340, 760, 3)  # opaque, so nothing shows through from the last frame
    assert np.count_nonzero((quick != full).any(axis=-1)) < 50  # where ticks meet the frame


def test_a_dense_screen_gets_every_pixel_almost_exactly(show):
    live, frames = show(abs)
    live.canvas.handle_event({"type": "set_device_pixel_ratio", "device_pixel_ratio": 2})
    live.controls["x"].value = 0.4
    assert frames[-1].shape == (680, 1520, 3)
    assert np.abs(frames[-1] - np.asarray(live.canvas.buffer_rgba())[..., :3]).max() < 32


def test_a_click_that_moves_two_sliders_costs_one_frame(show):
    live, frames = show(abs)
    click = {"type": "button_press", "x": 380, "y": 150, "button": 0, "buttons": 1, "modifiers": []}
    live.canvas.handle_event(click)
    assert live.controls["x"].value == pytest.approx(0.5, abs=0.1)
    assert len(frames) == 1


def test_a_figure_waits_while_the_function_fails_and_then_recovers(show):
    def root(y):
        return np.sqrt(y - 0.5)

    live, _ = show(root)
    assert "`root`" in live.waiting and "NaN" in live.waiting
    assert live.figure.texts[0].get_text().startswith("Waiting for your function root. Its")
    live.controls["y"].value = 0.9
    assert live.waiting == ""


def test_showing_a_figure_again_closes_the_old_one(show):
    show(abs)
    n_widgets = len(ipywidgets.widgets.widget._instances)
    show(abs)
    assert len(ipywidgets.widgets.widget._instances) == n_widgets
