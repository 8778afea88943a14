"""Teaching a link's regression by competition alone.

Look-alikes come in any number, and partners do not. So each record is shared out among its candidates, the
shares are regressed on the pairs' features, and the two steps repeat. That also estimates how many records
have a partner, which sets the threshold.
"""

from typing import NamedTuple

import numpy as np

from er_core.engine.candidates import Candidates
from er_core.engine.job import Job
from er_core.engine.labels import Labels
from er_core.engine.mixture import Mixture, sigmoid
from er_core.engine.partners import PartnerPrior, best_rival
from er_core.engine.regression import Design, Regression, fit_coefficients
from er_core.engine.relation import SEVERAL
from er_core.matching.linear import COSINE, COSINE_SCALE, INPUTS

_INPUTS_IN_MEMORY = 24_000_000
_SURE = 0.9
_PENALTY = 3.0
_LABEL_WEIGHT = 3.0
_INTERCEPT_SCALE = 10.0
_COSINE_SLOPE, _EVEN_COSINE, _MIXTURE_SLOPE = 10.0, 0.4, 0.2
"""The log odds before any learning, which is all that a tiny table has."""
_DECOY_SHARE = 0.05
_ROUNDS = 8
_SAMPLED_SHARE = 0.6
"""A sample lacks many rivals, so its estimate of the share with a partner would feed on itself above this."""
_NEGLIGIBLE = 1e-4
_TRUSTED, _DOUBT = 0.8, 0.3
"""A mixture that accepts this share of clear winners is trusted: what it rejects fades below that share."""
_FEWEST_PARTNERS = 1.03
"""A mixture that is not trusted overlooks the few duplicates that real tables hold."""
MANY_LINKS, _WELL_CONFIRMED = 0.3, 0.25
"""Links are believed if they cover this share of the smaller table, or the mixture confirms that share of
them, or partly each. Otherwise they are only the best of strangers."""
_FEW_PARTNERED = 0.05


class Lesson(NamedTuple):
    regression: Regression | None
    """None where the tables taught it nothing."""
    matches: float
    """The sum of the pairs' probabilities."""
    links: float
    """How many of those are over one half."""


