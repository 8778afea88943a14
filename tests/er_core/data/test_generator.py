import pandas as pd
import pytest

from er_core.data.dataset import load_dataset
from er_core.data.generator import generate
from er_core.errors import UserError

KINDS = ["people", "products"]


def generated(folder, *arguments, **options):
    generate(folder, *arguments, **options)
    return load_dataset(folder, "mine")


def pair_set(pairs):
    return set(zip(pairs["left_id"], pairs["right_id"], strict=True))


def word_overlap(dataset, pairs):
    """The mean Jaccard similarity of the pairs' words."""
    left, right = (
        {key: set(" ".join(cells).lower().split()) for key, *cells in table.itertuples()}
        for table in (dataset.left, dataset.right)
    )
    return sum(len(left[a] & right[b]) / len(left[a] | right[b]) for a, b in pairs) / len(pairs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rows", "tables"), [(1, 1), (2, 2), (3, 2), (301, 1), (301, 2)])
def test_exactly_the_rows_asked_for(tmp_path, kind, rows, tables):
    dataset = generated(tmp_path, rows, kind, tables)
    if tables == 1:
        assert len(dataset.left) == rows
        assert dataset.entities.index.tolist() == dataset.left.index.tolist()
    else:
        assert len(dataset.left) + len(dataset.right) == rows


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_decides_every_byte(tmp_path, kind):
    def contents(name, seed):
        generate(tmp_path / name, 200, kind, 2, seed)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    assert contents("a", 1) == contents("b", 1) != contents("c", 2)


@pytest.mark.parametrize("kind", KINDS)
def test_labels_agree_with_the_truth_and_non_matches_are_hard(tmp_path, kind):
    dataset = generated(tmp_path, 2_000, kind, 2)
    labelled = pd.concat(dataset.splits.values())
    matches, others = pair_set(dataset.matches), pair_set(labelled[labelled["label"] == 0])
    assert pair_set(labelled[labelled["label"] == 1]) == matches
    assert len(matches) + len(others) == len(labelled)
    assert not set(dataset.splits["train"]["left_id"]) & set(dataset.splits["test"]["left_id"])
    strangers = list(zip(dataset.left.index, dataset.right.index, strict=True))
    assert 0.8 > word_overlap(dataset, matches) > word_overlap(dataset, others)
    assert word_overlap(dataset, others) > 2 * word_overlap(dataset, strangers)
    assert abs(dataset.matches.astype(int).corr().iloc[0, 1]) < 0.15


def test_values_are_skewed_and_their_tail_grows(tmp_path):
    small, large = (generated(tmp_path / str(rows), rows) for rows in (2_000, 20_000))
    counts = large.left["last_name"].value_counts()
    assert counts["Smith"] > 50 * counts.median()
    assert len(counts) > 4 * small.left["last_name"].nunique()
    assert (large.entities == large.entities.shift()).mean() < 0.005
    at_one_address = large.entities[large.left["address"] != ""].groupby(large.left["address"]).nunique()
    assert (at_one_address > 1).mean() > 0.1


def test_files_are_never_overwritten(saved):
    path = saved("mine", "entities.csv")
    with pytest.raises(UserError, match="already exists"):
        generate(path.parent, 10)
    assert (path.read_text(), list(path.parent.iterdir())) == ("mine", [path])


@pytest.mark.parametrize("options", [{"rows": 0}, {"kind": "cars"}, {"tables": 3}, {"seed": -1}])
def test_bad_settings(tmp_path, options):
    with pytest.raises(UserError, match="must be"):
        generate(tmp_path, **({"rows": 10} | options))
