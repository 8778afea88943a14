"""Finding the header of a table that may have a title above it."""

from collections import Counter
from collections.abc import Sequence

SAMPLE_ROWS = 200
MOST_TITLE_ROWS = 20
_ID_NAMES = ("id", "left_id", "ltable_id")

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
    if not reach(below[0]) and len(row) < usual_length(below) and len(values) < len(later[0]):
        return True
    if not row[0].strip() and len(values) == usual_length(below) - 1:
        return False  # the header that pandas writes above an unnamed index
    # The upper quartile, so that neither sparse records nor a stray note in the margin decides.
    typical = sorted(map(len, later))[len(later) * 3 // 4]
    return 2 * len(values) <= typical


def _values(row: Row) -> list[str]:
    return [cell.strip().casefold() for cell in row if cell.strip()]


def header_note(rows: Sequence[Row], header_at: int, place: str) -> list[str]:
    """Say where the header is, if something that was written stands above it."""
    return [f"header on {place}"] if any(map(reach, rows[:header_at])) else []
