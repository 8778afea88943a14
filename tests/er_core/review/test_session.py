import shutil

import pandas as pd
import pytest

from er_core import UserError, dedupe, link
from er_core.data.generator import generate
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.reopen import reopen
from er_core.review import browsing
from er_core.review.display import Gone
from er_core.review.learner import Learner
from er_core.review.session import Session


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    generate(folder, 150)
    people = read(folder / "records.csv")
    people.iloc[0, 1] = "Zoë-Ångström"
    dedupe(people).save(folder / "result")
    return people, folder / "result"


@pytest.fixture
def people(made):
    return made[0]


@pytest.fixture
def out(made, tmp_path):
    return shutil.copytree(made[1], tmp_path / "result")


def start(out):
    return Session(out, Learner(out, 10))


def keys(pair):
    return pair["left"]["key"], pair["right"]["key"]


def ids(out):
    return read(out / "clusters.csv").set_index("id")["entity_id"]


def largest(session):
    [row, *_] = session.entities(order="largest")["rows"]
    return [member["record"]["key"] for member in session.entity(row["record"]["key"])["members"]]


def finish(session):
    session.finish()
    session.catch_up()
    status = session.status()
    assert (status["trouble"], status["finishing"], status["behind"]) == ("", False, False)


def test_questions_go_on_without_learning_and_none_is_asked_twice(out):
    session, asked = start(out), []
    skipped = keys(session.question()["pair"])
    for turn in range(8):
        asked.append(keys(session.question([skipped])["pair"]))
        saved = session.answer(asked[-1], 0)["saved"]
        if turn == 4:
            assert session.status()["activity"] == "learning"
            session.catch_up()
            assert session.status()["activity"] == ""
    assert len({skipped, *asked}) == 9
    session.withdraw(**saved)
    assert [keys(row) for row in start(out).answers()["rows"]] == asked[-2::-1]


def test_a_split_shows_at_once_and_finish_keeps_the_other_ids(out, people):
    dedupe(people, model=out).save(out)  # which learns nothing, so that only the split changes
    session, before = start(out), ids(out)
    leaver, *others = largest(session)
    session.split(leaver, others)
    assert [member["leaving"] for member in session.entity(leaver)["members"]] == [True] + [False] * len(
        others
    )
    session.catch_up()
    shown = session.entity(leaver)
    assert shown["size"] == 1
    assert ids(out).equals(before)

    finish(session)
    after = ids(out)[before.index]
    assert after[leaver[1]] == shown["entity_id"] not in set(before)
    assert {after[key[1]] for key in others} == {before[leaver[1]]}
    assert (after != before).sum() == 1


def test_a_record_leaves_an_entity_too_large_to_show(out, monkeypatch):
    session = start(out)
    leaver, *others = largest(session)
    monkeypatch.setattr(browsing, "MOST_MEMBERS", 2)
    shown = [member["record"]["key"] for member in session.entity(leaver)["members"]]
    shown.remove(leaver)
    assert len(session.split(leaver, shown)["saved"]["pairs"]) == len(others) > len(shown)


def test_search_finds_ids_and_words_whatever_their_case_and_accents(out, people):
    session = start(out)
    for query in ("ANGSTROM zoe", people["id"][0]):
        assert session.entities(query)["rows"][0]["record"]["id"] == people["id"][0]
    assert session.entities("zoe .*(")["total"] == 0
    assert session.entities()["total"] == (ids(out).value_counts() > 1).sum()


def test_a_rerun_under_an_open_review_loses_and_misplaces_no_answer(out, people):
    session = start(out)
    a, b, c, *_ = largest(session)
    session.answer((a, b), 0)
    stale = session.entities("angstrom")["rows"][0]["record"]["key"]
    changed = people.copy()
    changed.iloc[0, 1:] = "someone else"
    dedupe(changed[::-1]).save(out)
    session.answer((a, c), 0)  # before the review has noticed

    finish(session)
    after = ids(out)
    assert after[a[1]] not in (after[b[1]], after[c[1]])
    assert "someone else" in (out / "merged.csv").read_text()
    assert {frozenset(keys(row)) for row in session.answers()["rows"]} == {
        frozenset((a, b)),
        frozenset((a, c)),
    }
    with pytest.raises(Gone):
        session.answer((stale, a), 1)


