"""The pages of feedback and the report. Whatever is not `Markup` is written into them as text."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape


def _points(number: float) -> str:
    return f"{round(number, 2):g}"


def _sentence(cause: str) -> Markup:
    """A cause, with its `names` set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(cause))))


def _duration(seconds: float) -> str:
    units = ("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1)
    unit, size = next((unit for unit in units if seconds >= 2 * unit[1]), units[-1])
    return f"{round(seconds / size, 1):g} {unit}{'s' * (seconds != 1)}"


environment = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.filters.update(points=_points, sentence=_sentence, duration=_duration)
