"""Records as the text that a language model reads: `[COL] name [VAL] value [COL] ...`."""

import re
from typing import NamedTuple

import pandas as pd

COL, VAL = "[COL]", "[VAL]"

_BRACKET_OF_A_MARKER = re.compile(r"\[(?=[A-Z]+\])")


class Field(NamedTuple):
    name: str
    words: list[str]


Record = list[Field]


def serialise(table: pd.DataFrame, max_words: int) -> list[str]:
    """A text for each row. Empty cells are left out, and so are a cell's words beyond `max_words`."""
    names = [" ".join(_words(str(name), max_words)) for name in table.columns]
    return [
        as_text([Field(name, _words(cell, max_words)) for name, cell in zip(names, row, strict=True)])
        for row in table.to_numpy(dtype=object)
    ]


def as_text(record: Record) -> str:
    return " ".join(f"{COL} {name} {VAL} {' '.join(words)}" for name, words in record if words)


def as_record(text: str) -> Record:
    fields = (field.partition(VAL) for field in text.split(COL)[1:])
    return [Field(name.strip(), value.split()) for name, _, value in fields]


def _words(cell: str, limit: int) -> list[str]:
    """A marker such as `[COL]` inside a cell is broken up, so that it stays text."""
    return _BRACKET_OF_A_MARKER.sub("[ ", cell).split(maxsplit=limit)[:limit]
