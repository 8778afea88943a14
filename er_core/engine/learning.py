"""Learning a model from the tables themselves, and from labels where there are any."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from er_core.engine.candidates import Candidates
from er_core.engine.comparison import compare
from er_core.engine.job import Job
from er_core.engine.mixture import Mixture, sigmoid
from er_core.engine.model import Model, Regression, tempered
from er_core.engine.partners import PartnerPrior, best_rival
from er_core.engine.regression import fit_regression
from er_core.engine.relation import Relation, has_one_partner, relation_of
from er_core.matching.linear import COSINE, COSINE_SCALE, INPUTS, linear_inputs

_MIXTURE_PAIRS = 50_000
_INPUTS_IN_MEMORY = 24_000_000
_SURE = 0.9
_SEVERAL = 1.25
"""From this mean number of partners, a side counts as having many."""
_NO_COMPETITION = 1.5
"""From this mean number on both sides, a record's other candidates say nothing against a pair."""
_PENALTY = 3.0
_LABEL_WEIGHT = 3.0
_INTERCEPT_SCALE = 10.0
_COSINE_START, _MIXTURE_START = 10.0, 0.2
"""Before any learning, a link's log odds rise this much with the cosine and with the mixture's log odds."""
_ROUNDS = 6
_NEGLIGIBLE = 1e-4


class Labels(NamedTuple):
    left: np.ndarray
    right: np.ndarray
    label: np.ndarray


def learn(
    job: Job, candidates: Candidates, labels: pd.DataFrame | None = None, relation: Relation = "auto"
) -> Model:
    known = _labelled_rows(job, labels)
    mixture = _fit_mixture(job, candidates, known)
    model = Model(job.columns, job.kinds, job.records.search_weights, mixture)
    if job.link:
        graph = _LinkSample(job, candidates, known, model)
        partners = graph.mean_partners()
        model.relation_stated = relation != "auto"
        model.relation = (
            relation if model.relation_stated else relation_of(*(mean < _SEVERAL for mean in partners))
        )
        if model.relation_stated:
            left, right = (
                1.0 if one else max(mean, _SEVERAL)
                for mean, one in zip(partners, has_one_partner(relation), strict=True)
            )
            partners = left, right
        if min(partners) < _NO_COMPETITION and len(candidates.left):
            model.mean_partners = partners
            model.regression, matches = graph.fit(partners)
            model.partnered_share = matches / min(job.sizes)
            return model
    if len(known.label):
        model.regression = _correct_by_labels(job, known, model)
    return model


