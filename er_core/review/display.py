"""Records as the page names and shows them: as plain data."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import er_core.engine as engine
from er_core.errors import UserError
from er_core.resolve.columns import spelled_out
from er_core.resolve.problem import Problem
from er_core.resolve.records import UNKNOWN
from er_core.review.ledger import Pair, ordered

if TYPE_CHECKING:
    from er_core.engine import Job

Key = tuple[str, str, str]
"""A source, an id and a digest of the text, since a rerun may give a position or an id to another record."""
Shown = dict[str, Any]

_LINE_CHARACTERS = 200
_CELL_CHARACTERS = 300


class Gone(UserError):  # noqa: N818
    """The page is showing a record that the result no longer has."""


class Display:
    def __init__(self, problem: Problem, job: "Job") -> None:
        self.records, self._job = problem.records, job
        self.column_names = [spelled_out(column) for column in problem.columns]
        # Build the indexes and load the kernels now, not during the first answer.
        self.pair((0, len(self.records) - 1))
        self.positions(self.keys([0]))

    def positions(self, keys: Sequence[Key], missing_ok: bool = False) -> list[int]:
        """A record that is gone, or is no longer as it was shown, has a position below 0."""
        sources, ids = (pd.Series([key[part] for key in keys], dtype="str") for part in (0, 1))
        found = self.records.find(ids, sources).clip(min=0).tolist()
        now = zip(found, self.keys(found), keys, strict=True)
        found = [position if current == tuple(key) else UNKNOWN for position, current, key in now]
        if not missing_ok and UNKNOWN in found:
            raise Gone(f"A rerun has changed or removed the record {ids[found.index(UNKNOWN)]!r}.")
        return found

    def pairs(self, keys: Sequence[tuple[Key, Key]], missing_ok: bool = False) -> list[Pair]:
        found = self.positions([key for pair in keys for key in pair], missing_ok)
        return [ordered(*pair) for pair in zip(found[::2], found[1::2], strict=True)]

    def keys(self, positions: Sequence[int]) -> list[Key]:
        rows = self.records.remember(np.asarray(positions, np.int64))[["source", "id", "text"]]
        return [
            (source, id_, hashlib.blake2b(text.encode(), digest_size=8).hexdigest())
            for source, id_, text in rows.to_numpy().tolist()
        ]

    def named(self, positions: Sequence[int]) -> list[Shown]:
        """Each record's key, its table if there are several, its cells, and a line of its text."""
        records, places = self.records, np.asarray(positions, np.int64)
        rows = self._job.cells.take(places).to_numpy().tolist()
        return [
            {
                "key": key,
                "id": key[1],
                "table": self._table_names[table],
                "cells": [_clipped(cell, _CELL_CHARACTERS) for cell in cells],
                "text": _clipped(" · ".join(filter(None, cells)), _LINE_CHARACTERS),
            }
            for key, table, cells in zip(self.keys(positions), records.table_at(places), rows, strict=True)
        ]

    def pair(self, pair: Pair) -> Shown:
        """Side by side, with no score, which would sway the answer."""
        left, right = self.named(pair)
        lines = zip(self.column_names, *engine.word_marks(self._job, *pair), strict=True)
        columns = [{"name": name, "left": a, "right": b} for name, a, b in lines if a or b]
        return {"left": left, "right": right, "columns": columns}

    def search(self, query: str) -> np.ndarray:
        """Whether each record has every word in its id or cells, whatever the case or accents."""
        found = np.ones(len(self.records), bool)
        for word in _folded(pa.array([query]))[0].as_py().split():
            found &= np.asarray(pc.match_substring(self._searchable, word))
        return found

    @cached_property
    def _searchable(self) -> pa.Array:
        return _folded(pa.array(self.records.text_ids + " " + self.records.texts))

    @cached_property
    def _table_names(self) -> list[str]:
        labels = [table.label for table in self.records.tables]
        if len(labels) == 1:
            return [""]
        named = isinstance(self.records.sources[0], str) or len(set(labels)) < len(labels)
        return [f"source {name}" for name in self.records.source_names] if named else labels


def _folded(texts: pa.Array) -> pa.Array:
    return pc.utf8_lower(pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKD"), r"\p{Mn}", ""))


def _clipped(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]} …"
