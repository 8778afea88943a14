from collections import Counter

import numpy as np
import pandas as pd
import pytest

from er_core.clustering.stable_ids import carry_ids


def carry(before, entity, next_id):
    """Both are by record name."""
    names = list(entity)
    now_at = np.array([names.index(name) if name in entity else -1 for name in sorted(before)], int)
    earlier = np.array([before[name] for name in sorted(before)], int)
    ids, next_id, changes = carry_ids(np.array(list(entity.values())), earlier, now_at, next_id)
    return dict(zip(names, ids.tolist(), strict=True)), next_id, changes


def test_each_kind_of_event():
    before = dict(zip("abcdefghi", [1, 4, 4, 5, 5, 5, 7, 8, 8], strict=True))
    ids, next_id, changes = carry(
        before, dict(zip("abcdefhxy", [3, 3, 3, 2, 1, 1, 0, 0, 4], strict=True)), 20
    )

    assert ids == dict(zip("abcdefhxy", [1, 1, 1, 20, 5, 5, 8, 8, 21], strict=True))
    assert next_id == 22
    assert changes.to_csv(index=False).split() == [
        "event,entity_id,previous_id,records",
        *["merged,1,4,2", "split,20,5,1", "retired,,7,1", "new,21,,1", "added,8,,1", "removed,,8,1"],
    ]


@pytest.mark.parametrize("seed", range(4))
def test_generations_follow_the_rules_in_any_order(seed):
    random, before, next_id, ever = np.random.default_rng(seed), {}, 0, set()
    for _ in range(8):
        names = random.permutation(60)[: random.integers(20, 60)].tolist()
        entity = {
            n: before[n] if n in before and random.random() < 0.6 else random.integers(25) for n in names
        }
        ids, after, changes = carry(before, entity, next_id)

        offers = {}
        for old in set(before.values()):
            parts = Counter(entity[n] for n in sorted(before) if before[n] == old and n in entity)
            if parts:
                offers.setdefault(parts.most_common(1)[0][0], []).append(old)
        for name in names:
            assert ids[name] == min(offers[entity[name]]) if entity[name] in offers else ids[name] not in ever
        assert len(set(zip(ids.values(), entity.values(), strict=True))) == len(set(ids.values()))
        assert len(set(ids.values())) == len(set(entity.values()))

        sizes = Counter(before.values())
        for _event, to, out_of, records in changes.itertuples(index=False):
            sizes.update({to: records})
            sizes.subtract({out_of: records})
        assert {id_: size for id_, size in sizes.items() if size and id_ is not pd.NA} == Counter(
            ids.values()
        )

        shuffled = carry(before, dict(sorted(entity.items())), next_id)
        assert shuffled[:2] == (ids, after)
        assert shuffled[2].equals(changes)
        before, next_id, ever = ids, after, ever | set(ids.values())
