"""The user's data with entity ids: one record for each entity, and each table as it came."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from er_core.clustering.merging import suppliers
from er_core.data.cells import NULL_WORDS
from er_core.data.grid import unique_names
from er_core.resolve.columns import all_columns, headings
from er_core.resolve.merge_rules import preferences
from er_core.resolve.problem import Problem
from er_core.resolve.records import Records

ENTITY_ID = "entity_id"
_PERHAPS_NULL = [*NULL_WORDS, "NA", "None", "-"]
"""Each may be meant, so it is taken where there is nothing else."""


class Merged(NamedTuple):
    values: pd.DataFrame
    sources: pd.DataFrame
    """The same shape, with the SOURCE:ID of the record that each value is from."""


def merge_records(problem: Problem, entity_ids: np.ndarray) -> Merged:
    records = problem.records
    columns = all_columns(records.tables, problem.columns)
    ids, entity = np.unique(entity_ids, return_inverse=True)
    rank, named = np.argsort(records.in_id_order), records.names_at(np.arange(len(records)))
    addresses = (named["source"] + ":" + named["id"]).array
    values, sources = {ENTITY_ID: ids}, {ENTITY_ID: ids}
    names = unique_names([ENTITY_ID, *headings(columns)])[1:]
    for name, column, preference in zip(
        names, columns, preferences(records, columns, problem.merge), strict=True
    ):
        cells = records.cells(column)
        chosen = suppliers(entity, cells, rank, preference)
        if (null := cells.isin(_PERHAPS_NULL)).any():
            real = suppliers(entity, cells.mask(null, ""), rank, preference)
            chosen = np.where(real >= 0, real, chosen)
        values[name] = cells.array.take(chosen, allow_fill=True, fill_value="")
        sources[name] = addresses.take(chosen, allow_fill=True, fill_value="")
    return Merged(pd.DataFrame(values), pd.DataFrame(sources))


def tables_with_ids(records: Records, entity_ids: np.ndarray, typed: bool) -> list[pd.DataFrame]:
    """Each input with one more column. With `typed`, a data frame keeps its types and index."""
    tables = []
    for table, ids in zip(records.tables, np.split(entity_ids, records.starts[1:-1]), strict=True):
        own = table.frame if typed and table.frame is not None else table.as_given()
        # A database would take Entity_ID for the same column.
        name = unique_names([*(str(name).strip().casefold() for name in own.columns), ENTITY_ID])[-1]
        tables.append(own.assign(**{name: ids}))
    return tables
