"""Learning a model from the tables themselves, and from labels where there are any."""

import numpy as np
import pandas as pd

from er_core.engine.candidates import Candidates
from er_core.engine.job import Job
from er_core.engine.labels import Labels
from er_core.engine.mixture import Mixture, sigmoid
from er_core.engine.model import Model
from er_core.engine.regression import Design, Regression, fit_coefficients
from er_core.engine.relation import SEVERAL, Relation, has_one_partner, relation_of
from er_core.engine.self_training import LinkSample

_MIXTURE_PAIRS = 50_000
_FREEDOM = 0.3, 3.0
"""How far labels may move the mixture's weight, and the intercept, as a feature's weight moves by 1."""
_MIXTURE_KEPT = 0.8
_UNLABELLED_PAIRS, _MIXTURE_WORTH = 3000, 50
"""The mixture's verdicts on that many candidates are worth this many labels, until labels outnumber them."""
_NO_COMPETITION = 1.5
"""From this mean number of partners on both sides, a record's other candidates say nothing against a pair."""


def learn(
    job: Job, candidates: Candidates, labels: pd.DataFrame | None = None, relation: Relation = "auto"
) -> Model:
    known = Labels.of(job, labels)
    model = Model(job.columns, job.kinds, job.records.search_weights, _fit_mixture(job, candidates, known))
    if job.link:
        model.relation_stated = relation != "auto"
        model.relation = relation if model.relation_stated else "one-to-one"
    if job.link and len(candidates.left):
        _learn_competition(model, LinkSample(job, candidates, known, model.mixture))
    if model.regression is None and len(known.label):
        model.regression = _correct_by_labels(job, candidates, known, model.mixture)
    return model


def _fit_mixture(job: Job, candidates: Candidates, known: Labels) -> Mixture:
    """On a sample that favours close pairs, since a few matches may hide among many candidates."""
    appeal = 0.02 + candidates.cosine.astype(np.float64) ** 4
    chance = np.ones(len(appeal))
    if len(appeal) > _MIXTURE_PAIRS:
        chance = np.minimum(1, appeal * _MIXTURE_PAIRS / appeal.sum())
    drawn = np.random.default_rng(0).random(len(chance)) < chance
    copied = job.copied_rows[: 0 if job.link else _MIXTURE_PAIRS]
    left = np.concatenate([candidates.left[drawn], copied, known.left])
    right = np.concatenate([candidates.right[drawn], copied, known.right])
    stands_for = np.concatenate([1 / chance[drawn], np.ones(len(copied)), known.weight])
    labels = np.concatenate([np.full(len(left) - len(known.label), np.nan), known.label])
    return Mixture.fit(job, left, right, stands_for, labels)


def _learn_competition(model: Model, sample: LinkSample) -> None:
    left, right = sample.mean_partners(unclaimed=False)
    if min(left, right) < _NO_COMPETITION:
        left, right = sample.mean_partners(unclaimed=True)
    if model.relation_stated:
        left_has_one, right_has_one = has_one_partner(model.relation)
        left, right = (
            1.0 if left_has_one else max(left, SEVERAL),
            1.0 if right_has_one else max(right, SEVERAL),
        )
    else:
        model.relation = relation_of(left < SEVERAL, right < SEVERAL)
    if min(left, right) < _NO_COMPETITION:
        model.mean_partners = left, right
        model.regression, matches = sample.fit(model.mean_partners)
        model.partnered_share = matches / min(sample.job.sizes)


def _correct_by_labels(job: Job, candidates: Candidates, known: Labels, mixture: Mixture) -> Regression:
    """Labels move the mixture's odds rather than replace them, so a handful can do little harm."""
    others = np.s_[:: len(candidates.left) // _UNLABELLED_PAIRS + 1]
    left, right = (
        np.append(known.left, candidates.left[others]),
        np.append(known.right, candidates.right[others]),
    )
    design = Design(job, left, right, mixture, _FREEDOM)
    # Questions are odd and doubtful pairs. The mixture's view of ordinary ones keeps their lesson in bounds.
    odds = design.mixture_odds[len(known.label) :]
    targets = np.append(known.label, sigmoid(odds))
    worth = _MIXTURE_WORTH * min(1, _MIXTURE_WORTH / len(known.label)) ** 2
    weights = np.append(known.weight, np.full(len(odds), worth / max(len(odds), 1)))
    anchor = np.zeros(design.inputs.shape[1])
    anchor[-2] = _MIXTURE_KEPT / design.scales[0]
    coefficients = fit_coefficients(design.inputs, targets, weights, 1.0, anchor, anchor)
    return design.regression(coefficients)
