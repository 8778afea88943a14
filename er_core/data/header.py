"""Finding the header of a table that may have a title above it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

from er_core.errors import UserError

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 20
_ID_NAMES = ("id", "left_id", "ltable_id")
_VALUE = re.compile(r"[+(]?\d.*|\S+@\S+\.\w+", re.ASCII)
_YEAR = re.compile(r"(19|20)\d\d")
_MOSTLY = 0.8

Row = Sequence[str]


def reach(row: Row) -> int:
    """How many cells a row has, not counting the empty ones at its end."""
    at = len(row)
    while at and not row[at - 1].strip():
        at -= 1
    return at


def usual_length(rows: Sequence[Row]) -> int:
    """The commonest number of cells in the rows that hold something; the larger one in a tie."""
    lengths = Counter(len(row) for row in rows if reach(row))
    return max(lengths, key=lambda length: (lengths[length], length), default=0)


def find_header(rows: Sequence[Row]) -> int | None:
    """The position of the first row that is neither empty nor a title; None if all are empty."""
    filled = [at for at, row in enumerate(rows) if reach(row)]
    for at in filled[: MOST_TITLE_ROWS + 1]:
        if not _is_title(rows[at], rows[at + 1 :]):
            # A number in the first cell marks a record: what stood above it was a header with gaps.
            return filled[0] if _values(rows[at])[0].isdigit() else at
    return filled[0] if filled else None


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    values, later = _values(row), [_values(other) for other in below if reach(other)]
    if not later or "id" in values:
        return False
    if len(values) < len(later[0]) and later[0][0] in _ID_NAMES:
        return True
    if values[0].startswith("# ") and len(row) != usual_length(below):
        return True
    if _stands_apart(row, below):
        return True
    if not reach(below[0]) and len(row) < usual_length(below) and len(values) < len(later[0]):
        return True
    if not row[0].strip() and len(values) == usual_length(below) - 1:
        return False  # the header that pandas writes above an unnamed index
    # The upper quartile, so that neither sparse records nor a stray note in the margin decides.
    typical = sorted(map(len, later))[len(later) * 3 // 4]
    return 2 * len(values) <= typical


def _stands_apart(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is among notes, such as "Exported:, 3 May", above an empty row and a wider header."""
    block = [row, *takewhile(reach, below)]
    header = next((other for other in below[len(block) :] if reach(other)), [])
    is_full = len(set(_values(header))) == reach(header) == max(map(reach, below))
    names_only = not any(_VALUE.fullmatch(name) for name in _values(header))
    return len(block) <= MOST_TITLE_ROWS and is_full and names_only and max(map(reach, block)) < reach(header)


def require_header(where: str, header: Row, below: Sequence[Row]) -> None:
    """Refuse a record in the header's place, which would be lost.

    It is one if, over every column of numbers, dates or email addresses, it has such a value too.
    """
    names, alike = [name.strip() for name in header], []
    for at, name in enumerate(names):
        cells = [row[at].strip() for row in below if at < len(row) and row[at].strip()]
        if name and sum(bool(_VALUE.fullmatch(cell)) for cell in cells) > _MOSTLY * len(cells):
            if not _VALUE.fullmatch(name):
                return
            if _shape(name) in map(_shape, cells) and not _YEAR.fullmatch(name):
                alike.append(name)
    # Columns may be numbered: 0, 1, 2 by pandas, or 38, 40, 42 beside a column of names.
    rising = any(a.isdecimal() and b.isdecimal() and int(a) < int(b) for a, b in pairwise(names))
    if all(name.isdecimal() for name in names):
        rising = names == [str(at) for at in range(len(names))]
    if alike and not (rising and all(name.isdecimal() for name in alike)):
        raise UserError(
            f"{where}: this looks like a record, not a header: {alike[-1]!r} is like the values below it. "
            "Add a first row that names the columns."
        )


def _shape(value: str) -> str:
    return "@" if "@" in value else re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", value))


def _values(row: Row) -> list[str]:
    return [cell.strip().casefold() for cell in row if cell.strip()]


def header_note(rows: Sequence[Row], header_at: int, place: str) -> list[str]:
    """Say where the header is, if something that was written stands above it."""
    return [f"header on {place}"] if any(map(reach, rows[:header_at])) else []
