"""Telling which cell of the released notebook, or slot, each cell of a hand-in stands for."""

from collections import defaultdict
from difflib import SequenceMatcher

from nbgrader.utils import is_grade, is_locked, is_solution

from layerwise_grader import names
from layerwise_grader.assignment import Released, grade_id
from layerwise_grader.reading.read import Cell


class Match:
    """Cells go by their index i, and slots by their index n."""

    def __init__(self, cells: list[Cell], released: Released) -> None:
        self.cells = [cell for cell in cells if cell.source.strip()]
        self.slots = released.notebook.cells
        self.asked = [released.asked.get(grade_id(slot), frozenset()) for slot in self.slots]
        self.slot_of = self._by_id_or_text()
        # The cells that hold something of the student's, and how much of each is theirs to run.
        self.own = {i: self._own_code(i) for i in range(len(self.cells)) if self._is_changed(i)}
        self.retyped: list[int] = []  # slots whose answer was found in another cell
        self._find_retyped_code()
        self._find_retyped_prose()

    def copies(self) -> list[list[int]]:
        """The cells that stand for each slot."""
        found: list[list[int]] = [[] for _ in self.slots]
        for i, n in sorted(self.slot_of.items()):
            found[n].append(i)
        return found

    def anchors(self) -> set[int]:
        """The cells that are still in the released order. Others find their place by these."""
        filled = self._filled_answers()
        known = [i for i, n in sorted(self.slot_of.items()) if i in self.own or n not in filled]
        order = [self.slot_of[i] for i in known]
        blocks = SequenceMatcher(None, order, range(len(self.slots)), False).get_matching_blocks()
        return {i for start, _, size in blocks for i in known[start : start + size]}

    def _by_id_or_text(self) -> dict[int, int]:
        by_id = {slot["id"]: n for n, slot in enumerate(self.slots) if "id" in slot}
        by_grade_id = {grade_id(slot): n for n, slot in enumerate(self.slots) if grade_id(slot)}
        by_text = defaultdict(list)
        for n, slot in enumerate(self.slots):
            by_text[_tidied(slot.source)].append(n)
        slot_of, previous = {}, -1
        for i, cell in enumerate(self.cells):
            ids = by_id.get(cell.id), by_grade_id.get(cell.grade_id)
            named = [n for n in ids if n is not None]
            alike = sorted(by_text.get(_tidied(cell.source), []), key=lambda n: n <= previous)
            answers = [n for n in named if is_solution(self.slots[n])]
            if likeliest := [n for n in named if n in alike] + answers + alike + named:
                slot_of[i] = previous = likeliest[0]
        return slot_of

    def _is_changed(self, i: int) -> bool:
        if i not in self.slot_of:
            return True
        cell, slot = self.cells[i], self.slots[self.slot_of[i]]
        from_older_release = cell.as_released and cell.grade_id == grade_id(slot)
        return not from_older_release and _tidied(cell.source) != _tidied(slot.source)

    def _own_code(self, i: int) -> str:
        """Of an edited locked cell only the additions run. The rest runs in the restored one."""
        if i in self.slot_of and is_locked(slot := self.slots[self.slot_of[i]]):
            return names.added(self.cells[i].source, slot.source)
        return self.cells[i].source

    def _filled_answers(self) -> set[int]:
        return {n for i, n in self.slot_of.items() if i in self.own and is_solution(self.slots[n])}

    def _blank_answers(self) -> list[int]:
        filled = self._filled_answers()
        return [n for n, slot in enumerate(self.slots) if is_solution(slot) and n not in filled]

    def _loose_cells(self) -> list[int]:
        """What the student wrote outside the answer cells."""
        filled = self._filled_answers()
        return [i for i in self.own if self.slot_of.get(i) not in filled]

    def _assign(self, i: int, n: int) -> None:
        self.slot_of[i] = n
        self.retyped.append(n)

    def _find_retyped_code(self) -> None:
        """A cell that defines what a blank exercise asks for is its answer."""
        blank = self._blank_answers()
        for i in self._loose_cells():
            defined = names.defined(self.own[i]) if self.cells[i].kind == "code" else frozenset()
            if fitting := [n for n in blank if defined & self.asked[n]]:
                self._assign(i, next((n for n in fitting if n not in self.retyped), fitting[-1]))

    def _find_retyped_prose(self) -> None:
        """A blank answer that a person marks takes the student's nearest cells, to be sure."""
        blank = [n for n in self._blank_answers() if is_grade(self.slots[n])]
        known = dict(self.slot_of)
        for i in self._loose_cells() if blank else []:
            before = known.get(max((k for k in known if k <= i), default=-1), -1)
            after = known.get(min((k for k in known if k >= i), default=-1), len(self.slots))
            n = min(blank, key=lambda n: (not before <= n <= after, abs(n - before)))
            cell, is_beside = self.cells[i], before <= n <= after and i not in known
            if self.slots[n].cell_type == "code":
                fits = is_beside and cell.kind == "code"
            else:  # prose in a code cell is a comment, or not Python
                fits = cell.kind != "code" or (is_beside and not names.statements(cell.source))
            if fits:
                self._assign(i, n)


def _tidied(source: str) -> str:
    return "\n".join(line.rstrip() for line in source.splitlines() if line.strip())
