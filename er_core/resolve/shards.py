"""Retrieval and scoring as many stages, for a cluster. Joined, they give the bytes of the single stages."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import er_core.engine as engine
from er_core.blocking.cosine_index import CosineIndex, Span, shard_of, spans
from er_core.blocking.shard import SHARD_SIZE, StoredShards
from er_core.engine.candidates import merged, nearest
from er_core.engine.scoring import candidate_odds, with_competition
from er_core.resolve.stages import StoredJob
from er_core.stages.store import Facts, Output
from er_core.storage import read_arrays, write_arrays

_FEWEST_SHARDS = 2


@dataclass(frozen=True)
class StoredIndex:
    """The shards of every table, by their rows."""

    shards: dict[Span, Output]


def plan_shards(stored: StoredJob, workers: int) -> list[Span]:
    """At least one for each worker. None holds rows of both tables."""
    sides = stored.job.facts["sides"]
    most = min(-(-sides[-1][1] // max(workers, _FEWEST_SHARDS)), SHARD_SIZE)
    return [span for first, stop in sides for span in spans(first, stop, most)]


def index(stored: StoredJob, span: Span) -> Output:
    def make(folder: Path) -> Facts:
        shard_of(stored.load_job().records.corpus, span).save(folder)
        return {}

    return stored.store.compute("resolve-index-shard", make, stored.keyed() | {"rows": span})


def search(stored: StoredJob, span: Span, whole: StoredIndex) -> Output:
    """Some rows' neighbours. The shards that they search are mapped one after another."""

    def make(folder: Path) -> Facts:
        job = stored.load_job()
        first, stop = job.records.searched_by(span[0])
        shards = StoredShards(
            [shard.folder for (start, _), shard in whole.shards.items() if first <= start < stop]
        )
        nearest(job, span, CosineIndex(job.records.corpus, first, shards)).save(folder)
        return {}

    return stored.store.compute(
        "resolve-search-shard",
        make,
        stored.keyed() | {"rows": span, "index": _digests(list(whole.shards.values()))},
    )


def join_candidates(stored: StoredJob, parts: Sequence[Output]) -> Output:
    def make(folder: Path) -> Facts:
        merged([engine.Candidates.load(part.folder) for part in parts]).save(folder)
        return {}

    return stored.store.compute("resolve-join-candidates", make, {"parts": _digests(parts)})


def score(stored: StoredJob, candidates: Output, model: Output, part: int, parts: int) -> Output:
    """The log odds of one of several equal runs of the candidates, counting from 1."""

    def make(folder: Path) -> Facts:
        job, found = stored.load_job(), engine.Candidates.load(candidates.folder)
        odds = candidate_odds(job, found, engine.Model.load(model.folder), part, parts)
        write_arrays(folder, {"odds": odds})
        return {}

    inputs = stored.keyed(candidates=candidates, model=model) | {"part": (part, parts)}
    return stored.store.compute("resolve-score-shard", make, inputs)


def join_scores(stored: StoredJob, candidates: Output, model: Output, parts: Sequence[Output]) -> Output:
    def make(folder: Path) -> Facts:
        odds = np.concatenate([read_arrays(part.folder)["odds"] for part in parts])
        found, learned = engine.Candidates.load(candidates.folder), engine.Model.load(model.folder)
        with_competition(stored.load_job(), found, learned, odds).save(folder)
        return {}

    inputs = stored.keyed(candidates=candidates, model=model) | {"parts": _digests(parts)}
    return stored.store.compute("resolve-join-scores", make, inputs)


def _digests(outputs: Sequence[Output]) -> list[str]:
    return [output.digest() for output in outputs]
