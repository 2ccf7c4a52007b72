"""Moodle's grading worksheet."""

import re
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from dateutil import parser

from layerwise_grader.errors import UserError
from layerwise_grader.lms.sheet import Row, Sheet


def participants(sheet: Sheet) -> dict[str, Row]:
    """The rows, by participant number."""
    rows: dict[str, Row] = {}
    for row in sheet.rows:
        if not (number := re.fullmatch(r"\D*(\d+)", row.get("Identifier"))):
            raise row.error(f"{row.get('Identifier')!r} is not like 'Participant 4101'.")
        if rows.setdefault(number[1], row) is not row:
            raise row.error(f"participant {number[1]} is also in row {rows[number[1]].number}.")
    return rows


def read_worksheet(path: Path) -> dict[str, Row]:
    sheet = Sheet(path, ["Identifier"])
    if not sheet.has("Last modified (submission)"):
        raise UserError(f"{path} has no column 'Last modified (submission)'.")
    return participants(sheet)


def is_late(row: Row) -> bool:
    return bool(re.search(r"\blate\b", row.get("Status"), re.IGNORECASE))


def times(rows: dict[str, Row], timezone: str) -> dict[str, datetime | None]:
    """When each participant handed in. Moodle writes its user's local time, and not the zone."""
    try:
        zone = ZoneInfo(timezone)
    except (KeyError, ValueError, OSError) as error:
        raise UserError(f"{timezone!r} is not a time zone, such as Europe/London.") from error
    return {number: _time(row, zone) for number, row in rows.items()}


def _time(row: Row, zone: ZoneInfo) -> datetime | None:
    """In UTC. None after an extension, which the gradebook would not know of."""
    text = row.get("Last modified (submission)")
    if text in ("", "-") or "extension" in row.get("Status").casefold():
        return None
    try:
        # Two readings agree only if the date is whole and cannot be taken two ways.
        one = parser.parse(text, default=datetime(2000, 1, 1, 0))
        year_first = bool(re.match(r"\d{4}", text))
        other = parser.parse(text, default=datetime(2001, 3, 3, 1), dayfirst=not year_first)
    except (ValueError, OverflowError):
        one = None
    if one is None or one != other:
        raise row.error(f"{text!r} is not a clear date and time. Use the file as Moodle wrote it.")
    return one.replace(tzinfo=one.tzinfo or zone).astimezone(UTC)