def test_finish_takes_in_a_sheet_that_was_filled_in_meanwhile(out):
    session, before, sheet = start(out), ids(out), read(out / "review.csv")
    left, right = sheet.loc[0, ["left_id", "right_id"]]
    sheet.loc[0, "label"] = str(int(before[left] != before[right]))
    sheet.to_csv(out / "review.csv", index=False)
    finish(session)
    assert (ids(out)[left] == ids(out)[right]) != (before[left] == before[right])


def test_the_audit_stays_with_the_written_result_while_the_model_changes(out):
    session, before, drawn = start(out), ids(out), []
    while (state := session.audit())["pair"]:
        assert state["estimate"] is None
        drawn.append(keys(state["pair"]))
        session.answer(drawn[-1], int(len(drawn) > 1))
        if len(drawn) == 1:
            session.catch_up()
    assert all(before[left[1]] == before[right[1]] for left, right in drawn)
    assert state["estimate"]["wrong"] >= 1
    assert state["estimate"]["right"] + state["estimate"]["wrong"] == 10
    assert start(out).audit()["estimate"] == state["estimate"]
    finish(session)
    assert session.audit()["estimate"] is None


def test_answers_that_cannot_hold_are_reported_and_can_be_withdrawn(out):
    session, before = start(out), ids(out)
    log, records = AnswerLog(out), reopen(out).problem.records
    log.record(records, [(0, 1), (1, 2)], 1, "a sheet")
    log.record(records, [(0, 2)], 0, "a sheet")
    session.finish()
    session.catch_up()
    assert "not rewritten" in session.status()["trouble"]
    assert "a sheet" in session.status()["trouble"]
    assert ids(out).equals(before)
    session.withdraw([keys(session.answers()["rows"][0])], 0)
    finish(session)


def test_a_link_names_the_rule_that_an_answer_breaks(tmp_path):
    names = ["red fox lane", "blue whale road", "green frog street"]
    left = pd.DataFrame({"id": ["1", "2", "3"], "name": names, "country": ["uk", "uk", "fr"]})
    link(left, left, relation="one-to-one", must_agree="country").save(tmp_path)
    session = start(tmp_path)
    rows = session.entities()["rows"]
    members = (member for row in rows for member in session.entity(row["record"]["key"])["members"])
    key = {"".join(member["record"]["key"][:2]): member["record"]["key"] for member in members}
    assert "country" in session.answer((key["11"], key["23"]), 1)["conflict"]["reason"]
    session.answer((key["11"], key["21"]), 1)
    conflict = session.answer((key["11"], key["22"]), 1)["conflict"]
    assert "one-to-one" in conflict["reason"]
    assert [keys(row) for row in conflict["answers"]] == [(key["11"], key["21"])]
    with pytest.raises(UserError, match="itself"):
        session.answer((key["11"], key["11"]), 1)
    assert session.audit()["population"] == 3


def test_a_copy_can_be_split_off_in_a_link(people, tmp_path):
    left = pd.concat([people[:30], people[:1].assign(id="copy")])
    link(left, people[:30]).save(tmp_path)
    session = start(tmp_path)
    leaver = session.entities("copy")["rows"][0]["record"]["key"]
    others = [m["record"]["key"] for m in session.entity(leaver)["members"] if m["record"]["key"] != leaver]
    session.split(leaver, others)
    finish(session)
    link(left, people[:30]).save(tmp_path)
    session.catch_up()
    assert (session.entity(leaver)["size"], session.entity(others[0])["size"]) == (1, len(others))


def test_a_result_of_one_record_has_nothing_to_ask(tmp_path):
    dedupe(pd.DataFrame({"name": ["alone"]})).save(tmp_path)
    session = start(tmp_path)
    assert (session.question()["pair"], session.audit()["size"], session.entities()["rows"]) == (None, 0, [])
    finish(session)
