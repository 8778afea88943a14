"""The stages that train a matcher and score pairs with it."""

from pathlib import Path

import pandas as pd

from er_core.evaluation.pairs import PAIR, without
from er_core.matching.registry import MATCHERS
from er_core.stages.store import Facts, Output
from er_core.stages.timing import timed
from er_core.storage import write_arrays, write_json
from er_core.sweep.cell import Cell
from er_core.sweep.snapshot import TABLES
from er_core.sweep.training import fit_and_save

LEARNED_FROM = ("train", "valid")


def train_matcher(cell: Cell) -> Output:
    parts = (*TABLES, *LEARNED_FROM)

    def make(folder: Path) -> Facts:
        matcher = MATCHERS.create(cell.method.name, cell.method.settings)
        left, right, train, valid = map(cell.data.read, parts)
        return fit_and_save(matcher, lambda: matcher.fit(left, right, train, valid, cell.seeds[0]), folder)

    return cell.compute("train-matcher", make, parts, seed=cell.seeds[0])


def match_test_pairs(cell: Cell, model: Output) -> Output:
    parts = (*TABLES, "test")

    def make(folder: Path) -> Facts:
        matcher = MATCHERS.load(model.folder)
        left, right, test = map(cell.data.read, parts)
        scores, seconds = timed(matcher.score, left, right, test[PAIR])
        extras = matcher.extra_scores(left, right, test[PAIR])
        write_arrays(folder, {"scores": scores})
        write_arrays(folder / "extras", {name: extra for name, (extra, _) in extras.items()})
        description = {
            "threshold": float(matcher.threshold),
            "extra_thresholds": {name: float(threshold) for name, (_, threshold) in extras.items()},
            "parameters": int(matcher.parameter_count),
        }
        write_json(folder / "matcher.json", description)
        return {"seconds": seconds}

    return cell.compute("match-test-pairs", make, parts, model=model.digest())


def match_candidates(cell: Cell, model: Output, blocker: Cell, candidates: Output) -> Output:
    """Decide a blocker's best candidates, except the pairs that the matcher learned from."""
    k = blocker.method.search.matched_k

    def make(folder: Path) -> Facts:
        matcher = MATCHERS.load(model.folder)
        left, right = map(cell.data.read, TABLES)
        pairs = pd.read_parquet(candidates.folder / "candidates.parquet")
        pairs = without(pairs.loc[pairs["rank"] <= k, PAIR], learned_pairs(cell)).reset_index(drop=True)
        scores, seconds = timed(matcher.score, left, right, pairs)
        pairs.assign(score=scores, accepted=scores >= matcher.threshold).to_parquet(
            folder / "decisions.parquet"
        )
        return {"seconds": seconds}

    parts = (*TABLES, *LEARNED_FROM)
    return cell.compute("match-candidates", make, parts, model=model.digest(), pairs=candidates.digest(), k=k)


def learned_pairs(cell: Cell) -> pd.DataFrame:
    return pd.concat([cell.data.read(split) for split in LEARNED_FROM])
