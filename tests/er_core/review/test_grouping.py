from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from er_core.resolve.outcome import Outcome
from er_core.review.grouping import Grouping


@pytest.mark.parametrize("seed", range(3))
def test_the_pairs_that_hold_an_entity_are_those_that_kruskal_picks(seed):
    rng = np.random.default_rng(seed)
    entity = rng.integers(9, size=30)
    pairs = pd.DataFrame(combinations(rng.permutation(30), 2), columns=["left", "right"])
    pairs = pairs.assign(score=rng.random(len(pairs)), matched=True).sample(frac=0.7, random_state=seed)
    group, picked = np.arange(30), {}
    for a, b, score, _ in pairs.sort_values("score", ascending=False).itertuples(index=False):
        if entity[a] == entity[b] and group[a] != group[b]:
            group[group == group[a]] = group[b]
            picked.setdefault(entity[a], []).insert(0, score)

    grouping = Grouping(Outcome(entity, pairs), entity)
    for position, number in enumerate(grouping.entity):
        assert grouping.members(number).tolist() == np.flatnonzero(entity == entity[position]).tolist()
        links = grouping.links(number)
        assert links["score"][links["holds"]].tolist() == picked.get(entity[position], [])
    weakest = sorted(scores[0] for scores in picked.values())
    assert grouping.weakest[grouping.orders["weakest"]][: len(weakest)].tolist() == weakest
