"""`er_core.block`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from er_core.blocking.base import MAX_K
from er_core.blocking.registry import BLOCKERS, DEFAULT_BLOCKER
from er_core.data.tables import ReadOptions, Source, read_table
from er_core.errors import UserError


def block(
    left: Source,
    right: "Source | None" = None,
    k: int = 10,
    blocker: str = DEFAULT_BLOCKER,
    settings: Mapping[str, Any] | None = None,
    options: ReadOptions | Sequence[ReadOptions] | None = None,
) -> pd.DataFrame:
    """The k most similar records for each record of `left`: `left_id, right_id, rank, score`.

    They come from `right` or, with one table, from the other records of `left`. `options` are
    one for both tables, or one for each.
    """
    if not 1 <= k <= MAX_K:
        raise UserError(f"k must be between 1 and {MAX_K}, not {k}.")
    method = BLOCKERS.create(blocker, settings)
    each = list(options) if isinstance(options, Sequence) else [options or ReadOptions()]
    if not 1 <= len(each) <= 1 + (right is not None):
        raise UserError("Give read options once, or once for each table.")
    queries = read_table(left, each[0])
    corpus = queries if right is None else read_table(right, each[-1])
    candidates = method.block(queries.records, None if right is None else corpus.records, k)
    for column, table in (("left_id", queries), ("right_id", corpus)):
        if not pd.api.types.is_string_dtype(table.original_ids):
            rows = table.records.index.get_indexer(pd.Index(candidates[column]))
            candidates[column] = table.original_ids[rows]
    return candidates
