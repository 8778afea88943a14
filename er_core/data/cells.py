"""Typed values as the text that a person would have typed."""

import hashlib
import json
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd

NULL_WORDS = ["NULL", "null", "\\N", "N/A", "n/a", "#N/A", "NaN", "nan"]
"""What exports write for an empty cell."""


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        # One missing value turns a column of whole numbers into floats; 1987.0 was 1987.
        return "" if np.isnan(value) else np.format_float_positional(value, trim="-")
    if isinstance(value, Decimal):
        return "" if value.is_nan() else format(value, "f")
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(sep=" ")
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode("utf-8", "backslashreplace")
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text) if value else ""
    return str(value)


def texts(values: Iterable[object]) -> pd.Series:
    return pd.Series([value if type(value) is str else cell_text(value) for value in values], dtype="str")


def digests(letter: str, values: Iterable[str]) -> pd.Series:
    """The letter in front keeps a spreadsheet from reading a digest such as 12e45 as a number."""
    return texts(letter + hashlib.blake2b(value.encode(), digest_size=8).hexdigest() for value in values)


def column_text(column: pd.Series) -> pd.Series:
    """A column of any type as text, with "" for a missing value and a fresh index."""
    column = column.reset_index(drop=True)
    if pd.api.types.is_object_dtype(column):
        return texts(column.tolist())
    if pd.api.types.is_string_dtype(column.dtype) or column.dtype.kind in "iu":
        return column.astype("str").fillna("")
    if column.dtype.kind == "f":
        # NumPy's own scalars: as a Python float, a 32-bit 0.1 would be spelled 0.10000000149.
        return texts(column.to_numpy(na_value=np.nan))
    return texts(column)
