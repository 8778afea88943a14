"""From scores to entities, within the user's labels and rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from er_core.clustering.linkage import APART, TOGETHER, connected, link_by_evidence, pairs_within
from er_core.data.cells import NULL_WORDS
from er_core.engine.job import Job
from er_core.engine.mixture import sigmoid
from er_core.engine.model import Model
from er_core.engine.relation import has_one_partner
from er_core.engine.scoring import Scores
from er_core.errors import UserError

_MEAN_NEEDED = 0.7
"""Two groups join if their pairs average this share of the threshold: sparse records have many weak pairs."""
_MEAN_TO_LOOK = 0.3
_MOST_LOOKS, _UNSCORED_SHARE = 6, 0.02
"""A long chain is sampled thinly, so it breaks up over several looks."""
_FULL_ENOUGH = 0.75
"""Identical records are one entity, whatever the model says, if they fill this share of the usual cells."""
_HOPELESS, _UNLIKELY_PAIRS_KEPT = 0.01, 50_000
_BELOW_CERTAIN = 1 - 1e-9


class Contradiction(UserError):  # noqa: N818
    def __init__(self, positions: tuple[int, int]) -> None:
        super().__init__("A confirmed pair cannot share an entity without breaking another label or a rule.")
        self.positions = positions


@dataclass
class Decision:
    entity: np.ndarray
    pairs: pd.DataFrame
    unlisted: int
    """How many more pairs were scored, and are too unlikely to keep."""


class _Edges(NamedTuple):
    """Pairs of records by their place in the job's canonical order."""

    left: np.ndarray
    right: np.ndarray
    probability: np.ndarray


def decide(
    job: Job,
    model: Model,
    scores: Scores,
    labels: pd.DataFrame | None = None,
    threshold: float = 0.5,
    must_agree: Sequence[int] = (),
) -> Decision:
    order, size = job.canonical, len(job.row_of)
    rows = job.row_of[order]
    first_copy = np.searchsorted(rows, np.arange(job.records.rows))
    tags = entity_tags(job, model, must_agree)[order]
    bound = _labelled(labels, np.argsort(order))
    kept = _worth_keeping(job, scores, rows[np.array(bound[:2])[:, bound.probability == TOGETHER]], threshold)
    between = _Edges(first_copy[scores.left[kept]], first_copy[scores.right[kept]], scores.probability[kept])
    edges = _joined(
        size,
        bound,
        _copies(job, model, rows, tags),
        between,
        _paired_copies(job, model, rows, first_copy, between),
    )

    def cluster(edges: _Edges, mean_needed: float) -> np.ndarray:
        return link_by_evidence(size, *edges, threshold, mean_needed * threshold, tags)

    competing = model.mean_partners is not None
    group = cluster(edges, _MEAN_NEEDED if competing else _MEAN_TO_LOOK)
    # Retrieval missed some pairs within a group. Unscored, they could not speak against a chain.
    for look in range(0 if competing else _MOST_LOOKS):
        a, b = pairs_within(group[first_copy])
        scored = np.append(edges.left * size + edges.right, -1)
        keys = first_copy[a] * size + first_copy[b]
        new = scored[np.searchsorted(scored[:-1], keys)] != keys
        if job.link:
            new &= (a < job.records.split) & (b >= job.records.split)
        if look and new.sum() <= _UNSCORED_SHARE * len(new):
            break
        a, b = a[new], b[new]
        edges = _joined(size, edges, _Edges(first_copy[a], first_copy[b], sigmoid(model.odds(job, a, b))))
        group = cluster(edges, _MEAN_NEEDED)

    together = group[edges.left] == group[edges.right]
    if (broken := (edges.probability == TOGETHER) & ~together).any():
        raise Contradiction((int(order[edges.left[broken][0]]), int(order[edges.right[broken][0]])))
    left, right = order[edges.left], order[edges.right]
    pairs = pd.DataFrame(
        {
            "left": left,
            "right": right,
            "score": edges.probability.clip(0, 1),
            "matched": together & (edges.probability >= threshold),
        }
    )
    if job.link:
        pairs = pairs[job.sources[left] != job.sources[right]].reset_index(drop=True)
    entity = np.empty(size, np.int64)
    entity[order] = np.unique(group, return_inverse=True)[1]
    return Decision(entity, pairs, int((~kept).sum()))


def _worth_keeping(job: Job, scores: Scores, confirmed: np.ndarray, threshold: float) -> np.ndarray:
    """Most pairs are hopeless. One matters only if a chain of matches joins its rows, or as a question."""
    sure = scores.probability >= threshold
    chain = connected(job.records.rows, *np.hstack([(scores.left[sure], scores.right[sure]), confirmed]))
    kept = chain[scores.left] == chain[scores.right]
    others = scores.probability[~kept]
    if len(others) <= _UNLIKELY_PAIRS_KEPT:
        return np.ones_like(kept)
    others.partition(-_UNLIKELY_PAIRS_KEPT)
    return kept | (scores.probability > min(others[-_UNLIKELY_PAIRS_KEPT], _HOPELESS))


