"""One look for every figure: the Okabe-Ito colours, which colour-blind readers can tell apart."""

import io

import ipywidgets as widgets
import matplotlib as mpl
import matplotlib.pyplot as plt
from cycler import cycler
from IPython.display import Image, display
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#999999", "#222222"

# Orange is negative or class 0, and blue is positive or class 1, in every lesson.
SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, "white", BLUE])


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 11,
            "figure.figsize": (6, 3.4),
            "font.size": 10,
            "image.cmap": "gray_r",
            "image.interpolation": "nearest",
            "legend.fontsize": 9,
            "lines.linewidth": 2,
        }
    )


def png(figure: Figure, tight: bool = False) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100, bbox_inches="tight" if tight else None)
    return buffer.getvalue()


def show_plot() -> None:
    """Show the current plot as a picture which, unlike a widget, survives saving the notebook."""
    figure = plt.gcf()
    display(Image(png(figure, tight=True)))
    plt.close(figure)
    close_widgets(figure.canvas, figure.canvas.toolbar)


def close_widgets(*things: object) -> None:
    """ipywidgets keeps every open widget, and so its figure, alive. Other things are ignored."""
    for thing in things:
        if isinstance(thing, widgets.Widget):
            close_widgets(getattr(thing, "style", None), getattr(thing, "layout", None))
            thing.close()
