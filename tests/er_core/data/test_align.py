import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

from er_core.data import align
from er_core.data.align import align_columns, line_up
from er_core.data.dataset import load_dataset
from er_core.data.generator import generate
from er_core.errors import UserError
from er_core.text.likeness import sketch_columns


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("align")
    for kind in ("people", "products"):
        generate(folder / kind, 2000, kind=kind, tables=2, seed=2)
    return {kind: load_dataset(folder / kind, kind) for kind in ("people", "products")}


def disguised(table, prefix="c"):
    """The table with its columns shuffled and renamed, and the new name of each."""
    order = np.random.default_rng(0).permutation(table.columns).tolist()
    names = {name: f"{prefix}{place}" for place, name in enumerate(order)}
    return table[order].rename(columns=names), names


def headed(*names):
    return pd.DataFrame([["x"] * len(names)], columns=list(names))


@pytest.mark.parametrize("kind", ["people", "products"])
@pytest.mark.parametrize(("shared_records", "rows"), [(True, 1000), (False, 1000), (False, 60)])
def test_values_alone_recover_the_pairing(sets, kind, shared_records, rows):
    data = sets[kind]
    right = data.right if shared_records else data.right.drop(data.matches["right_id"])
    right, names = disguised(right[:rows])
    assert align_columns(data.left[:rows], right) == [(name, names[name]) for name in data.left.columns]


def test_names_that_agree_need_no_values(monkeypatch):
    monkeypatch.delattr(align, "sketch_columns")
    lined_up = line_up([headed("First Name", "a", "A", "#"), headed("A", "#", "%", "first_name", "a")])
    assert lined_up == [("First Name", "first_name"), ("a", "a"), ("A", "A"), ("#", "#"), (None, "%")]


def test_names_decide_between_columns_of_the_same_kind(sets):
    phones = sets["people"].left["phone"].to_numpy().reshape(4, -1)
    left = pd.DataFrame({"home_phone": phones[0], "work_phone": phones[1]})
    for home, work in itertools.permutations(phones[2:]):
        right = pd.DataFrame({"TelWork": work, "TelHome": home})
        assert align_columns(left, right) == [("home_phone", "TelHome"), ("work_phone", "TelWork")]


def test_dates_pair_up_across_spellings():
    days, later = (
        pd.date_range("1950-01-01", periods=300, freq="37D"),
        pd.date_range("2020-01-01", periods=300),
    )
    left = pd.DataFrame({"a": days.strftime("%Y-%m-%d"), "b": later.strftime("%m/%d/%Y")})
    right = pd.DataFrame({"x": later.strftime("%Y-%m-%d"), "y": days.strftime("%d %B %Y")})
    assert align_columns(left, right) == [("a", "y"), ("b", "x")]


def test_unrelated_and_empty_columns_stay_unpaired(sets):
    people = sets["people"].left[["last_name", "date_of_birth", "address", "city", "email"]].assign(blank="")
    products, _ = disguised(sets["products"].right.assign(void=""))
    assert align_columns(people, products) == []
    assert align_columns(people[:0], products[:0]) == []


def test_a_sample_does_not_depend_on_row_order(sets):
    table = pd.concat([sets["people"].left] * 3)
    np.testing.assert_equal(sketch_columns(table), sketch_columns(table.sample(frac=1, random_state=0)))


def test_every_column_of_several_tables_appears_once(sets):
    data = sets["people"]
    first, second = data.left[["city", "last_name"]], data.right[["phone", "last_name"]][:500]
    third, names = disguised(data.right[["phone", "city", "date_of_birth"]][500:])
    assert line_up([first, second, third]) == [
        ("city", None, names["city"]),
        ("last_name", "last_name", None),
        (None, "phone", names["phone"]),
        (None, None, names["date_of_birth"]),
    ]
    assert line_up([first]) == [("city",), ("last_name",)]


def test_given_pairs_override_names_in_the_tables_that_have_them():
    tables = [headed("a", "b"), headed("b"), headed("a")]
    assert line_up(tables, {"a": "b"}) == [("a", "b", "a"), ("b", None, None)]


@pytest.mark.parametrize(
    ("given", "message"),
    [({"z": "x"}, "'z'.*a, b"), ({"a": "z"}, "'z'.*x, y"), ({"a": "x", "b": "x"}, "'x'.*only one")],
)
def test_a_bad_given_pair_is_refused(given, message):
    with pytest.raises(UserError, match=message):
        line_up([headed("a", "b"), headed("x", "y")], given)


@pytest.mark.parametrize("shape", [(1, 4), (5, 5), (7, 3), (20, 30)])
def test_the_pairing_has_the_highest_total(shape):
    for gains in np.random.default_rng(0).normal(size=(30, *shape)).round(1):
        best = gains.clip(0)[linear_sum_assignment(gains.clip(0), maximize=True)].sum()
        assert sum(gains[pair] for pair in align._best_pairing(gains)) == pytest.approx(best)
