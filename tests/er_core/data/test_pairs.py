import pandas as pd
import pytest

from er_core.data.pairs import read_labels, read_truth
from er_core.errors import UserError


def test_labels_skip_unanswered_rows_and_remember_their_lines(saved):
    path = saved('Left ID;right_id;label;note\n007;2;1;"two\nlines"\n3;4;;\n5;6; No ;x\n')
    assert read_labels(path, keep=("note", "absent")).to_dict("list") == {
        "left_id": ["007", "5"],
        "right_id": ["2", "6"],
        "label": [1, 0],
        "left_source": ["", ""],
        "right_source": ["", ""],
        "line": [2, 5],
        "note": ["two\nlines", "x"],
        "absent": ["", ""],
    }


def test_labels_from_a_frame():
    frame = pd.DataFrame({"ltable_id": [1, 2], "rtable_id": [3, 4], "label": [None, 1], "left_source": 2})
    assert read_labels(frame).to_numpy().tolist() == [["2", "4", 1, "2", "", 2]]


@pytest.mark.parametrize("rows", ["", "1,2,\n"])
def test_no_answers_yet(saved, rows):
    labels = read_labels(saved("left_id,right_id,label\n" + rows))
    assert (len(labels), labels["label"].dtype) == (0, "int64")


@pytest.mark.parametrize(
    ("reader", "content", "message"),
    [
        (read_labels, "left_id,right_id,label\n1,2,1\n3,4,maybe\n", "line 3: .* not 'maybe'"),
        (read_labels, "left_id,right_id,label\n1,,1\n", "line 2: column 'right_id' is empty"),
        (read_labels, "left_id,right_id\n1,2\n", "no column 'label'"),
        (read_truth, "id,entity\n1,a\n1,b\n", "lines 2, 3: the id '1' is in more than one entity"),
        (read_truth, "id,entity\n1,a\n2,\n", "line 3: column 'entity' is empty"),
        (read_truth, "id,cluster\n1,a\n", "must have the columns"),
        (read_truth, "a,b,c\n1,2,3\n", "must have the columns"),
    ],
)
def test_faults_name_the_file_and_the_place(saved, reader, content, message):
    with pytest.raises(UserError, match=f"input.csv.*{message}"):
        reader(saved(content))


@pytest.mark.parametrize(
    "content",
    [
        "right_id,left_id,score\n2,01,9\n",
        "idAbt,idBuy\n01,2\n01,2\n",
        "ltable_id,rtable_id,label\n01,2,1\n3,4,0\n",
    ],
)
def test_truth_as_pairs(saved, content):
    assert read_truth(saved(content)).to_dict("records") == [{"left_id": "01", "right_id": "2"}]


def test_truth_as_entities(saved):
    assert read_truth(saved("id,entity\n1,a\n")).to_dict("records") == [
        {"source": "", "id": "1", "entity": "a"}
    ]
    truth = read_truth(saved("source,id,entity_id\n1,7,a\n2,7,b\n"))
    assert truth.to_numpy().tolist() == [["1", "7", "a"], ["2", "7", "b"]]


def test_published_mappings(shared):
    assert sorted(len(read_truth(path)) for path in shared.glob("as_published/*/*Mapping.csv")) == [
        1097,
        2224,
    ]
