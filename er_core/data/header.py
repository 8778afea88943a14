"""Finding the header of a table that may have a title above it."""

from collections import Counter
from collections.abc import Sequence

SAMPLE_ROWS = 200

Row = Sequence[str]


def reach(row: Row) -> int:
    """How many cells a row has, not counting the empty ones at its end."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def usual_length(rows: Sequence[Row]) -> int:
    """The commonest number of cells in the rows that hold something; the larger one in a tie."""
    lengths = Counter(len(row) for row in rows if reach(row))
    return max(lengths, key=lambda length: (lengths[length], length), default=0)


def find_header(rows: Sequence[Row]) -> int | None:
    """The position of the first row that is neither empty nor a title; None if all are empty."""
    filled = [at for at, row in enumerate(rows) if reach(row)]
    if not filled:
        return None
    length = usual_length(rows)
    table = [rows[at] for at in filled if len(rows[at]) == length]
    # Spreadsheets often leave a margin of empty columns on the left.
    margin = min(next(at for at, cell in enumerate(row) if cell.strip()) for row in table)
    width = max(map(reach, table))
    for at in filled[:-1]:
        row = rows[at]
        cells = [cell.strip().casefold() for cell in row if cell.strip()]
        narrow = reach(row) < width and 2 * len(cells) <= width - margin
        set_apart = not reach(rows[at + 1]) and reach(row) < width and len(row) != length
        if "id" in cells or not (narrow or set_apart):
            return at
    return filled[0]


def header_note(rows: Sequence[Row], header_at: int, place: str) -> list[str]:
    """Say where the header is, if something that was written stands above it."""
    return [f"header on {place}"] if any(map(reach, rows[:header_at])) else []
