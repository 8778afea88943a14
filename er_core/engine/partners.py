"""Competition in a link: a record that has few partners cannot match all the candidates that resemble it."""

from dataclasses import dataclass

import numpy as np

_MESSAGE_ROUNDS = 5
_ODDS_LIMIT = 25.0
_NEARLY_ONE = 1 + 1e-6


@dataclass
class PartnerPrior:
    """What is expected of the number of partners, on the left and on the right."""

    sizes: tuple[int, int]
    mean_partners: tuple[float, float]
    """Among the records that have any."""
    matches: float

    def _side(self, side: int) -> tuple[float, float]:
        """A Poisson count, if there is any partner: the weight of each further one, and a log-odds shift.

        The shift undoes the base rate in a classifier's odds. With one partner at most, it is minus the
        log of the share of records that have none, so it lowers the bar where nearly all have one.
        """
        mean = max(self.mean_partners[side], _NEARLY_ONE)
        rate = 2 * (mean - 1)
        for _ in range(30):
            rate = mean * -np.expm1(-rate)
        partnered = np.clip(self.matches / mean, 0.5, self.sizes[side]) / (self.sizes[side] + 2)
        further = np.expm1(rate) * (1 - partnered) / partnered
        if further >= 1:  # a partner never makes another one likelier: that would reward whole families
            return 1.0, 0.0
        return further, np.log(rate / np.expm1(rate) / mean / (1 - partnered))

    @property
    def shift(self) -> float:
        """What the log odds of a pair with no rivals gain."""
        return self._side(0)[1] + self._side(1)[1]

    def probabilities(self, left: np.ndarray, right: np.ndarray, odds: np.ndarray) -> np.ndarray:
        """Each pair's probability given all the others, by belief propagation."""
        further_left, further_right = self._side(0)[0], self._side(1)[0]
        weight = np.exp(np.clip(odds.astype(np.float64) + self.shift, -_ODDS_LIMIT, _ODDS_LIMIT))
        from_right = np.ones(len(weight))
        for _ in range(_MESSAGE_ROUNDS):
            from_left = _room(left, weight * from_right, further_left)
            from_right = _room(right, weight * from_left, further_right)
        weight *= from_left * from_right
        return weight / (1 + weight)


def _room(records: np.ndarray, claims: np.ndarray, further: float) -> np.ndarray:
    """For each pair, how much room its record's other claimants leave."""
    own = np.log1p(further * claims)
    others = np.maximum(np.bincount(records, own)[records] - own, 0)
    return 1 / (np.exp(-others) - np.expm1(-others) / further)


def best_rival(records: np.ndarray, scores: np.ndarray, floor: float) -> np.ndarray:
    """For each pair, the highest score among its record's other pairs."""
    order = np.lexsort((-scores, records))
    ranked, owner = np.append(scores[order], floor), np.append(records[order], -1)
    first = np.searchsorted(owner[:-1], owner[:-1])
    rival = np.where(first == np.arange(len(order)), first + 1, first)
    rivals = np.empty(len(order))
    rivals[order] = np.where(owner[rival] == owner[:-1], ranked[rival], floor)
    return rivals
