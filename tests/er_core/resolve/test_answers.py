import pandas as pd
import pytest

from er_core import UserError, dedupe, link


@pytest.fixture
def labels(tmp_path):
    def write(*rows, header="left_id,right_id,label"):
        (tmp_path / "labels.csv").write_text("\n".join([header, *rows]))
        return tmp_path / "labels.csv"

    return write


def test_a_review_sheet_binds_after_a_spreadsheet_has_stripped_its_zeros(people, tmp_path):
    # Without their zeros, half of the ids are those of other records.
    people["id"] = [f"{'00' * (row % 2)}{row // 2}" for row in range(len(people))]
    first = dedupe(people)
    first.save(tmp_path)
    entity = first.clusters.set_index("id")["entity_id"]
    padded = first.review[first.review["left_id"].str.startswith("00")]
    row, (left, right) = padded.index[0], padded.iloc[0][["left_id", "right_id"]]
    together = entity[left] == entity[right]

    sheet = pd.read_csv(tmp_path / "review.csv")
    assert sheet["left_id"][row] == int(left)
    sheet.loc[row, "label"] = float(not together)
    sheet.to_csv(tmp_path / "answered.csv", sep=";", decimal=",", index=False)
    second = dedupe(people, labels=tmp_path / "answered.csv")

    entity = second.clusters.set_index("id")["entity_id"]
    assert (entity[left] == entity[right]) != together
    assert {left, right} not in [set(pair) for pair in second.review.to_numpy()[:, :2]]
    with pytest.raises(UserError, match=f"answered.csv, line {row + 2}: the pair_key"):
        dedupe(people[people["id"] != left], labels=tmp_path / "answered.csv")


def test_sources_say_which_record_a_shared_id_means(two_tables, labels):
    path = labels("3,5,1,b,a", header="left_id,right_id,label,left_source,right_source")
    for run in (link, dedupe):
        clusters = run(*two_tables, sources=["a", "b"], labels=path).clusters
        entity = clusters.set_index(["source", "id"])["entity_id"]
        assert entity["b", 3] == entity["a", 5]
    with pytest.raises(UserError, match=r"labels\.csv, line 2: more than one input has the id '3'"):
        dedupe(*two_tables, labels=labels("3,5,1"))
    with pytest.raises(UserError, match=r"line 2: '3' of source 1 and '5' of source 1 are in one table"):
        link(*two_tables, labels=labels("3,5,1,1", header="left_id,right_id,label,right_source"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["1,2,1", "3,4,", "5,x9,0"], r"labels\.csv, line 4: there is no id 'x9'"),
        (["1,1,1"], "line 2: '1' and '1' are the same record"),
        (["1,2,1", "1,2,1", "2,1,0"], r"line 2 and labels\.csv, line 4: '1' and '2' are labelled both"),
        (["1,2,1", "2,3,1", "3,1,0"], r"labels\.csv, line \d: '\d' and '\d' have a label that contradicts"),
    ],
)
def test_a_bad_label_is_named_with_its_line(people, labels, rows, message):
    with pytest.raises(UserError, match=message):
        dedupe(people.assign(id=people.index), labels=labels(*rows))
