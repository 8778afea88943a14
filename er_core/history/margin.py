"""How far a mean may move before chance is an unlikely cause."""

from math import sqrt
from statistics import stdev

from er_core.history.run import Score

DEFAULT_TOLERANCE = 0.005
STANDARD_ERRORS = 4
"""With three seeds a side, chance alone gives a larger drop in about one comparison of a hundred."""
ONE_SEED_MARGIN = 0.02
MOST_SPREAD_GROWTH = 3


def margin(baseline: Score, score: Score, tolerance: float) -> float:
    """Some standard errors of the difference between the means, and at least `tolerance`."""
    old, new = baseline.values, score.values
    if len(old) == 1:
        return max(tolerance, ONE_SEED_MARGIN if baseline.seeded else 0)
    old_spread = stdev(old)
    # Capped, or one seed that collapses would widen the margin enough to hide itself.
    most = MOST_SPREAD_GROWTH * max(old_spread, DEFAULT_TOLERANCE)
    new_spread = min(stdev(new), most) if len(new) > 1 else 0
    squares = (len(old) - 1) * old_spread**2 + (len(new) - 1) * new_spread**2
    pooled = squares / (len(old) + len(new) - 2)
    return max(tolerance, STANDARD_ERRORS * sqrt(pooled * (1 / len(old) + 1 / len(new))))
