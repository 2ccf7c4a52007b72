"""The frame of every live figure: controls, a canvas that repaints fast, and a saved picture."""

import base64
import html
import io
import textwrap
from collections.abc import Callable
from typing import Any, ClassVar

import ipywidgets as widgets
import numpy as np
from ipympl.backend_nbagg import Canvas, FigureManager
from IPython.display import display
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from layerwise import diagnose
from layerwise.checks import quietly
from layerwise.style import GREY, close_widgets, png
from layerwise.values import as_numbers, copied, name_of

# A widget dies with its kernel, so a picture is saved beside it. Only one of the two is visible.
_STILL = """<style>
.jp-OutputArea:has({live}) .jp-OutputArea-child:has(.layerwise-still),
.jp-OutputArea-child:has(+ * .layerwise-still):not(:has({live})) {{ display: none }}
</style><div class="layerwise-still"><img alt="{title}" src="data:image/png;base64,{image}">
<br><b>{title}.</b> <em>Run this cell to bring the figure to life.</em></div>"""
_CONNECTED = ".layerwise-live:not(.jupyter-widgets-disconnected)"


class Waiting(Exception):
    """The figure cannot be drawn until the student's function works."""


def ask(function: Callable[..., Any], *args: Any, shape: tuple[int, ...] | None = None) -> Any:
    """Call a student's function for a figure. With shape, the result is a finite array of it."""
    try:
        result = function(*copied(args))
    except Waiting:
        raise
    except NotImplementedError:
        problem = "it, or a function that it calls, is not written yet"
    except Exception as error:
        problem = diagnose.error_cause(error)
    else:
        array = None if shape is None else as_numbers(result)
        if result is None:
            problem = diagnose.RETURNED_NONE
        elif shape is None:
            return result
        elif array is None or array.shape != shape:
            problem = f"it should return shape {shape}"
        elif not np.isfinite(array).all():
            problem = "its result holds NaN or infinity"
        else:
            return array
    raise Waiting(
        f"Waiting for your function `{name_of(function)}`. {problem[0].upper()}{problem[1:]}. "
        "Once it works, run this cell again."
    )


def slider(
    label: str, low: float, high: float, value: float, step: float = 0.05
) -> widgets.ValueWidget:
    """A slider, over whole numbers if step is an int."""
    kind = widgets.IntSlider if isinstance(step, int) else widgets.FloatSlider
    return kind(value, min=low, max=high, step=step, description=label)


