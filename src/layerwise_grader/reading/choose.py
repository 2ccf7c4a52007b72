"""Deciding which file of a hand-in is the student's work on each of the assignment's notebooks."""

from pathlib import Path

from layerwise_grader.assignment import Assignment, Released
from layerwise_grader.reading.read import Cell, Folder, Unreadable, read_cells
from layerwise_grader.reading.rebuild import Rebuilt, rebuild


class Choice:
    """The notebooks of one hand-in, sorted by what they are a copy of."""

    def __init__(self, folder: Folder, assignment: Assignment) -> None:
        self.copies: dict[str, dict[Path, Rebuilt]] = {n.name: {} for n in assignment.notebooks}
        self.damaged = [
            f"{path} is a link, and links are not followed"
            for path in folder.links
            if ".ipynb" in path.name.lower()
        ]
        self.foreign: list[str] = []
        self.unlike: set[Path] = set()  # these hold answers, but little else of the assignment
        for path in folder.notebooks:
            try:
                self._sort(path, read_cells(folder.root / path), assignment)
            except Unreadable as cause:
                self.damaged.append(f"{path} {cause}")
        self.other_files = [str(p) for p in folder.files + folder.links if p.suffix != ".txt"]

    def work_on(self, released: Released) -> Rebuilt:
        """The notebook to grade. Raises Unreadable wherever a zero might be unjust."""
        copies, expected = self.copies[released.name], Path(f"{released.name}.ipynb")
        most = max((copies[path].answers for path in copies.keys() - self.unlike), default=-1)
        notes = sorted(p for p in self.unlike & copies.keys() if copies[p].answers < most)
        filled = {path: copy for path, copy in copies.items() if copy.answers and path not in notes}
        filled = filled or {path: copy for path, copy in copies.items() if copy.work}
        if len({copy.work for copy in filled.values()}) > 1:
            raise Unreadable(
                f"{' and '.join(map(str, filled))} hold different work: remove all but one"
            )
        if not any(copy.answers for copy in filled.values()) and self.damaged:
            raise Unreadable("; ".join(self.damaged))
        if not copies and (self.foreign or not any(self.copies.values())):
            found = ", ".join(self.other_files[:5])
            raise Unreadable("; ".join(self.foreign) or f"no notebook among: {found or 'no files'}")
        if not copies:
            return Rebuilt(released, [], [f"{expected} is missing"])

        path = min(filled or copies, key=lambda path: path != expected)
        repairs = [f"graded {path} as {expected}"] * (path != expected)
        repairs += [f"left out: {cause}" for cause in [*self.damaged, *notes]]
        return Rebuilt(released, copies[path].cells, repairs + copies[path].repairs)

    def _sort(self, path: Path, cells: list[Cell], assignment: Assignment) -> None:
        marks = {mark for cell in cells for mark in (cell.source.strip(), cell.grade_id)}

        def likeness(released: Released) -> tuple[int, bool]:
            return len(marks & released.marks), path.stem.lower().startswith(released.name.lower())

        best = max(assignment.notebooks, key=likeness)
        other = max(assignment.others, key=likeness, default=best)
        if likeness(other)[0] > 2 * likeness(best)[0] + 2:
            self.foreign.append(f"{path} is the notebook of {other.lesson}")
            return
        copy = rebuild(cells, best)
        if likeness(best)[0] < len(best.marks) / 3:
            self.unlike.add(path)
        if copy.answers or path not in self.unlike:
            self.copies[best.name][path] = copy
        else:
            self.foreign.append(f"{path} is not a copy of this assignment")
