"""Writing a generated data set in the layout that the sweep reads."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from er_core.data.generator import people, products
from er_core.data.generator.labelling import labelled_splits, true_matches
from er_core.data.generator.sampling import Kind
from er_core.data.layout import ONE_TABLE_FILES, TWO_TABLE_FILES
from er_core.data.writing import write_csv
from er_core.errors import UserError

MAX_ROWS = 20_000_000

# Each kind, and the columns in which agreeing makes a non-match a hard one.
_KINDS: dict[str, tuple[Kind, list[str]]] = {
    "people": (people, ["first_name", "last_name", "postcode"]),
    "products": (products, ["brand", "category", "description"]),
}
_RECORDS_PER_ENTITY = (0.55, 0.24, 0.11, 0.05, 0.025, 0.012, 0.008, 0.005)
_SHARE_WITH_PARTNER = 0.6
_TRUTH = ["entity", "family"]


def generate(
    out: Path,
    rows: int,
    kind: Literal["people", "products"] = "people",
    tables: Literal[1, 2] = 1,
    seed: int = 0,
) -> None:
    """Write exactly `rows` records, in one table or over two, and their truth. No file is overwritten."""
    out = Path(out)
    _check(out, rows, kind, tables, seed)
    rng = np.random.default_rng(seed)
    maker, alike_columns = _KINDS[kind]
    files = _one_table(rng, maker, rows) if tables == 1 else _two_tables(rng, maker, rows, alike_columns)
    # The tables come last: without them, what an interrupted run leaves is not taken for a data set.
    for stem, frame in reversed(files.items()):
        write_csv(frame, out / f"{stem}.csv")


def _check(out: Path, rows: int, kind: str, tables: int, seed: int) -> None:
    if kind not in _KINDS:
        raise UserError(f"The kind must be {' or '.join(_KINDS)}, not {kind!r}.")
    if tables not in (1, 2):
        raise UserError(f"The number of tables must be 1 or 2, not {tables}.")
    if not tables <= rows <= MAX_ROWS:
        raise UserError(f"The number of rows must be from {tables} to {MAX_ROWS:,}, not {rows:,}.")
    if seed < 0:
        raise UserError(f"The seed must be 0 or more, not {seed}.")
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file, not a folder.")
    for stem in (*ONE_TABLE_FILES, *TWO_TABLE_FILES):
        for path in (out / f"{stem}.csv", out / f"{stem}.csv.gz"):
            if path.exists():
                raise UserError(f"{path} already exists. Remove it, or choose another folder.")


def _one_table(rng: Generator, maker: Kind, rows: int) -> dict[str, pd.DataFrame]:
    copies = rng.choice(len(_RECORDS_PER_ENTITY), size=rows, p=_RECORDS_PER_ENTITY) + 1
    entity = np.repeat(np.arange(rows), copies)[:rows]
    records = _table(rng, maker, maker.entities(rng, int(entity[-1]) + 1), entity, rng.random(rows) < 0.5)
    # Numbered by first appearance, so that neighbouring numbers are not relatives.
    entities = pd.DataFrame({"id": records["id"], "entity": pd.factorize(records["entity"])[0]})
    return {"records": records.drop(columns=_TRUTH), "entities": entities}


def _two_tables(rng: Generator, maker: Kind, rows: int, alike_columns: list[str]) -> dict[str, pd.DataFrame]:
    left_rows = rows // 2
    count = rows - round(left_rows * _SHARE_WITH_PARTNER)
    facts, order = maker.entities(rng, count), rng.permutation(count)
    left = _table(rng, maker, facts, order[:left_rows], np.zeros(left_rows, dtype=bool))
    right = _table(rng, maker, facts, order[left_rows - rows :], np.ones(rows - left_rows, dtype=bool))
    return {
        "tableA": left.drop(columns=_TRUTH),
        "tableB": right.drop(columns=_TRUTH),
        **labelled_splits(rng, left, right, alike_columns),
        "matches": true_matches(left, right),
    }


def _table(
    rng: Generator, maker: Kind, facts: pd.DataFrame, entity: np.ndarray, second_source: np.ndarray
) -> pd.DataFrame:
    """A record for each entry of `entity`, shuffled before the ids are given out."""
    entity = rng.permutation(entity)
    facts = facts.take(entity).reset_index(drop=True)
    records = maker.records(rng, facts, second_source)
    records.insert(0, "id", np.arange(len(records)))
    return records.assign(entity=entity, family=facts["family"])
