"""A student's page of feedback. The instructor's words come from release/, so none is a secret."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from markupsafe import Markup
from nbconvert.filters import ansi2html
from nbformat import NotebookNode
from nbgrader.utils import is_locked, is_solution, is_task

from layerwise_grader.assignment import grade_id, has_tag, is_test, load_notebook
from layerwise_grader.pages import inert, markup
from layerwise_grader.pages.marksheet import Mark, Marksheet
from layerwise_grader.pages.outline import Outline, Part
from layerwise_grader.pages.templates import environment
from layerwise_grader.receipt import Receipt
from layerwise_grader.standing import Standing


@dataclass
class Block:
    """A cell, as it is shown."""

    role: str  # lesson, figure, test, answer or own
    html: Markup
    outputs: list[Markup] = field(default_factory=list)
    withheld: bool = False  # some of its outputs could give a hidden test away
    comment: Markup | None = None


@dataclass
class Section:
    part: Part
    blocks: list[Block]
    mark: Mark
    cause: str


@dataclass
class Page:
    lesson: str
    outline: Outline
    student: Standing
    sheet: Marksheet
    folder: Path  # the student's, under autograded/

    def render(self) -> str:
        self.receipt = Receipt.load(self.folder)
        self.pictures = markup.Pictures(self.folder)
        path = self.folder / f"{self.outline.name}.ipynb"
        unread = bool(self.student.cause and self.receipt and path.stem not in self.receipt.work)
        sections = []
        if path.is_file() and not unread:
            self._match(load_notebook(path).cells)
            sections = [self._section(part) for part in self.outline.parts]
        return environment.get_template("feedback.html").render(
            vars(self), sections=sections, unread=unread
        )

    def _match(self, graded: list[NotebookNode]) -> None:
        """Find each released cell in the graded notebook, and the student's own that follow it."""
        places = defaultdict(list)
        for n, cell in enumerate(self.outline.cells):
            places[_key(cell)].append(n)
        self.graded: dict[int, NotebookNode] = {}
        self.own: dict[int, list[NotebookNode]] = defaultdict(list)
        last = -1
        for cell in graded:
            if places[_key(cell)]:
                last = places[_key(cell)].pop(0)
                self.graded[last] = cell
            elif not (is_locked(cell) or is_task(cell)):  # an older test may have a hidden part
                self.own[last].append(cell)

    def _section(self, part: Part) -> Section:
        blocks = [self._own("own", cell) for cell in self.own.pop(-1, [])]
        for n, html in part.cells.items():
            if n in self.graded or grade_id(self.outline.cells[n]):
                blocks.append(self._released(n, html))
            if part.id or html is self.outline.html[n]:  # not the first half of a divided cell
                blocks += [self._own("own", cell) for cell in self.own.pop(n, [])]
        mark = self.sheet.marks.get(part.id, Mark())
        return Section(part, blocks, mark, self._cause(part, mark))

    def _released(self, n: int, html: Markup) -> Block:
        released = self.outline.cells[n]
        cell = self.graded.get(n, released)
        if is_solution(released):
            block = self._own("answer", cell)
        else:
            outputs = shown = cell.get("outputs", [])
            if cell.source != released.source or "layerwise" in cell.metadata:
                # Without a receipt this was graded elsewhere, and the metadata is the student's.
                ours = cell.metadata.get("layerwise", {}) if self.receipt else {}
                shown = outputs[: ours.get("outputs_shown", 0)]
            skipped = has_tag(released, "live-figure", "demo") and not cell.get("execution_count")
            role = "test" if is_test(released) else "figure" if skipped else "lesson"
            block = Block(role, _demoted(html), _outputs(shown), len(shown) < len(outputs))
        if comment := self.sheet.comments.get(grade_id(released)):
            block.comment = _demoted(markup.render(comment, tags=False))
        return block

    def _own(self, role: str, cell: NotebookNode) -> Block:
        html = self.outline.render(cell, self.pictures)
        return Block(role, _demoted(html), _outputs(cell.get("outputs", [])))

    def _cause(self, part: Part, mark: Mark) -> str:
        """Why points were lost, if any were."""
        if mark.score - (mark.extra_credit or 0) >= part.points:
            return ""
        causes = self.receipt.causes.get(self.outline.name, {}) if self.receipt else {}
        if part.id in causes:
            return causes[part.id]
        if mark.waiting or mark.by_hand:
            return ""
        if self.sheet.unanswered & {grade_id(self.outline.cells[n]) for n in part.cells}:
            return "no answer was given"
        return "the tests give partial credit" if mark.score else "a test fails"


def _key(cell: NotebookNode) -> tuple[str, ...]:
    return (grade_id(cell),) if grade_id(cell) else (cell.cell_type, cell.source)


def _demoted(html: str) -> Markup:
    """The page's own headings are its outline; a cell's all rank below them."""
    return Markup(re.sub(r"<(/?)h[1-6]>", r"<\1h3>", str(html)))


def _outputs(outputs: list[NotebookNode]) -> list[Markup]:
    return [Markup(_output(output)) for output in inert.outputs(outputs)]


def _output(output: NotebookNode) -> str:
    data = output.get("data", {})
    for mime in data.keys() & {"image/png", "image/jpeg"}:
        return f'<img alt="A plot from the code above" src="data:{mime};base64,{data[mime]}">'
    if "text/html" in data:
        return data["text/html"]
    text = data.get("text/plain") or output.get("text") or "\n".join(output.get("traceback", []))
    lines = (line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))  # progress bars
    return "<pre>" + ansi2html("\n".join(lines).replace("\b", "")) + "</pre>"
