"""Options, labels and truth as users type them."""

import numpy as np
import pandas as pd
import pytest

from er_core import UserError
from er_core.data.pairs import read_truth
from er_core.resolve.merged import merge_records
from er_core.resolve.problem import read_problem
from er_core.resolve.request import Request
from er_core.resolve.truth import evaluate

NAMES = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"]
LEFT = pd.DataFrame({"id": ["007", "008", "ab"], "name": NAMES[:3]})
RIGHT = pd.DataFrame({"id": ["1", "2", "3"], "Full": NAMES[:3]})


def problem(*tables, link=False, **options):
    return read_problem(Request(tables, link, **options))


def labelled(*pairs, left=LEFT):
    labels = pd.DataFrame(pairs, columns=["left_id", "right_id"]).assign(label=1)
    return problem(left, RIGHT, link=True, labels=[labels]).answers[["left", "right"]].to_numpy().tolist()


def scored(asked, entity, **truth):
    return evaluate(asked, np.array(entity), read_truth(pd.DataFrame(truth)), "truth.csv")


def test_ids_that_a_spreadsheet_has_respelled():
    assert labelled(("7", "1.0"), (" AB", "3")) == [[0, 3], [2, 5]]
    with pytest.raises(UserError, match="there is no id '8'"):
        labelled(("8", "1"), left=LEFT.assign(id=["007", "008", "07"]))


def test_pairs_that_fit_only_the_other_way_round():
    assert labelled(("1", "007"), ("3", "ab")) == [[0, 3], [2, 5]]
    with pytest.raises(UserError, match="there is no id '3'"):
        labelled(("007", "1"), ("3", "ab"))
    found = scored(
        problem(LEFT, RIGHT, link=True), [0, 1, 2, 0, 1, 3], b=["1", "2", "2"], a=["007", "008", "8"]
    )
    assert (found["f1"], found["true_pairs"]) == (1, 2)


def test_the_sources_of_true_pairs_count():
    pair = {"left_id": ["1"], "right_id": ["2"], "left_source": [1], "right_source": [1]}
    assert scored(problem(RIGHT, RIGHT), [0, 0, 1, 2, 3, 4], **pair)["f1"] == 1


def test_numbered_entities_are_not_taken_for_partners():
    assert scored(problem(RIGHT), [0, 0, 1], record=[1, 2, 3], kept=[1, 1, 3])["f1"] == 1
    with pytest.raises(UserError, match="call the columns id and entity"):
        scored(problem(RIGHT), [0, 0, 1], record=[1, 2, 3], cluster=[1, 1, 2])


def test_options_in_another_letter_case_and_ignored_ids():
    assert problem(LEFT, RIGHT, align={"NAME": "full"}, ignore=["ID"]).columns == [("name", "Full")]


def test_row_numbers_are_no_evidence():
    table = pd.DataFrame({"number": range(101, 109), "name": NAMES})
    assert problem(table).columns == [("name",)]
    assert len(problem(table, columns=["number", "name"]).columns) == 2
    assert len(problem(table.assign(name="1 Elm Street")).columns) == 2
    assert len(problem(table, table).columns) == 2
    unnamed = table.rename(columns={"number": ""})
    assert problem(unnamed, unnamed).columns == [("name", "name")]


def test_a_word_for_nothing_does_not_outvote_a_value():
    table = pd.DataFrame({"email": ["NULL", "NULL", "a@x", "NA"]})
    assert merge_records(problem(table), np.array([0, 0, 0, 1])).values["email"].tolist() == ["a@x", "NA"]
