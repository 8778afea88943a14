"""`er_core.Lookup`: which entity of a result does a new record belong to?"""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from er_core.data.cells import cell_text
from er_core.data.grid import MAX_CELL_LENGTH, listed
from er_core.engine.decision import agreement_form
from er_core.engine.index import Index
from er_core.errors import UserError
from er_core.resolve.reopen import reopen
from er_core.resolve.result import Result


class Lookup:
    """A result's model and an index of its records, held in memory. Matching changes neither.

    New records have the columns of the input `source`, by default the first. With a link's result, they are
    matched with the records of the other input.
    """

    def __init__(self, result: Result | str | os.PathLike[str], source: int | str | None = None) -> None:
        ids = None
        if not isinstance(result, Result):
            result = reopen(Path(result).expanduser())
            ids = result.earlier.ids if result.earlier else None
        problem, records = result.problem, result.problem.records
        if source is not None and str(source) not in records.source_names:
            raise UserError(f"There is no source {source!r} among {listed(records.source_names, 10)}.")
        table = 0 if source is None else records.source_names.index(str(source))
        self._names = [column[table] for column in problem.columns]
        self._index, self._threshold = Index(result.job, result.model, table), problem.threshold
        self._entity_ids = result.entity_ids if ids is None else ids
        every = np.arange(len(records))
        self._sources, self._ids = records.sources_at(every).to_numpy(), records.ids_at(every).to_numpy()
        self._agreed = {
            column: _of_entity(agreement_form(result.job.values.iloc[:, column]), self._entity_ids)
            for column in problem.must_agree
        }

    def match(self, record: Mapping[str, object] | pd.Series) -> pd.DataFrame:
        """`entity_id, score, source, id`: the matching entities, best first, each with its closest record."""
        cells = self._cells(record)
        positions, scores = self._index.scores(cells)
        accepted = scores >= self._threshold
        for column, agreed in self._agreed.items():
            value = agreement_form(pd.Series([self._index.with_iso_dates(cells)[column]], dtype="str"))[0]
            accepted &= (value == "") | (agreed[positions] == "") | (agreed[positions] == value)
        order = np.flatnonzero(accepted)[np.argsort(-scores[accepted], kind="stable")]
        order = order[np.sort(np.unique(self._entity_ids[positions[order]], return_index=True)[1])]
        best = positions[order]
        found = {"entity_id": self._entity_ids[best], "score": scores[order].round(6)}
        return pd.DataFrame(found | {"source": self._sources[best], "id": self._ids[best]})

    def _cells(self, record: Mapping[str, object] | pd.Series) -> list[str]:
        exact = {str(name): value for name, value in record.items()}
        folded = {name.casefold(): value for name, value in exact.items()}
        if missing := [repr(name) for name in self._names if name and name.casefold() not in folded]:
            raise UserError(f"The record lacks {listed(missing, 30)}. Give None for an unknown value.")
        cells = [cell_text(exact.get(name, folded[name.casefold()])) if name else "" for name in self._names]
        if max(map(len, cells)) > MAX_CELL_LENGTH:
            raise UserError(f"The record has a value of over {MAX_CELL_LENGTH:,} characters.")
        return cells


def _of_entity(values: pd.Series, entity: np.ndarray) -> np.ndarray:
    """By position, the one value that the record's entity has, or ""."""
    return values.mask(values == "").groupby(entity).transform("first").fillna("").to_numpy(object)