def _labelled_rows(job: Job, labels: pd.DataFrame | None) -> Labels:
    if labels is None:
        return Labels(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    left, right = job.rows_of(labels["left"].to_numpy(), labels["right"].to_numpy())
    label = labels["label"].to_numpy(float)
    order = np.lexsort((label, right, left))
    if job.link:
        order = order[(left[order] < job.records.split) & (right[order] >= job.records.split)]
    return Labels(left[order], right[order], label[order])


def _fit_mixture(job: Job, candidates: Candidates, known: Labels) -> Mixture:
    """On a sample that favours close pairs, since few matches may hide among many candidates."""
    appeal = 0.02 + candidates.cosine.astype(np.float64) ** 4
    chance = (
        np.minimum(1, appeal * _MIXTURE_PAIRS / max(appeal.sum(), 1e-9))
        if len(appeal) > _MIXTURE_PAIRS
        else np.ones(len(appeal))
    )
    drawn = np.random.default_rng(0).random(len(chance)) < chance
    copied = job.copied_rows[: 0 if job.link else _MIXTURE_PAIRS]
    left = np.concatenate([candidates.left[drawn], copied, known.left])
    right = np.concatenate([candidates.right[drawn], copied, known.right])
    stands_for = np.concatenate([1 / chance[drawn], np.ones(len(copied) + len(known.label))])
    labels = np.concatenate([np.full(len(left) - len(known.label), np.nan), known.label])
    return Mixture.fit(job, left, right, stands_for, labels)


class _Design:
    """Some pairs' regression inputs: centred features, the mixture's log odds, and a constant."""

    def __init__(self, job: Job, left: np.ndarray, right: np.ndarray, mixture: Mixture) -> None:
        records = job.records

        def inputs_of(a: np.ndarray, b: np.ndarray, features: np.ndarray) -> np.ndarray:
            odds = mixture.odds(job, compare(records, mixture.shares, a, features))
            flat = linear_inputs(features, records.cosines(a, b)).reshape(len(a), -1 if len(a) else 0)
            return np.column_stack([flat, tempered(odds), np.full(len(a), _INTERCEPT_SCALE)]).astype(
                np.float32
            )

        self.inputs = np.concatenate(job.map_features(left, right, inputs_of))
        self.mixture_odds = self.inputs[:, -2].copy()
        self.centre = self.inputs[:, :-2].sum(axis=0) / max(len(left), 1)
        self.inputs[:, :-2] -= self.centre

    def regression(self, coefficients: np.ndarray) -> Regression:
        features, centre = coefficients[:-2].reshape(-1, INPUTS), self.centre.reshape(-1, INPUTS)
        return Regression(
            features, centre, np.array(coefficients[-1] * _INTERCEPT_SCALE), np.array(coefficients[-2])
        )


def _correct_by_labels(job: Job, known: Labels, model: Model) -> Regression:
    """Labels move the mixture's odds rather than replace them, so a handful can do little harm."""
    design = _Design(job, known.left, known.right, model.mixture)
    design.inputs[:, -2:] /= _INTERCEPT_SCALE
    start = np.zeros(design.inputs.shape[1])
    change = fit_regression(
        design.inputs, known.label, np.ones(len(known.label)), design.mixture_odds, 1.0, start
    )
    change[-2:] /= _INTERCEPT_SCALE
    change[-2] += 1
    return design.regression(change)


class _LinkSample:
    """All candidates of some left rows, with the strongest rivals that those candidates have elsewhere."""

    def __init__(self, job: Job, candidates: Candidates, known: Labels, model: Model) -> None:
        left, right, cosine = candidates.left, candidates.right, candidates.cosine
        room = _INPUTS_IN_MEMORY // (INPUTS * (len(job.columns) + 1))
        self.left_rows = job.sizes[0] if len(left) <= room else max(int(left[room // 2]), 1)
        inner = left < self.left_rows
        is_near_top = cosine >= best_rival(right, cosine, 0)
        is_near_top |= cosine >= best_rival(right, np.where(is_near_top, 0, cosine), 0)
        chosen = inner | (is_near_top & np.isin(right, right[inner]))
        chosen &= ~np.isin(left * job.records.rows + right, known.left * job.records.rows + known.right)
        self.left, self.right = np.append(left[chosen], known.left), np.append(right[chosen], known.right)
        self.labels = np.append(np.full(chosen.sum(), np.nan), known.label)
        self.inner = np.append(inner[chosen], known.left < self.left_rows)
        self.job, self.cosine = job, job.records.cosines(self.left, self.right)
        self.design = _Design(job, self.left, self.right, model.mixture)

    def mean_partners(self) -> tuple[float, float]:
        """Of a left and of a right record, judged by the pairs that the mixture is sure of."""
        sure = np.where(np.isnan(self.labels), sigmoid(self.design.mixture_odds) > _SURE, self.labels == 1)
        means = []
        for rows in (self.left, self.right):
            partners = np.bincount(rows[sure], minlength=self.job.records.rows)[rows[sure & self.inner]]
            # Counting pairs, a record with n partners is met n times. The 3 doubts a handful of pairs.
            means.append((len(partners) + 3) / ((1 / partners).sum() + 3))
        return means[0], means[1]

    def fit(self, mean_partners: tuple[float, float]) -> tuple[Regression, float]:
        """Alternately share each record out among its candidates, and regress those shares on the features.

        Look-alikes come in any number and partners do not, which is all the teaching there is. It also gives
        the number of matches, and with that the threshold.
        """
        inputs, is_labelled = self.design.inputs, ~np.isnan(self.labels)
        base = np.zeros(inputs.shape[1])
        base[:-2].reshape(-1, INPUTS)[COSINE], base[-2] = _COSINE_START / COSINE_SCALE, _MIXTURE_START
        base[-1] = _COSINE_START * (self.cosine.mean() - 0.4) / _INTERCEPT_SCALE
        offset = inputs @ base.astype(np.float32)
        weights = np.where(is_labelled, _LABEL_WEIGHT, self.inner)
        targets = np.where(is_labelled, self.labels, self._clear_winners(offset))
        won = targets == 1
        taught = np.isin(self.left, self.left[won]) | np.isin(self.right, self.right[won]) | is_labelled
        scale = self.job.sizes[0] / self.left_rows
        prior = PartnerPrior(self.job.sizes, mean_partners, scale * targets[self.inner].sum())
        change = np.zeros(len(base))
        for _ in range(_ROUNDS):
            change = fit_regression(
                inputs[taught], targets[taught], weights[taught], offset[taught], _PENALTY, change
            )
            odds = offset + inputs @ change.astype(np.float32)
            bound = np.where(is_labelled, 100 * (self.labels - 0.5), odds)
            for _ in range(4):
                targets = prior.probabilities(self.left, self.right, bound)
                prior.matches = scale * targets[self.inner].sum()
            targets = np.where(is_labelled, self.labels, targets)
            taught = (weights > 0) & (np.maximum(targets, sigmoid(odds)) > _NEGLIGIBLE) | is_labelled
        return self.design.regression(base + change), prior.matches

    def _clear_winners(self, odds: np.ndarray) -> np.ndarray:
        """The half of the mutual best pairs that lead their rivals by most."""
        floor = float(np.quantile(odds, 0.1)) - 1
        lead = odds - np.maximum(best_rival(self.left, odds, floor), best_rival(self.right, odds, floor))
        leads = lead[(lead > 0) & self.inner]
        return self.inner & (lead >= (np.median(leads) if len(leads) else np.inf))
