"""Telling which cell of the released notebook, or slot, each cell of a hand-in stands for."""

from collections import defaultdict
from difflib import SequenceMatcher
from itertools import pairwise

from nbgrader.utils import is_grade, is_locked, is_solution

from layerwise_grader import names
from layerwise_grader.assignment import Released, grade_id, is_test
from layerwise_grader.reading.read import Cell


class Match:
    """Cells go by their index i, and slots by their index n."""

    def __init__(self, cells: list[Cell], released: Released) -> None:
        self.cells = [cell for cell in cells if cell.source.strip()]
        self.slots = released.notebook.cells
        self.asked = [released.asked.get(grade_id(slot), frozenset()) for slot in self.slots]
        self.slot_of = self._by_id_or_text()
        self._find_edited()
        self.own: dict[int, str] = {}  # the cells that hold something of the student's: what runs
        self.afterwards: dict[int, str] = {}  # and of an edited locked cell, what runs after it
        for i in filter(self._is_changed, range(len(self.cells))):
            self.own[i], self.afterwards[i] = self._own_code(i)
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

    def _find_edited(self) -> None:
        """A cell without an id that much resembles one missing from its place is that cell."""
        missing = set(range(len(self.slots))) - set(self.slot_of.values())
        for i, gap in self._gaps().items():
            text = self.cells[i].source[:1000]
            for n in sorted(missing.intersection(gap)) if i not in self.slot_of else []:
                likeness = SequenceMatcher(None, text, self.slots[n].source[:1000])
                is_alike = likeness.quick_ratio() > 0.75 and likeness.ratio() > 0.75
                if is_alike and not is_solution(self.slots[n]):
                    self.slot_of[i] = n
                    missing.remove(n)
                    break

    def _gaps(self) -> dict[int, range]:
        """For each cell, the slots from that of the last known cell to that of the next."""
        known = [-1, *sorted(self.slot_of), len(self.cells)]
        slot_of = self.slot_of | {-1: 0, len(self.cells): len(self.slots) - 1}
        gaps = {i: range(n, n + 1) for i, n in self.slot_of.items()}
        for previous, following in pairwise(known):
            gap = range(slot_of[previous], max(slot_of[previous], slot_of[following]) + 1)
            gaps |= dict.fromkeys(range(previous + 1, following), gap)
        return dict(sorted(gaps.items()))

    def _own_code(self, i: int) -> tuple[str, str]:
        source = self.cells[i].source
        if i in self.slot_of and is_locked(slot := self.slots[self.slot_of[i]]):
            before, after = names.additions(source, slot.source)
            return (f"{before}\n{after}", "") if is_test(slot) else (before, after)
        for test in filter(is_test, self.slots):  # one merged in could cut the cell short
            source = source.replace(test.source, "") if "\n" in test.source.strip() else source
        return source, ""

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
        self.own[i] = "\n".join(filter(None, [self.own[i], self.afterwards.pop(i)]))
        self.retyped.append(n)

    def _find_retyped_code(self) -> None:
        """A cell answers the nearest exercise that asks for a name it defines, if that is blank."""
        blank, gaps = self._blank_answers(), self._gaps()
        for i in self._loose_cells():
            code, nearest = f"{self.own[i]}\n{self.afterwards[i]}", set()
            # A slip of the hand turns a code cell into Markdown.
            is_code = self.cells[i].kind == "code" or names.statements(code)
            for name in names.defined(code) if is_code else []:
                asking = [n for n, asked in enumerate(self.asked) if name in asked]
                asking.sort(key=lambda n: (_distance(n, gaps[i]), n in self.retyped))
                nearest.update(asking[:1])
            if fitting := [n for n in blank if n in nearest]:
                self._assign(i, next((n for n in fitting if n not in self.retyped), fitting[-1]))

    def _find_retyped_prose(self) -> None:
        """A blank answer that a person marks takes the student's nearest cells, to be sure."""
        blank, gaps = [n for n in self._blank_answers() if is_grade(self.slots[n])], self._gaps()
        for i in self._loose_cells() if blank else []:
            n = min(blank, key=lambda n: (_distance(n, gaps[i]), n in self.retyped))
            cell, is_beside = self.cells[i], n in gaps[i]
            if self.slots[n].cell_type == "code":
                fits = is_beside and cell.kind == "code"
            else:  # prose in a code cell is a comment, or not Python
                fits = cell.kind != "code" or (is_beside and not names.statements(cell.source))
            if fits:
                self._assign(i, n)


def _distance(n: int, gap: range) -> int:
    return max(gap[0] - n, n - gap[-1], 0)


def _tidied(source: str) -> str:
    return "\n".join(line.rstrip() for line in source.splitlines() if line.strip())
