import codecs
from pathlib import Path

import pandas as pd
import pytest

import er_core.engine as engine
from er_app.cli import main
from er_core import dedupe
from er_core.data.generator import generate
from er_core.resolve import steps
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.reopen import reopen


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def ids(out="out"):
    return pd.read_csv(f"{out}/clusters.csv", dtype={"id": str}).set_index("id")["entity_id"]


def together(pair, out="out"):
    return ids(out)[pair[0]] == ids(out)[pair[1]]


def overrule(row=0):
    """Answer a row of review.csv against the result."""
    sheet = read("out/review.csv")
    pair = tuple(sheet.iloc[row, :2])
    sheet.loc[row, "label"] = str(label := int(not together(pair)))
    sheet.to_csv("out/review.csv", index=False)
    return pair, label


def write_labels(*rows):
    Path("labels.csv").write_text("\n".join(["left_id,right_id,label", *rows]))


@pytest.fixture(scope="module")
def everyone(tmp_path_factory):
    generate(folder := tmp_path_factory.mktemp("everyone"), 400)
    return read(folder / "records.csv")


@pytest.fixture
def people(everyone):
    return everyone[:200].assign(id=[str(number) for number in range(200)])


@pytest.fixture
def run(people, tmp_path, monkeypatch, capsys):
    """With a first result in `out`."""
    monkeypatch.chdir(tmp_path)

    def run(*options, table=people, out="out", status=0):
        table.to_csv("in.csv", index=False)
        assert main(["dedupe", "in.csv", "--out", out, *options]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    run()
    return run


def test_rounds_of_answers_add_up_and_are_not_asked_again(run):
    answers = []
    for options in ([], ["--labels", "out/review.csv"]):
        answers.append(overrule())
        run(*options)
    assert "with 2 labels" in run()
    asked = [set(pair) for pair in read("out/review.csv").to_numpy()[:, :2]]
    for pair, label in answers:
        assert together(pair) == label
        assert set(pair) not in asked


def test_an_answer_waits_for_its_record_and_follows_it(run, people):
    pair, label = overrule()
    assert "1 earlier answer kept but not used" in run(table=people[people["id"] != pair[0]])
    edited = people.copy()
    edited.loc[int(pair[0]), edited.columns[1]] += " junior"
    assert "with 1 label" in run(table=edited)
    assert together(pair) == label

    before = ids()
    renumbered = edited.assign(id=edited["id"].to_numpy()[::-1])
    run(table=renumbered)
    now = dict(zip(edited["id"], renumbered["id"], strict=True))
    assert ids()[now[pair[1]]] == before[pair[1]]


def test_other_data_with_the_same_ids_inherits_nothing(run, people, everyone):
    first, (pair, label) = ids(), overrule()
    others = everyone[200:].assign(id=people["id"].to_numpy())
    others[others.columns[1]] += "son"  # so that no record is a copy of one of the first
    borrowing = ["--labels", "out/review.csv"]
    assert "with 1 label" in run(*borrowing, out="same")
    assert "is not the record that it was" in run(*borrowing, table=others, out="other", status=2)
    summary = run("--labels", "out/review.csv", table=others)
    assert "with no labels" in summary
    assert "its id now names another" in summary
    assert ids().min() > first.max()
    run()
    assert together(pair) == label


def test_a_sheet_of_other_data_saved_over_this_one_binds_nothing(run, people, everyone):
    run(table=everyone[200:].assign(id=people["id"].array), out="other")
    sheet = read("other/review.csv").assign(label="0")
    sheet.to_csv("out/review.csv", index=False)
    assert "review.csv, line 2:" in (message := run(status=2))
    assert "from another result" in message
    assert AnswerLog(Path("out")).rows().empty
    sheet[:1].assign(pair_key=sheet["pair_key"].str.rpartition("-")[0]).to_csv("out/review.csv", index=False)
    assert "from another result" in run(status=2)
    sheet[:1].assign(pair_key="").to_csv("out/review.csv", index=False)  # as the message advises
    assert "with 1 label" in run()


def test_changing_ones_mind_and_starting_afresh(run, people):
    first, (pair, label) = ids(), overrule()
    run()
    read("out/answers_so_far.csv").assign(label=1 - label).to_csv("out/answers_so_far.csv", index=False)
    assert f"are {1 - label} (answers_so_far.csv, line 2), no longer {label} (review.csv, line 2)" in run()
    assert together(pair) != label
    read("out/answers_so_far.csv").assign(label="").to_csv("out/answers_so_far.csv", index=False)
    assert "with no labels" in run()

    pair, label = overrule()
    run()
    assert "earlier answers as out/answers-kept-1.csv" in run("--fresh")
    assert "with no labels" in run()
    assert ids().equals(first)
    run("--labels", "out/answers-kept-1.csv")
    assert together(pair) == label


def test_contradictions_are_named_and_leave_no_trace(run):
    write_labels("1,2,1", "2,3,1")
    run("--labels", "labels.csv")
    write_labels("3,1,0")
    message = run("--labels", "labels.csv", status=2)
    assert "'1' matches '2' (labels.csv, line 2), '2' matches '3' (labels.csv, line 3)" in message

    AnswerLog(Path("out")).record(reopen(Path("out")).problem.records, [(1, 2)], 0, "the page")
    write_labels("1,2,1")
    assert "are labelled 1, but 0 (the page)" in run("--labels", "labels.csv", status=2)
    (left, right), label = overrule()
    write_labels(f"{left},{right},{1 - label}")
    assert f"but {label} (review.csv, line 2)" in run("--labels", "labels.csv", status=2)
    assert "with 3 labels" in run()


def test_answers_given_during_a_run_count(run, monkeypatch):
    learn, given, records = steps.learn, [], reopen(Path("out")).problem.records

    def learn_while_someone_answers(*arguments):
        if not given:
            given.extend([overrule(), (("1", "2"), 1)])
            AnswerLog(Path("out")).record(records, [(1, 2)], 1, "the page")
        return learn(*arguments)

    monkeypatch.setattr(steps, "learn", learn_while_someone_answers)
    assert "with 2 labels" in run()
    assert [together(pair) for pair, _ in given] == [label for _, label in given]


def test_an_unreadable_sheet_stops_the_run_before_any_work(run, monkeypatch):
    read("out/review.csv").assign(label="maybe").to_csv("out/review.csv", index=False)
    monkeypatch.setattr(steps, "prepare", None)
    assert "not 'maybe'. Mend out/review.csv" in run(status=2)


@pytest.mark.parametrize(("encoding", "separator"), [("utf-8-sig", ","), ("cp1251", ";"), ("utf-16", "\t")])
def test_a_sheet_goes_through_excel(run, people, encoding, separator):
    table = people.assign(id="00" + people["id"], note="Пётр Ильич Чайковский, композитор и дирижёр")
    run("--fresh", table=table)
    assert Path("out/review.csv").read_bytes().startswith(codecs.BOM_UTF8)
    pair, label = overrule()
    sheet = pd.read_csv("out/review.csv").astype({"label": "Int64"})
    sheet.to_csv(
        "out/review.csv",
        sep=separator,
        index=False,
        encoding=encoding,
        errors="replace",
        lineterminator="\r\n",
    )
    run(table=table)
    assert together(pair) == label


def test_previous_carries_ids_and_answers_over_generations(run, people):
    first, (pair, label) = ids(), overrule()
    lone = first.drop_duplicates(keep=False).drop(list(pair), errors="ignore").idxmax()
    before = {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()}
    for out, step in (("second", 1), ("shuffled", -1)):
        run("--previous", "out", table=people[people["id"] != lone][::step], out=out)
    run("--previous", "second", out="third")

    assert {path: path.read_bytes() for path in Path("out").rglob("*") if path.is_file()} == before
    for name in ("clusters", "changes", "merged", "merged_sources", "answers_so_far"):
        assert Path(f"second/{name}.csv").read_bytes() == Path(f"shuffled/{name}.csv").read_bytes()
    assert together(pair, "third") == label
    assert ids("third")[lone] > max(first.max(), ids("second").max())
    assert (ids("third")[first.index] == first).mean() > 0.9
    history = read("third/all_changes.csv").to_numpy().tolist()
    assert ["retired", "", str(first[lone]), "1", "1"] in history
    assert ["new", str(ids("third")[lone]), "", "1", "2"] in history
    assert "holds no result" in run("--previous", "absent", status=2)


def test_saving_from_python_is_a_rerun_too(run, people):
    first, (pair, label) = ids(), overrule()
    result = dedupe(people.drop(index=int(first.drop(list(pair)).idxmin())))
    result.save("out")
    assert together(pair) == label
    assert result.clusters.set_index("id")["entity_id"].sort_index().equals(ids().sort_index())
    assert (ids() == first[ids().index]).mean() > 0.9


def test_a_saved_model_learns_nothing_while_answers_bind(run, people, monkeypatch):
    pair, label = overrule()
    monkeypatch.setattr(engine, "learn", None)
    assert "applied with no learning, and with 1 label" in run("--model", "out")
    assert together(pair) == label
    assert reopen(Path("out")).problem.model is not None
    missing = list(people.columns[1:3])
    message = run("--model", "out", table=people.drop(columns=missing), status=2)
    assert all(repr(name) in message for name in missing)
