from itertools import combinations

import pandas as pd
import pytest

from er_core import UserError, dedupe, link
from er_core.resolve.truth import evaluate_folder


def pairs_within(frame, entity):
    return {pair for _, ids in frame.groupby(entity)["id"] for pair in combinations(sorted(ids), 2)}


def f1(found, true):
    return pytest.approx(2 * len(found & true) / (len(found) + len(true)))


def test_truth_as_entities_as_a_chain_of_pairs_or_in_part(people, entities, tmp_path):
    result = dedupe(people, columns=people.columns[1:3])
    result.save(tmp_path)
    whole = evaluate_folder(tmp_path, entities)
    assert whole["f1"] == f1(pairs_within(result.clusters, "entity_id"), pairs_within(entities, "entity"))

    chain = pd.DataFrame({"left_id": entities["id"], "right_id": entities.groupby("entity")["id"].shift()})
    assert evaluate_folder(tmp_path, chain.dropna()) == pytest.approx(whole)

    some = entities[:150]
    theirs = result.clusters[result.clusters["id"].isin(some["id"])]
    part = evaluate_folder(tmp_path, some)
    assert part["f1"] == f1(pairs_within(theirs, "entity_id"), pairs_within(some, "entity"))
    assert part["records_without_truth"] == 150
    with pytest.raises(UserError, match="there is no id 'nobody'"):
        evaluate_folder(tmp_path, pd.DataFrame({"id": ["nobody"], "entity": [1]}))


def test_a_link_is_scored_on_the_pairs_that_its_entities_imply(two_tables, tmp_path):
    result = link(*two_tables, relation="many-to-many", columns=two_tables[0].columns[1:3])
    result.save(tmp_path)
    left, right = (part for _, part in result.clusters.groupby("source"))
    found = set(left.merge(right, on="entity_id")[["id_x", "id_y"]].itertuples(index=False, name=None))
    true = {*sorted(found)[::2], (0, 1), (1, 0), (0, 0)}
    assert evaluate_folder(tmp_path, pd.DataFrame(true, columns=["idA", "idB"]))["f1"] == f1(found, true)
