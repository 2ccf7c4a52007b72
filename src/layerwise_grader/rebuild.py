"""Making the notebook to grade: the released one, with the student's work put in its places."""

import copy
from collections import defaultdict
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from nbformat import NotebookNode, from_dict
from nbgrader.utils import is_grade, is_locked, is_solution

from layerwise_grader import names
from layerwise_grader.assignment import Released, grade_id, is_test
from layerwise_grader.read import Cell


@dataclass
class Placed:
    """A cell of the notebook to grade."""

    cell: NotebookNode
    code: str  # what runs, or for a test its visible part
    origin: Cell | None = None  # where it was in the hand-in
    by_student: bool = False


@dataclass
class Rebuilt:
    released: Released
    cells: list[Placed] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)

    @property
    def work(self) -> tuple[str, ...]:
        return tuple(placed.cell.source.strip() for placed in self.cells if placed.by_student)

    @property
    def has_answers(self) -> bool:
        return any(placed.by_student and is_solution(placed.cell) for placed in self.cells)

    @property
    def notebook(self) -> NotebookNode:
        cells = [placed.cell for placed in self.cells]
        return NotebookNode(self.released.notebook | {"cells": cells})


def rebuild(cells: list[Cell], released: Released) -> Rebuilt:
    return _Rebuilder([cell for cell in cells if cell.source.strip()], released).build()


