"""The stages that train a blocker, build its index and retrieve candidates."""

from functools import partial
from pathlib import Path

import pandas as pd

from er_core.blocking.registry import BLOCKERS
from er_core.evaluation.pairs import swap_sides
from er_core.stages.store import Facts, Output
from er_core.stages.timing import timed
from er_core.sweep.cell import Cell
from er_core.sweep.snapshot import TABLES
from er_core.sweep.training import fit_and_save


def learns_from_labels(cell: Cell) -> bool:
    return cell.method.uses_labels and cell.trained_on.has("train")


def train_blocker(cell: Cell) -> Output:
    def make(folder: Path) -> Facts:
        queries, corpus = _sides(cell)
        blocker = BLOCKERS.create(cell.method.name, cell.method.settings)
        fit = partial(
            blocker.fit,
            cell.data.read(queries),
            None if corpus == queries else cell.data.read(corpus),
            _facing(cell, cell.data.labelled_matches("train")) if learns_from_labels(cell) else None,
            cell.seeds[0],
        )
        return fit_and_save(blocker, fit, folder)

    parts = (*TABLES, "train") if learns_from_labels(cell) else TABLES
    return cell.compute("train-blocker", make, parts, sides=_sides(cell), seed=cell.seeds[0])


def build_index(cell: Cell, model: Output) -> Output:
    _, corpus = _sides(cell)

    def make(folder: Path) -> Facts:
        index, seconds = timed(BLOCKERS.load(model.folder).build_index, cell.data.read(corpus))
        index.save(folder)
        return {"seconds": seconds}

    return cell.compute("build-index", make, [corpus], model=model.digest())


def retrieve(cell: Cell, model: Output, index: Output) -> Output:
    """Candidates whose `left_id` is in table A, whichever table held the queries."""
    queries, corpus = _sides(cell)
    k = cell.method.search.k

    def make(folder: Path) -> Facts:
        blocker = BLOCKERS.load(model.folder)
        candidates, seconds = timed(
            blocker.retrieve, blocker.load_index(index.folder), cell.data.read(queries), k, queries == corpus
        )
        _facing(cell, candidates).to_parquet(folder / "candidates.parquet")
        return {"seconds": seconds}

    return cell.compute("retrieve", make, [queries], model=model.digest(), index=index.digest(), k=k)


def _sides(cell: Cell) -> tuple[str, str]:
    """The part that holds the queries, and the part that is indexed."""
    if not cell.data.has("right"):
        return "left", "left"
    return ("left", "right") if cell.method.search.query == "A" else ("right", "left")


def _facing(cell: Cell, pairs: pd.DataFrame) -> pd.DataFrame:
    """Pairs of (A, B) as pairs of (query, indexed record), and back again."""
    return swap_sides(pairs) if _sides(cell)[0] == "right" else pairs
