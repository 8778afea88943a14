"""Inputs whose values have types: data frames, Parquet, JSON Lines and spreadsheets."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from er_core.data.cells import cell_text, column_text, texts
from er_core.data.decoding import read_text
from er_core.data.formulas import unescape_formulas
from er_core.data.grid import Grid, ReadOptions, check_width, counted, listed, make_grid
from er_core.data.header import SAMPLE_ROWS, find_header, header_note, require_header
from er_core.errors import UserError


def read_frame(frame: pd.DataFrame, label: str = "the data frame", kind: str = "data frame") -> Grid:
    """Every row is a record here, even an empty one: the caller counts on getting each back."""
    check_width(label, frame.shape[1])
    try:
        columns = [column_text(column) for _, column in frame.items()]
    except UnicodeError as error:
        raise UserError(f"{label} holds text that is not valid Unicode ({error}).") from error
    return make_grid(label, [cell_text(name) for name in frame], columns, [kind], skip_empty_rows=False)


def read_parquet(path: Path, options: ReadOptions) -> Grid:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_width(path.name, len(file.schema_arrow))
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path.name} cannot be read as Parquet: {error}") from error
    # pandas stores an unnamed index under such a name; it says where a row was, not what it holds.
    table = table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])
    return read_frame(table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True), path.name, "Parquet")


def read_json_lines(path: Path, options: ReadOptions) -> Grid:
    text, encoding = read_text(path, options.encoding)
    whole = _parse_json(path.name, text, 1) if text.lstrip().startswith("[") else _wrapped(path, text)
    is_list = whole is not None
    unit = "record" if is_list else "line"
    records = dict(_json_lines(path.name, text) if whole is None else enumerate(whole, 1))
    for place, record in records.items():
        if not isinstance(record, dict):
            raise UserError(f'{path.name}, {unit} {place}: expected an object, such as {{"name": "Ann"}}.')
    names = list(dict.fromkeys(name for record in records.values() for name in record))
    check_width(path.name, len(names))
    try:
        columns = [texts(record.get(name) for record in records.values()) for name in names]
    except UnicodeError as error:
        raise UserError(f"{path.name} holds a \\u escape that is half a character ({error}).") from error
    notes = ["JSON" if is_list else "JSON Lines", encoding]
    return make_grid(path.name, names, columns, notes, list(records), unit)


def _wrapped(path: Path, text: str) -> list[Any] | None:
    """The records of a .json file such as {"data": [...]}, which would otherwise be one record."""
    try:
        whole = json.loads(text) if path.name.lower().removesuffix(".gz").endswith(".json") else None
    except json.JSONDecodeError:
        return None  # JSON Lines, whose faults are reported by line
    if not isinstance(whole, dict) or not whole:
        return None
    lists = [key for key, value in whole.items() if isinstance(value, list) and dict in map(type, value)]
    if lists and len(whole) == 1:
        return whole[lists[0]]
    if lists or all(isinstance(value, dict | list) for value in whole.values()):
        remedy = f"Save only the list under {lists[0]!r}" if lists else "Save a list with an object for each"
        raise UserError(f"{path.name} is one JSON object, and not a list of records. {remedy}.")
    return None


def _json_lines(label: str, text: str) -> Iterator[tuple[int, Any]]:
    # Not splitlines(), which also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if line.strip():
            yield number, _parse_json(label, line, number)


def _parse_json(label: str, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{label}, line {first_line + error.lineno - 1}: not valid JSON Lines ({error.msg}). "
            "Each line must be one whole object."
        ) from error


def read_spreadsheet(path: Path, options: ReadOptions) -> Grid:
    from python_calamine import CalamineError

    try:
        rows, notes = _read_sheet(path, options.sheet)
    except CalamineError as error:
        raise UserError(
            f"{path.name} cannot be read as a spreadsheet: {error}. If a spreadsheet program opens it, "
            "save it from there as .xlsx or CSV."
        ) from error
    sample = [[cell_text(value) for value in row] for row in rows[:SAMPLE_ROWS]]
    at = find_header(sample)
    if at is None:
        raise UserError(f"{path.name} ({notes[0]}) is empty.")
    require_header(f"{path.name}, row {at + 1}", sample[at], sample[at + 1 :])
    notes = [path.suffix[1:].lower(), *notes, *header_note(sample, at, f"row {at + 1}")]
    body = rows[at + 1 :]
    columns = [unescape_formulas(texts(row[column] for row in body)) for column in range(len(sample[at]))]
    return make_grid(path.name, sample[at], columns, notes, range(at + 2, len(rows) + 1))


def _read_sheet(path: Path, wanted: str | None) -> tuple[list[list[Any]], list[str]]:
    """The wanted sheet, or else the first visible one with a table, passing over a cover page."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with CalamineWorkbook.from_path(path) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if wanted is None:
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        else:
            names = [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]
        if not names:
            known = listed([repr(sheet.name) for sheet in sheets], 30)
            raise UserError(f"{path.name} has no sheet {wanted!r}. Give --sheet one of {known}.")
        loaded = {}
        for name in names:
            rows = loaded[name] = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            if sum(len(row) - row.count("") > 1 for row in rows[:SAMPLE_ROWS]) > 1:
                break
        else:
            name, rows = max(loaded.items(), key=lambda item: len(item[1]))
    notes = [f"sheet {name!r}"]
    if wanted is None and len(sheets) > 1:
        notes.append(f"{counted(len(sheets) - 1, 'other sheet')} not read (see --sheet)")
    return rows, notes
