"""Making the notebook to grade: the released one, with the student's work put in its places."""

import copy
from collections import defaultdict
from dataclasses import dataclass, field

from nbformat import NotebookNode, from_dict
from nbgrader.utils import is_locked, is_solution

from layerwise_grader import names
from layerwise_grader.assignment import Released, grade_id, is_test
from layerwise_grader.reading.match import Match
from layerwise_grader.reading.read import Cell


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
    def answers(self) -> int:
        """How many are filled in. Prose that was merely found elsewhere proves nothing."""
        return sum(
            p.cell.cell_type == "code" or p.origin.grade_id == grade_id(p.cell)
            for p in self.cells
            if p.by_student and p.origin and is_solution(p.cell)
        )

    @property
    def notebook(self) -> NotebookNode:
        cells = [placed.cell for placed in self.cells]
        return NotebookNode(self.released.notebook | {"cells": cells})


def rebuild(cells: list[Cell], released: Released) -> Rebuilt:
    match = Match(cells, released)
    copies, anchors = match.copies(), match.anchors()
    written = {  # for each slot that a student may fill, the cells that do
        n: own
        for n, slot in enumerate(match.slots)
        if is_solution(slot) or (slot.cell_type == "code" and not is_locked(slot))
        if (own := [i for i in copies[n] if i in match.own])
    }
    holders = {n: next((i for i in own if i in anchors), own[-1]) for n, own in written.items()}
    absorbed = set(holders.values())
    for n, own in written.items():  # copies of code that differ all run, in the student's order
        if match.slots[n].cell_type != "code" or len({match.own[i] for i in own}) == 1:
            absorbed.update(own)
    extras = _place_extras(match, anchors, holders, absorbed)

    rebuilt = Rebuilt(released, repairs=_repairs(match, copies, anchors, holders))
    for n, slot in enumerate(match.slots):
        rebuilt.cells += [_extra(match, i) for i in extras[n]]
        cell = copy.deepcopy(slot)
        if (holder := holders.get(n)) is not None:
            parts = (match.cells[i].source for i in written[n] if i in absorbed)
            cell.source = "\n\n".join(dict.fromkeys(parts))
            rebuilt.cells.append(Placed(cell, match.own[holder], match.cells[holder], True))
            continue
        cell.source = released.full.get(grade_id(slot), slot.source)
        origin = next((match.cells[i] for i in copies[n] if i not in match.own), None)
        rebuilt.cells.append(Placed(cell, _code_of_untouched(match, n, bool(copies[n])), origin))
        rebuilt.cells += [_extra(match, i, True) for i in copies[n] if match.afterwards.get(i)]
    rebuilt.cells += [_extra(match, i) for i in extras[len(match.slots)]]
    return rebuilt


def _place_extras(
    match: Match, anchors: set[int], holders: dict[int, int], absorbed: set[int]
) -> dict[int, list[int]]:
    """For each slot, the student's other cells that go before it."""
    stops = {match.slot_of[i] for i in anchors} | holders.keys() | {len(match.slots)}
    stops |= {n for n, slot in enumerate(match.slots) if is_test(slot)}
    extras: dict[int, list[int]] = defaultdict(list)
    pending: list[int] = []
    position = home = min(stops)  # home is where the last known cell went
    needed = frozenset[str]()
    for i in range(len(match.cells)):
        n, is_extra = match.slot_of.get(i), i in match.own and i not in absorbed
        if is_extra and (n is None or n in holders):
            (extras[home] if needed & names.defined(match.own[i]) else pending).append(i)
        elif n is not None:
            # An answer that goes back up takes along the cells above it, and those it needs below.
            goes_up = holders.get(n) == i and n < position
            home, needed = (n, names.needed(match.own[i])) if goes_up else (position, frozenset())
            extras[home] += pending
            pending = []
            if is_extra:  # an edited cell goes before its original
                extras[n].append(i)
        if i in anchors:
            extras[position] += pending
            position, pending = min(stop for stop in stops if stop > match.slot_of[i]), []
    extras[position] += pending
    return extras


def _code_of_untouched(match: Match, n: int, is_present: bool) -> str:
    """The slot's own code, unless it is a stub whose answer was written along with another."""
    for i, code in match.own.items() if match.asked[n] else []:
        home = match.slot_of.get(i)
        wanted = match.asked[n] - (frozenset() if home is None else match.asked[home])
        if match.cells[i].kind == "code" and wanted & names.defined(code):
            return code if home is not None and home > n and not is_present else ""
    return match.slots[n].source


def _extra(match: Match, i: int, afterwards: bool = False) -> Placed:
    origin, code = match.cells[i], (match.afterwards if afterwards else match.own)[i]
    source = f"# Added to the cell above\n{code}" if afterwards else origin.source
    cell = from_dict({"cell_type": origin.kind, "metadata": {}, "source": source})
    if origin.kind == "code":
        cell.update(outputs=[], execution_count=None)
    if "id" in match.slots[0]:
        cell.id = f"own-cell-{i}" + "-added" * afterwards
    return Placed(cell, code, origin, by_student=True)


def _repairs(
    match: Match, copies: list[list[int]], anchors: set[int], holders: dict[int, int]
) -> list[str]:
    found = defaultdict(list)
    for n, slot in enumerate(match.slots):
        if n in match.retyped:
            repair = "found the answer in another cell"
        elif not copies[n]:
            repair = "restored deleted cells" if slot.source.strip() else ""
        elif n not in holders and any(i in match.own for i in copies[n]):
            repair = "restored edited cells" if is_locked(slot) else ""
        elif len(copies[n]) > 1:
            repair = "merged copies of cells"
        else:
            repair = "put moved cells back" if anchors.isdisjoint(copies[n]) else ""
        found[repair].append(grade_id(slot) or f"cell {n + 1}")
    return [f"{repair}: {_listed(where)}" for repair, where in found.items() if repair]


def _listed(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