class LinkSample:
    """All candidates of some left rows (the inner pairs), with their strongest rivals elsewhere."""

    def __init__(self, job: Job, candidates: Candidates, known: Labels, mixture: Mixture) -> None:
        left, right, cosine = candidates.left, candidates.right, candidates.cosine
        room = _INPUTS_IN_MEMORY // (INPUTS * (len(job.columns) + 1))
        left_rows = job.sizes[0] if len(left) <= room else max(int(left[room // 2]), int(left[0]) + 1)
        inner = left < left_rows
        is_near_top = cosine >= best_rival(right, cosine, 0)
        is_near_top |= cosine >= best_rival(right, np.where(is_near_top, 0, cosine), 0)
        chosen = inner | (is_near_top & np.isin(right, right[inner]))
        chosen &= ~np.isin(left * job.records.rows + right, known.left * job.records.rows + known.right)
        chosen[np.flatnonzero(chosen)[2 * room :]] = False  # one record can be every other's candidate
        self.job, self.scale = job, job.sizes[0] / left_rows
        self.left, self.right = np.append(left[chosen], known.left), np.append(right[chosen], known.right)
        self.labels = np.append(np.full(chosen.sum(), np.nan), known.label)
        self.is_labelled = ~np.isnan(self.labels)
        self.inner = np.append(inner[chosen], known.left < left_rows)
        self.weights = np.append(inner[chosen], _LABEL_WEIGHT * known.weight)
        self.design = Design(job, self.left, self.right, mixture, (1.0, _INTERCEPT_SCALE))
        self.anchor = self._first_coefficients()
        self.confirmed = self.design.mixture_odds > 0
        winners = self._clear_winners([self.left, self.right])
        self.trusts_mixture = self.confirmed[winners].sum() >= _TRUSTED * winners.sum()

    def mean_partners(self, unclaimed: bool) -> tuple[float, float]:
        """Of a left and of a right record that has any, judged by the pairs that the mixture is sure of.

        With `unclaimed`, a partner counts only if it has no better partner of its own.
        """
        sure = self._with_labels(sigmoid(self.design.mixture_odds)) > _SURE
        odds, means = self.design.inputs @ self.anchor.astype(np.float32), []
        for rows, others in ((self.left, self.right), (self.right, self.left)):
            counted = sure & (odds >= best_rival(others, odds, -np.inf)) if unclaimed else sure
            partners = np.bincount(rows[counted], minlength=self.job.records.rows)[rows[counted & self.inner]]
            # Counting pairs, a record with n partners is met n times. The 3 doubts a handful of pairs.
            means.append(float((len(partners) + 3) / ((1 / partners).sum() + 3)))
        fewest = 1.0 if self.trusts_mixture else _FEWEST_PARTNERS
        return max(means[0], fewest), max(means[1], fewest)

    def fit(self, mean_partners: tuple[float, float]) -> Lesson:
        inputs, anchor, confirmed = self.design.inputs, self.anchor, self.confirmed
        most = max(SEVERAL, min(mean_partners))
        sides = [
            rows for rows, mean in zip((self.left, self.right), mean_partners, strict=True) if mean <= most
        ]
        targets = self._with_labels(self._clear_winners(sides))
        won = targets == 1
        taught = np.any([np.isin(rows, rows[won]) for rows in sides], axis=0) | self.is_labelled
        doubt = np.where(~confirmed & self.trusts_mixture, _DOUBT, _NEGLIGIBLE)
        prior, coefficients = PartnerPrior(self.job.sizes, mean_partners, self._matches(targets)), anchor
        most_matches = _SAMPLED_SHARE * min(self.job.sizes) if self.scale > 1 else np.inf
        for _ in range(_ROUNDS):
            coefficients = fit_coefficients(
                inputs[taught], targets[taught], self.weights[taught], _PENALTY, anchor, coefficients
            )
            odds = inputs @ coefficients.astype(np.float32)
            bound = np.where(self.is_labelled, 100 * (self.labels - 0.5), odds)
            for _ in range(4):
                targets = prior.probabilities(self.left, self.right, bound)
                targets = self._with_labels(targets * np.minimum(1, targets / doubt))
                prior.matches = min(self._matches(targets), most_matches)
            taught = self.inner & (np.maximum(targets, sigmoid(odds)) > _NEGLIGIBLE) | self.is_labelled
        links = self._matches(targets > 0.5)
        backed = self._matches((targets > 0.5) & (confirmed | self.is_labelled))
        belief = links / min(self.job.sizes) / MANY_LINKS + backed / max(links, 1) / _WELL_CONFIRMED
        if belief < 1 or self._has_run_away(links, backed, mean_partners):
            return Lesson(None, backed, links)
        return Lesson(self.design.regression(coefficients), prior.matches, links)

    def _has_run_away(self, links: float, backed: float, mean_partners: tuple[float, float]) -> bool:
        """A few records may each have several partners in a large table, where almost nothing has a rival.

        Any likeness then wins, until there are more links than the few records have room for.
        """
        (few, partners), (many, _) = sorted(zip(self.job.sizes, mean_partners, strict=True))
        return partners > SEVERAL and backed < _FEW_PARTNERED * many and links > few * partners

    def _with_labels(self, targets: np.ndarray) -> np.ndarray:
        return np.where(self.is_labelled, self.labels, targets)

    def _matches(self, targets: np.ndarray) -> float:
        return float(self.scale * targets[self.inner].sum())

    def _first_coefficients(self) -> np.ndarray:
        coefficients = np.zeros(self.design.inputs.shape[1])
        coefficients[:-2].reshape(-1, INPUTS)[COSINE] = _COSINE_SLOPE / COSINE_SCALE
        mean_cosine = self.design.centre.reshape(-1, INPUTS)[COSINE] / COSINE_SCALE
        coefficients[-2:] = _MIXTURE_SLOPE, _COSINE_SLOPE * (mean_cosine - _EVEN_COSINE) / _INTERCEPT_SCALE
        return coefficients

    def _clear_winners(self, sides: list[np.ndarray]) -> np.ndarray:
        """The pairs that lead their rivals by more than runners-up lead theirs.

        With the winners taken away, the next best pairs show what leads arise without any partner.
        """
        odds = self.design.inputs @ self.anchor.astype(np.float32)
        floor = float(np.quantile(odds, 0.1)) - 1

        def leads(scores: np.ndarray) -> np.ndarray:
            return scores - np.max([best_rival(side, scores, floor) for side in sides], axis=0)

        lead = leads(odds)
        decoy = leads(np.where(lead > 0, floor, odds))
        ranked, decoys = (
            np.sort(lead[(lead > 0) & self.inner])[::-1],
            np.sort(decoy[(decoy > 0) & self.inner]),
        )
        decoys_ahead = len(decoys) - np.searchsorted(decoys, ranked)
        clear = decoys_ahead <= _DECOY_SHARE * np.arange(1, len(ranked) + 1)
        clear[int(0.7 * len(ranked)) :] = False  # the narrowest leads are never taken on trust
        return self.inner & (lead >= ranked[clear].min(initial=np.inf))
