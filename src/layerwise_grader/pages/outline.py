"""A released notebook, divided into its exercises and the reading between them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from markupsafe import Markup
from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_solution, is_task

from layerwise_grader.assignment import Released, grade_id
from layerwise_grader.pages import markup

_HEADING = re.compile(r"<h([1-6])>(.*?)</h\1>", re.DOTALL)


@dataclass
class Part:
    """An exercise, which ends in the cell that carries its points, or else a run of reading."""

    cells: dict[int, Markup] = field(default_factory=dict)  # rendered, by their released index
    id: str = ""
    title: str = ""
    points: float = 0


class Outline:
    def __init__(self, released: Released, folder: Path) -> None:
        self.name, self.cells = released.name, released.notebook.cells
        self.language = released.notebook.metadata.get("kernelspec", {}).get("language", "python")
        pictures = markup.Pictures(folder)
        self.html = [self.render(cell, pictures) for cell in self.cells]
        titles = (h[2] for html in self.html for h in _HEADING.finditer(html) if h[1] == "1")
        self.title = Markup(next(titles, "")) or self.name

        self.parts: list[Part] = []
        start = 0
        for end, cell in enumerate(self.cells, 1):
            if is_grade(cell) or is_task(cell):
                self.parts += self._divide(range(start, end))
                start = end
        self.parts.append(Part({n: self.html[n] for n in range(start, len(self.cells))}))
        self.exercises = [part for part in self.parts if part.id]

    def render(self, cell: NotebookNode, pictures: markup.Pictures) -> Markup:
        if cell.cell_type == "code":
            return Markup(markup.highlight(cell.source, self.language))
        return Markup(pictures.embed(markup.render(cell.source, cell.get("attachments"))))

    def _divide(self, span: range) -> tuple[Part, Part]:
        """An exercise opens at the last subheading before its answer, which may be mid-cell."""
        last = self.cells[span[-1]]
        reading, exercise = Part(), Part({n: self.html[n] for n in span}, grade_id(last))
        exercise.title, exercise.points = exercise.id, float(last.metadata.nbgrader.points)
        answer = next((n for n in span if is_solution(self.cells[n])), span.stop)
        found = [(n, h) for n in span if n < answer for h in _HEADING.finditer(self.html[n])]
        if found and found[-1][1][1] != "1":
            opening, heading = found[-1]
            reading.cells = {n: exercise.cells.pop(n) for n in span if n < opening}
            before, after = heading.string[: heading.start()], heading.string[heading.end() :]
            reading.cells[opening] = Markup(markup.clean(before))  # this closes any open tag
            exercise.cells[opening] = Markup(markup.clean(after))
            exercise.title = Markup(markup.clean(re.sub(r"</?a\b[^>]*>", "", heading[2])))
        return reading, exercise