def _joined(size: int, *parts: _Edges) -> _Edges:
    """Each pair once, sorted; the earliest part that has a pair decides its probability."""
    left, right, probability = map(np.concatenate, zip(*parts, strict=True))
    _, first = np.unique(left * size + right, return_index=True)
    return _Edges(left[first], right[first], probability[first])


def _labelled(labels: pd.DataFrame | None, place: np.ndarray) -> _Edges:
    given = (
        np.zeros((0, 3), np.int64)
        if labels is None
        else labels[["left", "right", "label"]].to_numpy(np.int64)
    )
    a, b = np.sort(place[given[:, :2]], axis=1).T
    keys, confirmed = a * len(place) + b, given[:, 2] == 1
    if (both := np.isin(keys, keys[confirmed]) & ~confirmed | (a == b) & ~confirmed).any():
        raise Contradiction((int(given[both][0, 0]), int(given[both][0, 1])))
    return _Edges(a[a != b], b[a != b], np.where(confirmed, TOGETHER, APART)[a != b])


def agreement_form(values: pd.Series) -> pd.Series:
    """Stricter than the words that are compared, since A+ is not A-. But 02139, 2139 and 2139.0 agree."""
    values = values.mask(values.isin(NULL_WORDS), "").str.normalize("NFKC").str.casefold()
    return values.str.replace(r"\s+", "", regex=True).str.replace(r"^0*(\d+)(?:\.0)?$", r"\1", regex=True)


def entity_tags(job: Job, model: Model, must_agree: Sequence[int]) -> np.ndarray:
    """By position, numbers on which an entity's records may not differ; 0 is no objection.

    There is a column for each of `must_agree`, then those of a stated relation.
    """
    tags = []
    for column in must_agree:
        values = agreement_form(job.values.iloc[:, column])
        tags.append((values.factorize()[0] + 1) * (values != "").to_numpy())
    if job.link and model.relation_stated:
        for source, has_one in zip((1, 0), has_one_partner(model.relation), strict=True):
            if has_one:
                tags.append((np.arange(len(job.sources)) + 1) * (job.sources == source))
    return np.array(tags, np.int64).reshape(len(tags), len(job.sources)).T


def _copies(job: Job, model: Model, rows: np.ndarray, tags: np.ndarray) -> _Edges:
    """Pairs that tie each copy of a record to the first copy that it may share an entity with."""
    records, copied = job.records, job.copied_rows
    filled = (records.profile.cell_hash != 0).reshape(records.rows, -1).sum(axis=1)
    usual = [np.median(side) for side in np.split(filled, [records.split]) if len(side)]
    is_full = filled[copied] >= _FULL_ENOUGH * np.array(usual)[(copied >= records.split).astype(int)]
    probability = np.zeros(records.rows)
    # The second opinion was trained on records that differ.
    odds = replace(model.mixture, second_opinion=None).pair_odds(job, copied, copied)
    probability[copied] = np.where(is_full, _BELOW_CERTAIN, sigmoid(odds))
    places = np.flatnonzero(np.isin(rows, copied))
    _, first, kind = np.unique(
        np.column_stack([rows[places], tags[places]]), axis=0, return_index=True, return_inverse=True
    )
    later = places != places[first[kind]]
    return _Edges(places[first[kind]][later], places[later], probability[rows[places[later]]])


def _paired_copies(
    job: Job, model: Model, rows: np.ndarray, first_copy: np.ndarray, between: _Edges
) -> _Edges:
    """In a link, the later copies of two likely partners are paired too, so that each has a match to show."""
    if not job.link:
        return _Edges(rows[:0], rows[:0], np.zeros(0))
    counts = np.diff(np.append(first_copy, len(rows)))
    left_count, right_count = counts[rows[between.left]], counts[rows[between.right]]
    extra = (np.maximum(left_count, right_count) - 1) * (between.probability > _HOPELESS)
    pair = np.repeat(np.arange(len(extra)), extra)
    step = 1 + np.arange(len(pair)) - np.repeat(np.cumsum(extra) - extra, extra)
    left_has_one, right_has_one = has_one_partner(model.relation) if model.relation_stated else (False, False)
    # Where copies may not share an entity, all copies on the other side go to the first of them.
    left_step = 0 if right_has_one and not left_has_one else step % left_count[pair]
    right_step = 0 if left_has_one and not right_has_one else step % right_count[pair]
    return _Edges(between.left[pair] + left_step, between.right[pair] + right_step, between.probability[pair])
