"""Time every live figure, from a control's change or a drag to the encoded picture being sent.

Usage: python benchmarks/figures.py [LESSON...]
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np

EVENTS = 15


def actions(figure, rng):
    """For each way to touch the figure, a function that does so once."""

    def move(control):
        if hasattr(control, "options"):
            control.index = (control.index + 1) % len(control.options)
        elif isinstance(control.value, bool):
            control.value = not control.value
        else:
            old = control.value
            for _ in range(100):
                position = rng.uniform(control.min, control.max + isinstance(old, int))
                control.value = control.base**position if hasattr(control, "base") else position
                if control.value != old:
                    break

    def point(ax, kind):
        x, y = ax.transAxes.transform(rng.uniform(0.2, 0.8, 2))
        where = {"x": x, "y": figure.figure.bbox.height - y}
        figure.canvas.handle_event(
            {"type": kind, "button": 0, "buttons": 1, "modifiers": []} | where
        )

    for control in figure.controls.values():
        yield lambda control=control: move(control)
    for button in figure.buttons:
        yield button.click
    for ax in figure.pointer_axes:
        yield lambda ax=ax: point(ax, "button_press")
        yield lambda ax=ax: point(ax, "motion_notify")


def report(clock=time.perf_counter):
    """Runs in the lesson's kernel. Prints the median of each figure's slowest control."""
    from layerwise.live import LiveFigure

    for title, figure in list(LiveFigure.showing.items()):
        medians = []
        for action in actions(figure, np.random.default_rng(0)):
            times = []
            for _ in range(EVENTS):
                start = clock()
                action()
                times.append(clock() - start)
            medians.append(statistics.median(times))
        figure.close()  # or a Playground would play on
        print(f"| {title} | {1000 * max(medians):.0f} ms |", figure.waiting)


def main(lessons, clock="perf_counter"):
    from lessons import execute, failure, read

    print("| lesson | set-up cell | whole lesson | figure | slowest control |\n" + "|---" * 5 + "|")
    for lesson in lessons:
        setup, *cells = [cell for cell in read(lesson).cells if cell.cell_type == "code"]
        start = "import time; _start = time.perf_counter()"
        lap = "print(f'{time.perf_counter() - _start:.1f} s', end='')"
        measure = f"import runpy; runpy.run_path({__file__!r})['report'](time.{clock})"
        _, _, ready, *_, done, figures = execute([start, setup, lap, *cells, lap, measure])
        assert not failure(figures), failure(figures)
        first = f"| {lesson} | {ready.outputs[0].text} | {done.outputs[0].text} "
        for row in "".join(output.get("text", "") for output in figures.outputs).splitlines():
            print(first + row)
            first = "| | | "


if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
    from lessons import LESSONS

    main(sys.argv[1:] or LESSONS)
