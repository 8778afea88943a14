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
from er_core.engine.second_opinion import (
    SecondOpinion,
    describe_columns,
    describe_table,
    fair_say,
)
from er_core.engine.self_training import MANY_LINKS, LinkSample

_MIXTURE_PAIRS, _SAY_PAIRS = 50_000, 5000
_FREEDOM = 0.3, 3.0
"""How far labels may move the mixture's weight, and the intercept, as a feature's weight moves by 1."""
_MIXTURE_KEPT = 0.8
_UNLABELLED_PAIRS, _MIXTURE_WORTH = 3000, 50
"""The mixture's verdicts on that many candidates are worth this many labels, until labels outnumber them."""
_NO_COMPETITION = 1.5
"""From this mean number of partners on both sides, a record's other candidates say nothing against a pair."""
_YIELDED_BY_LINKS, _MANY_LABELS = ((MANY_LINKS * 2 / 3, MANY_LINKS), (0.5, 0)), 200


def learn(
    job: Job, candidates: Candidates, labels: pd.DataFrame | None = None, relation: Relation = "auto"
) -> Model:
    known = Labels.of(job, labels)
    model = Model(job.columns, job.kinds, job.records.search_weights, fit_mixture(job, candidates, known))
    if job.link:
        model.relation_stated = relation != "auto"
        model.relation = relation if model.relation_stated else "one-to-one"
    if job.link and len(candidates.left):
        _learn_link(model, job, candidates, known)
    else:
        _add_second_opinion(model.mixture, job, candidates)
    if model.regression is None and len(known.label):
        model.regression = _correct_by_labels(job, candidates, known, model.mixture)
    return model


def fit_mixture(job: Job, candidates: Candidates, known: Labels) -> Mixture:
    sample, stands_for = candidates.sample(_MIXTURE_PAIRS)
    copied = job.copied_rows[: 0 if job.link else _MIXTURE_PAIRS]
    left = np.concatenate([sample.left, copied, known.left])
    right = np.concatenate([sample.right, copied, known.right])
    stands_for = np.concatenate([stands_for, np.ones(len(copied)), known.weight])
    labels = np.concatenate([np.full(len(left) - len(known.label), np.nan), known.label])
    return Mixture.fit(job, left, right, stands_for, labels)


def _add_second_opinion(mixture: Mixture, job: Job, candidates: Candidates) -> None:
    table = describe_table(job.records, float(mixture.matches_per_record), mixture.mix)
    mixture.second_opinion = SecondOpinion.of(*describe_columns(job.records, mixture.roles), table)
    sample, stands_for = candidates.sample(_SAY_PAIRS)
    pairs = mixture.compare(job, sample.left, sample.right)
    duplicates = sigmoid(mixture.odds(job, pairs)) * stands_for
    mixture.second_opinion.say = np.array(fair_say(mixture.verdict(job, pairs), duplicates))


def _learn_link(model: Model, job: Job, candidates: Candidates, known: Labels) -> None:
    """Where few records have a partner, competition crowns look-alikes and must yield some say."""
    linked_share = _learn_competition(model, LinkSample(job, candidates, known, model.mixture))
    yielded = float(np.interp(linked_share, *_YIELDED_BY_LINKS)) * (1 - len(known.label) / _MANY_LABELS)
    if model.regression is None or yielded > 0:
        _add_second_opinion(model.mixture, job, candidates)
    if model.regression and yielded > 0:
        _learn_competition(model, LinkSample(job, candidates, known, model.mixture))
        model.regression = model.regression and model.regression.yielding(yielded)


def _learn_competition(model: Model, sample: LinkSample) -> float:
    """Gives the share of the smaller table that is linked."""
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
    if min(left, right) >= _NO_COMPETITION:
        model.mean_partners = model.regression = None
        return 1.0
    model.mean_partners = left, right
    model.regression, matches, links = sample.fit(model.mean_partners)
    model.partnered_share = matches / min(sample.job.sizes)
    return links / min(sample.job.sizes)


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
