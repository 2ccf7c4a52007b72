"""Tables as people, spreadsheets and an LMS save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from layerwise_grader.errors import UserError
from layerwise_grader.reading.read import decoded

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how .xlsx and .ods start, and .xls


def key(heading: str) -> str:
    """`First Name`, `first_name` and `FirstName` are one heading."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def as_text(cell: str) -> str:
    """The cell, marked as text if a spreadsheet would take it for a formula."""
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


@dataclass
class Row:
    sheet: "Sheet"
    number: int  # as a spreadsheet shows it
    cells: list[str]

    def get(self, *headings: str) -> str:
        """The tidied text under the first of these headings that the sheet has."""
        column = self.sheet.column(*headings)
        text = "" if column is None else " ".join(self.cells[column].split())
        text = re.sub(r'^="([^"]*)"$', r"\1", text)  # how exports protect a leading 0 or =
        return unicodedata.normalize("NFC", text.replace("\u200b", "").replace("\ufeff", ""))

    def error(self, cause: str) -> UserError:
        return UserError(f"{self.sheet.path}, row {self.number}: {cause}")


class Sheet:
    """A table whose header is the first row with one of the `headings`. Blank rows are dropped."""

    def __init__(self, path: Path, headings: Sequence[str]) -> None:
        self.path, self.delimiter = path, ","
        wanted = {key(heading) for heading in headings}

        def is_header(cells: list[str]) -> bool:
            return any(key(cell) in wanted for cell in cells)

        data = path.read_bytes()
        tables = _workbook(path) if data.startswith(WORKBOOKS) else self._text(data, is_header)
        found = [table for table in tables if any(map(is_header, table))]
        if not found:
            raise UserError(
                f"{path} has no header row with any of these columns: {', '.join(headings)}."
            )
        if len(found) > 1:
            raise UserError(f"{path} has {len(found)} such tables. Save the one you mean as CSV.")
        rows = [
            Row(self, n, cells) for n, cells in enumerate(found[0], 1) if "".join(cells).strip()
        ]
        # A title may hold a heading too ("Email, ann@example.edu"), but the header holds more.
        header = max((r for r in rows if is_header(r.cells)), key=lambda row: _filled(row.cells))
        self.header = header.cells
        self._keys = [key(heading) for heading in self.header]
        self.rows = [r for r in rows if r.number > header.number and r.cells != self.header]
        for row in self.rows:
            if "".join(row.cells[len(self.header) :]).strip():
                raise row.error("it has more cells than the header. Is a comma missing its quotes?")
            row.cells = (row.cells + [""] * len(self.header))[: len(self.header)]

    def column(self, *headings: str) -> int | None:
        for heading in headings:
            if self._keys.count(key(heading)) > 1:
                raise UserError(f"{self.path} has two columns named {heading!r}. Rename one.")
            if key(heading) in self._keys:
                return self._keys.index(key(heading))
        return None

    def has(self, *headings: str) -> bool:
        return self.column(*headings) is not None

    def _text(self, data: bytes, is_header: Callable[[list[str]], bool]) -> list[list[list[str]]]:
        if not data:
            raise UserError(f"{self.path} is empty.")
        text = decoded(data)
        if "\0" in text:
            raise UserError(f"{self.path} is neither CSV nor a workbook. Save it as CSV.")
        self.delimiter = max(
            ",;\t|",
            key=lambda delimiter: max(
                (len(row) for row in _split(text[:50_000], delimiter) if is_header(row)), default=0
            ),
        )
        table: list[list[str]] = []
        try:
            table.extend(_split(text, self.delimiter, strict=True))
        except csv.Error as error:
            where = f"{self.path}, row {len(table) + 1}"
            raise UserError(f"{where}: check its quotation marks ({error}).") from error
        return [table]


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _split(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _workbook(path: Path) -> list[list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(value: object) -> str:
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        pages = [book.get_sheet_by_name(name) for name in book.sheet_names]
    except CalamineError as error:
        raise UserError(f"{path} is not a readable spreadsheet ({error}).") from error
    return [[list(map(text, row)) for row in p.to_python(skip_empty_area=False)] for p in pages]


def write(path: Path, rows: Iterable[Sequence[object]], delimiter: str = ",") -> None:
    """Write CSV in UTF-8, with the byte-order mark that Excel needs to show accents."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
