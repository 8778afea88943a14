"""CSV and its relatives.

The first rows settle the separator and the header. Arrow then reads a file that has one row of the same
length on every line. Any other file is walked row by row, so that a fault is reported with its line.
"""

import codecs
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from er_core.data.arrow_text import ROWS_AT_ONCE, as_arrow
from er_core.data.decoding import read_text
from er_core.data.formulas import unescape_formulas
from er_core.data.grid import Grid, ReadOptions, check_width, counted, make_grid
from er_core.data.header import SAMPLE_ROWS, find_header, header_note, reach, require_header, usual_length
from er_core.errors import UserError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table)\b", re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")

# The module's own limit is below ours, whose message names the place.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class _Layout:
    separator: str
    spaced: bool
    """Whether a space follows each separator."""
    header: list[str]
    header_lines: int
    """The lines up to the end of the header."""
    row_length: int
    notes: list[str]


def read_delimited(path: Path, options: ReadOptions) -> Grid:
    text, encoding = read_text(path, options.encoding)
    if _MARKUP.match(text):
        raise UserError(f"{path.name} is XML or HTML, which erflow does not read. Save the table as CSV.")
    separator = _stated_separator(options.separator)
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() :]
    layout = _find_layout(path.name, text, separator or _find_separator(text))
    body = text[sum(map(len, islice(_lines(text), layout.header_lines))) :].encode()
    del text  # up to four times the size of the file
    columns, lines = _read_regular(body, layout) or _read_row_by_row(path.name, body, layout)
    if layout.spaced:
        columns = [column.str.strip(" ") for column in columns]
    header = unescape_formulas(pd.Series(layout.header, dtype="str")).tolist() + [""] * len(columns)
    notes = ["CSV", encoding, *layout.notes]
    return make_grid(path.name, header, [unescape_formulas(c) for c in columns], notes, lines, "line")


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def _stated_separator(stated: str | None) -> str | None:
    if stated is None:
        return None
    words = {name.removesuffix("s"): sign for sign, name in SEPARATORS.items()} | {"\\t": "\t", "pipe": "|"}
    separator = words.get(stated.lower(), stated)
    if len(separator) != 1 or separator in '"\r\n':
        raise UserError(f"--separator takes one character, or the word tab; {stated!r} will not do.")
    return separator


def _find_separator(text: str) -> str:
    """The separator that cuts the most rows into the same number of cells."""

    def fit(separator: str) -> tuple[bool, float, bool, int]:
        reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
        rows = [row for row in islice(reader, SAMPLE_ROWS) if reach(row)]
        length = usual_length(rows)
        # A header that this separator cuts counts even when the rows are ragged: that is then reported.
        cuts = length > 1 or any(len(row) > 1 for row in rows[:1])
        share = sum(len(row) == length for row in rows) / max(len(rows), 1)
        # Where both fit every row, the commas are those of "Lee, Ann" and "1,5".
        return cuts, share, length > 1 and separator in ";\t", length

    return max(SEPARATORS, key=fit)


def _find_layout(label: str, text: str, separator: str, spaced: bool = False) -> _Layout:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=spaced)
    rows, ends, filled = [], [0], 0
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
        if (filled := filled + bool(reach(row))) == SAMPLE_ROWS:
            break
    at = find_header(rows)
    if at is None:
        raise UserError(f"{label} is empty.")
    header = rows[at]
    if not spaced and reach(header) > 1 and all(cell.startswith(" ") for cell in header[1 : reach(header)]):
        return _find_layout(label, text, separator, spaced=True)
    for start, end in pairwise(ends[: at + 2]):
        _check_quotes(f"{label}, line {start + 1}", list(islice(_lines(text), start, end)), separator, spaced)
    check_width(label, reach(header))
    # Either the header or the rows may end in separators that the other lacks.
    body = [row for row in rows[at + 1 :] if reach(row)]
    length = usual_length(body)
    if length < reach(header) or any(len(row) == len(header) or reach(row) > len(header) for row in body):
        length = len(header)
    require_header(f"{label}, line {ends[at] + 1}", header, body)
    if spaced and separator == "," and at == 1 and len(rows[0]) == 1 and reach(rows[0]):
        raise UserError(
            f"{label}: {rows[0][0]!r} may be a title, or the header of one column whose values hold commas. "
            "Put an empty line below a title, or give --separator tab for one column."
        )
    notes = [SEPARATORS.get(separator, f"separator {separator!r}")] if length > 1 else []
    notes += header_note(rows, at, f"line {ends[at] + 1}")
    return _Layout(separator, spaced, header, ends[at + 1], length, notes)