class _Rebuilder:
    """A slot is a cell of the released notebook. Slots and the student's cells go by index."""

    def __init__(self, cells: list[Cell], released: Released) -> None:
        self.cells, self.released, self.slots = cells, released, released.notebook.cells
        self.repairs: dict[str, list[str]] = defaultdict(list)
        self.slot_of: dict[int, int] = {}
        self.identify()
        self.locked = {
            i: self.slots[n] for i, n in self.slot_of.items() if is_locked(self.slots[n])
        }
        self.find_retyped_code()
        self.find_retyped_prose()
        self.copies: dict[int, list[int]] = defaultdict(list)
        for i, slot in sorted(self.slot_of.items()):
            self.copies[slot].append(i)

    def is_changed(self, i: int) -> bool:
        cell = self.cells[i]
        if i not in self.slot_of:
            return True
        slot = self.slots[self.slot_of[i]]
        older = cell.as_released and cell.grade_id == grade_id(slot)
        return not older and cell.source.split() != slot.source.split()

    def asked(self, slot: int) -> frozenset[str]:
        return self.released.asked.get(grade_id(self.slots[slot]), frozenset())

    def blank_answers(self) -> list[int]:
        filled = {slot for i, slot in self.slot_of.items() if self.is_changed(i)}
        return [n for n, slot in enumerate(self.slots) if is_solution(slot) and n not in filled]

    def note(self, repair: str, slot: int) -> None:
        self.repairs[repair].append(grade_id(self.slots[slot]) or f"cell {slot + 1}")

    def identify(self) -> None:
        """Know each cell by its id, its nbgrader id or its text."""
        by_id = {slot["id"]: n for n, slot in enumerate(self.slots) if "id" in slot}
        by_grade_id = {grade_id(slot): n for n, slot in enumerate(self.slots) if grade_id(slot)}
        by_text = defaultdict(list)
        for n, slot in enumerate(self.slots):
            by_text[slot.source.strip()].append(n)
        previous = -1
        for i, cell in enumerate(self.cells):
            named = [
                n for n in (by_id.get(cell.id), by_grade_id.get(cell.grade_id)) if n is not None
            ]
            alike = sorted(by_text.get(cell.source.strip(), []), key=lambda n: n <= previous)
            answers = [n for n in named if is_solution(self.slots[n])]
            if likely := [n for n in named if n in alike] + answers + alike + named:
                self.slot_of[i] = previous = likely[0]

    def own_cells(self, kind: str) -> list[int]:
        """What the student wrote outside the answer cells."""
        return [
            i
            for i, cell in enumerate(self.cells)
            if cell.kind == kind and self.is_changed(i)
            if i not in self.slot_of or not is_solution(self.slots[self.slot_of[i]])
        ]

    def find_retyped_code(self) -> None:
        """A cell that defines what a blank exercise asks for is its answer."""
        blank = self.blank_answers()
        for i in self.own_cells("code"):
            defined = names.defined(self.own_code(i))
            if fitting := [n for n in blank if defined & self.asked(n)]:
                taken = self.blank_answers()
                self.slot_of[i] = next((n for n in fitting if n in taken), fitting[-1])
                self.note("found the answer in another cell", self.slot_of[i])

    def find_retyped_prose(self) -> None:
        """A blank answer that a person marks gets the student's nearest cells, to be sure."""
        blank = [n for n in self.blank_answers() if is_grade(self.slots[n])]
        known = dict(self.slot_of)
        for i in self.own_cells("markdown") + self.own_cells("code") if blank else []:
            before = known.get(max((k for k in known if k <= i), default=-1), -1)
            after = known.get(min((k for k in known if k >= i), default=-1), len(self.slots))
            slot = min(blank, key=lambda n: (not before <= n <= after, abs(n - before)))
            cell, wants_code = self.cells[i], self.slots[slot].cell_type == "code"
            beside = before <= slot <= after and i not in known
            if wants_code:
                fits = beside and cell.kind == "code"
            else:  # prose in a code cell is a comment, or not Python
                fits = cell.kind != "code" or (beside and not names.statements(cell.source))
            if fits:
                self.slot_of[i] = slot
                self.note("found the answer in another cell", slot)

    def in_order(self) -> set[int]:
        """The cells that are still in the released order. Others find their place by these."""
        blank = self.blank_answers()
        known = [
            i
            for i, slot in sorted(self.slot_of.items())
            if self.is_changed(i) or slot in blank or not is_solution(self.slots[slot])
        ]
        order = [self.slot_of[i] for i in known]
        blocks = SequenceMatcher(None, order, range(len(self.slots)), False).get_matching_blocks()
        return {i for start, _, size in blocks for i in known[start : start + size]}

    def build(self) -> Rebuilt:
        anchors = self.in_order()
        holders, absorbed = {}, set()
        for n, slot in enumerate(self.slots):
            changed = [i for i in self.copies[n] if self.is_changed(i)]
            editable = is_solution(slot) or (slot.cell_type == "code" and not is_locked(slot))
            if changed and editable:
                holders[n] = next((i for i in changed if i in anchors), changed[-1])
                alike = len({self.cells[i].source.strip() for i in changed}) == 1
                absorbed |= set(changed) if alike or slot.cell_type != "code" else {holders[n]}
            if not self.copies[n] and slot.source.strip():
                self.note("restored deleted cells", n)
            elif changed and not editable and is_locked(slot):
                self.note("restored edited cells", n)
            elif len(self.copies[n]) > 1:
                self.note("merged copies of cells", n)
            elif anchors.isdisjoint(self.copies[n]) and self.copies[n]:
                self.note("put moved cells back", n)

        extras = self.place_extras(anchors, holders, absorbed)
        strays = {
            name
            for i, cell in enumerate(self.cells)
            if cell.kind == "code" and self.is_changed(i)
            for name in names.defined(cell.source)
            if i not in self.slot_of or name not in self.asked(self.slot_of[i])
        }
        rebuilt = Rebuilt(self.released)
        for n in range(len(self.slots)):
            placed = self.filled(n, holders.get(n))
            if not placed.by_student and self.asked(n) & strays:
                placed.code = ""  # the stub would overwrite an answer given with an earlier one
            rebuilt.cells += [*map(self.extra, extras[n]), placed]
        rebuilt.cells += map(self.extra, extras[len(self.slots)])
        rebuilt.repairs = [f"{what}: {_listed(where)}" for what, where in self.repairs.items()]
        return rebuilt

    def place_extras(
        self, anchors: set[int], holders: dict[int, int], absorbed: set[int]
    ) -> dict[int, list[int]]:
        """For each slot, the student's other cells that go before it."""
        stops = {self.slot_of[i] for i in anchors} | holders.keys() | {len(self.slots)}
        stops |= {n for n, slot in enumerate(self.slots) if is_test(slot)}
        extras: dict[int, list[int]] = defaultdict(list)
        pending: list[int] = []
        position = min(stops)
        for i in range(len(self.cells)):
            slot = self.slot_of.get(i)
            if slot is not None:  # an answer that goes back up takes its helpers with it
                extras[min(slot, position) if holders.get(slot) == i else position] += pending
                pending = []
            if self.is_changed(i) and i not in absorbed:
                is_edit = slot is not None and slot not in holders
                (extras[slot] if is_edit and slot is not None else pending).append(i)
            if i in anchors:
                position = min(n for n in stops if n > self.slot_of[i])
        extras[position] += pending
        return extras

    def filled(self, n: int, holder: int | None) -> Placed:
        cell = copy.deepcopy(self.slots[n])
        if holder is None:
            origin = next((self.cells[i] for i in self.copies[n] if not self.is_changed(i)), None)
            visible, cell.source = cell.source, self.released.full.get(grade_id(cell), cell.source)
            return Placed(cell, visible, origin)
        parts = [holder] if cell.cell_type == "code" else filter(self.is_changed, self.copies[n])
        cell.source = "\n\n".join(dict.fromkeys(self.cells[i].source for i in parts))
        return Placed(cell, self.own_code(holder), self.cells[holder], by_student=True)

    def own_code(self, i: int) -> str:
        """Of an edited locked cell only the additions run. The rest runs in the restored one."""
        source = self.cells[i].source
        return names.added(source, self.locked[i].source) if i in self.locked else source

    def extra(self, i: int) -> Placed:
        origin = self.cells[i]
        cell = from_dict({"cell_type": origin.kind, "metadata": {}, "source": origin.source})
        if origin.kind == "code":
            cell.update(outputs=[], execution_count=None)
        if self.released.notebook.nbformat_minor >= 5:
            cell.id = f"own-cell-{i}"
        return Placed(cell, self.own_code(i), origin, by_student=True)


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
