"""Writing CSV that is safe to open in a spreadsheet, and never seen half written."""

import codecs
import csv
import io
import os
import uuid
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from er_core.data.cells import column_text
from er_core.data.formulas import escape_formulas
from er_core.errors import UserError


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str], for_excel: bool = False) -> None:
    """Write the columns, not the index, as UTF-8; make the folder if need be.

    Excel garbles text beyond ASCII unless a byte-order mark comes first, which `for_excel` then adds.
    """
    path = Path(path).resolve()  # the rename must replace neither a link nor a device
    if path.exists() and not path.is_file():
        raise UserError(f"Cannot write {path}: it is not an ordinary file.")
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(_header(frame))
                _write_rows(frame, file)
            if for_excel and not (content := partial.read_bytes()).isascii():
                partial.write_bytes(codecs.BOM_UTF8 + content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except (PermissionError, NotADirectoryError, FileExistsError) as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error


def _header(frame: pd.DataFrame) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(escape_formulas(column_text(frame.columns.to_series())))
    return line.getvalue().removesuffix("\r\n").encode() + b"\n"


def _write_rows(frame: pd.DataFrame, file: BinaryIO) -> None:
    columns = [
        pa.array(column if column.dtype.kind in "iuf" else escape_formulas(column_text(column)))
        for _, column in frame.items()
    ]
    # Given an empty first chunk, Arrow writes out its uninitialised buffer.
    table = pa.table(columns, names=[str(at) for at in range(len(columns))]).combine_chunks()
    start = file.tell()
    # Arrow quotes either all text or none, and refuses the latter on meeting a cell that needs quotes.
    try:
        pyarrow.csv.write_csv(
            table, file, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        )
    except pa.ArrowInvalid:
        file.seek(start)
        file.truncate()
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