class _WholeFrameCanvas(Canvas):
    """ipympl sends only changed pixels, so a frame that the browser skips would leave ghosts."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        self.syncing_data_url = False  # a second copy of each frame, which the still makes needless

    def get_diff_image(self) -> bytes:
        frame = io.BytesIO()
        picture = Image.fromarray(np.asarray(self.buffer_rgba())).convert("RGB")
        if self.device_pixel_ratio >= 2:  # JPEG is four times as fast, and here its flaws are tiny
            picture.save(frame, "jpeg", quality=95, subsampling=0)
        else:
            picture.save(frame, "png", compress_level=1)
        return frame.getvalue()


class LiveFigure:
    """Make one, add axes to its `figure`, then `show` it with a function that draws the data.

    Drawing ticks and labels takes most of Matplotlib's time, so they are cached until an axis
    changes, and the layout is worked out once.
    """

    showing: ClassVar[dict[str, "LiveFigure"]] = {}

    def __init__(self, title: str, hint: str, size: tuple[float, float] = (7.6, 3.4)) -> None:
        if title in self.showing:
            self.showing[title].close()
        self.showing[title] = self
        self.title, self.hint = title, hint
        layout = ConstrainedLayoutEngine(w_pad=0.07, h_pad=0.07)  # clear of the focus outline
        self.figure = Figure(figsize=size, dpi=100, layout=layout)
        self.canvas = _WholeFrameCanvas(self.figure)
        self.canvas.toolbar_visible = self.canvas.header_visible = False
        self.canvas.footer_visible = self.canvas.resizable = False
        self._manager = FigureManager(self.canvas, 0)
        self.controls: dict[str, widgets.Widget] = {}
        self.buttons: list[widgets.Button] = []
        self.pointer_axes: list[Axes] = []
        self.on_close: list[Callable[[], object]] = []
        self.waiting = ""
        self._updating = False
        self._widgets = [self.canvas, self.canvas.toolbar, self._manager.toolbar]
        self._backdrop: tuple[object, Any] = (None, None)
        self._notice = self.figure.text(0.5, 0.5, "", ha="center", va="center", parse_math=False)
        self._notice.set(in_layout=False, bbox={"boxstyle": "round,pad=1", "fc": "w", "ec": GREY})

    def on_pointer(self, ax: Axes, handler: Callable[[float, float, bool], object]) -> None:
        """Call handler(x, y, is_press), then redraw, on each press or drag inside ax."""

        def respond(event: Any) -> None:
            is_press = event.name == "button_press_event"
            if event.inaxes is ax and (is_press or event.buttons):
                self.refresh(lambda: handler(event.xdata, event.ydata, is_press))

        self.pointer_axes.append(ax)
        self.canvas.mpl_connect("button_press_event", respond)
        self.canvas.mpl_connect("motion_notify_event", respond)

    def button(self, label: str, action: Callable[[], object]) -> widgets.Button:
        """Add a button that calls action, then redraws."""
        button = widgets.Button(description=label)
        button.on_click(lambda _: self.refresh(action))
        self.buttons.append(button)
        return button

    def show(self, draw: Callable[..., object], **controls: widgets.Widget) -> None:
        """Display the figure. draw gets each control's value by name whenever one changes."""
        self._draw, self.controls = draw, controls
        self._update()
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine(None)
        for control in controls.values():
            control.style.description_width = "initial"
            control.observe(lambda _: self.refresh(), "value")

        caption = widgets.HTML(f"<b>{html.escape(self.title)}.</b> {html.escape(self.hint)}")
        caption.layout.max_width = f"{self.figure.bbox.width}px"
        panel = widgets.Box([*controls.values(), *self.buttons])
        panel.layout.flex_flow, panel.layout.max_width = "row wrap", caption.layout.max_width
        frame = widgets.VBox([caption, panel, self.canvas]).add_class("layerwise-live")
        self._widgets += [frame, caption, panel, *panel.children]

        image = base64.b64encode(self._still()).decode()
        still = _STILL.format(title=html.escape(self.title), image=image, live=_CONNECTED)
        display(frame._repr_mimebundle_() | {"text/plain": f"{self.title}. {self.hint}"}, raw=True)
        display({"text/html": still, "image/png": image}, raw=True)

    def refresh(self, change: Callable[[], object] | None = None) -> None:
        """Make the change, if any, draw the data again and send the picture to the browser."""
        if self._updating:  # the change has moved a control, and one redraw will do for both
            return
        self._update(change)
        data = [artist for ax in self.figure.axes if ax.get_visible() for artist in _data_of(ax)]
        state = (self.figure.bbox.bounds, [_decoration_of(ax) for ax in self.figure.axes])
        if state != self._backdrop[0]:
            self._backdrop = state, self._drawn_without([*data, self._notice])
        self.canvas.restore_region(self._backdrop[1])
        with quietly():
            for artist in [*data, self._notice]:
                self.figure.draw_artist(artist)
        self.canvas.blit()

    def close(self) -> None:
        for callback in self.on_close:
            callback()
        close_widgets(*self._widgets)
        del self.showing[self.title]

    def _update(self, change: Callable[[], object] | None = None) -> None:
        self.waiting, self._updating = "", True
        try:
            with quietly():
                if change:
                    change()
                self._draw(**{name: control.value for name, control in self.controls.items()})
        except Waiting as waiting:
            self.waiting = str(waiting)
        except Exception as error:  # a wrong result can break a figure in any number of ways
            self.waiting = f"Waiting for the exercises above to pass their checks ({error!r:.150})."
        finally:
            self._updating = False
        plain = self.waiting.replace("`", "")  # a canvas has no code font
        self._notice.set_text(textwrap.fill(plain, 60))

    def _drawn_without(self, artists: list[Artist]) -> Any:
        titles = {ax.title: ax.title.get_position() for ax in self.figure.axes}
        for artist in artists:
            artist.set_visible(False)
        FigureCanvasAgg.draw(self.canvas)
        for artist in artists:
            artist.set_visible(True)
        for title, position in titles.items():  # Matplotlib moves a hidden title off the figure
            title.set_position(position)
        return self.canvas.copy_from_bbox(self.figure.bbox)

    def _still(self) -> bytes:
        with quietly():
            return png(self.figure)


def _data_of(ax: Axes) -> list[Artist]:
    artists = [*ax.images, *ax.collections, *ax.patches, *ax.lines, *ax.texts, *ax.artists]
    artists += [ax.title, *filter(None, [ax.get_legend()])]
    if ax.axison and ax.images:  # which would cover the cached frame
        artists += ax.spines.values()
    return sorted((a for a in artists if a.get_visible()), key=Artist.get_zorder)


def _decoration_of(ax: Axes) -> tuple[object, ...]:
    limits = ax.get_xlim(), ax.get_ylim(), ax.get_xscale(), ax.get_yscale()
    return *limits, ax.get_xlabel(), ax.get_ylabel(), ax.get_visible(), ax.get_position(True).bounds