def _read_regular(body: bytes, layout: _Layout) -> tuple[list[pd.Series], np.ndarray] | None:
    """The columns and their line numbers, or None unless each line is one row of the expected length."""
    if not layout.separator.isascii() or body.startswith(codecs.BOM_UTF8) or (layout.spaced and b'"' in body):
        return None
    names = [str(at) for at in range(layout.row_length)]
    data = body if body.endswith(b"\n") else body + b"\n"
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    rows, pieces = table.num_rows, table.columns
    del table  # so that each column's pieces are freed once they are joined
    columns = [pd.Series(pieces.pop(0).combine_chunks(), dtype="str") for _ in names]
    # A quote left open on the last line swallows only that line's end.
    if rows != data.count(b"\n") or columns[-1].iloc[-1].endswith("\n"):
        return None
    if any((column != "").any() for column in columns[len(layout.header) :]):
        return None
    return columns, np.arange(rows) + layout.header_lines + 1


def _read_row_by_row(label: str, body: bytes, layout: _Layout) -> tuple[list[pd.Series], np.ndarray]:
    rows, parts = _checked_rows(label, body, layout), []
    while part := list(islice(rows, ROWS_AT_ONCE)):
        places, cells = zip(*part, strict=True)
        parts.append(pd.DataFrame(list(cells), np.array(places), dtype="str"))
    table = pd.concat(parts) if parts else pd.DataFrame(columns=range(layout.row_length), dtype="str")
    return [pd.Series(as_arrow(column), dtype="str") for _, column in table.items()], table.index.to_numpy(
        "int64"
    )


def _checked_rows(label: str, body: bytes, layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its first line."""
    lines, start = body.splitlines(keepends=True), 0
    reader = csv.reader(map(bytes.decode, lines), delimiter=layout.separator, skipinitialspace=layout.spaced)
    for row in reader:
        place = layout.header_lines + start + 1
        if reader.line_num > start + 1 or reader.line_num == len(lines):
            own = [line.decode() for line in lines[start : reader.line_num]]
            _check_quotes(f"{label}, line {place}", own, layout.separator, layout.spaced)
        if len(row) != layout.row_length or any(row[len(layout.header) :]):
            if reach(row):
                remedy = (
                    "Add the missing cells, delete the line if it is no record"
                    if len(row) < len(layout.header)
                    else f"Put quotes round a value that holds {layout.separator!r}"
                )
                raise UserError(
                    f"{label}, line {place}: this row has {counted(len(row), 'cell')}, but the header has "
                    f"{len(layout.header)}. {remedy}, or name the separator with --separator."
                )
            row = [""] * layout.row_length
        yield place, row
        start = reader.line_num


def _check_quotes(where: str, lines: list[str], separator: str, spaced: bool) -> None:
    """A stray opening quote would swallow the rows after it, so a row of several lines must be exact."""
    if len(lines) == 1:
        cells = next(csv.reader([lines[0] + "\n"], delimiter=separator, skipinitialspace=spaced))
        if not cells or not cells[-1].endswith("\n"):
            return
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=True))
    except csv.Error as error:
        raise UserError(
            f"{where}: a quote is opened and not properly closed. Inside quotes, write a quote twice."
        ) from error
