import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

import er_core.engine as engine
from er_core import UserError, dedupe
from er_core.data.tables import read_table
from er_core.resolve import steps
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.records import Records
from er_core.resolve.reopen import Replaced, reopen, save_back

KILLED_WRITER = """
import os, sys
from er_core.data.tables import read_table
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.records import Records
records = Records([read_table(sys.argv[1])], [1])
for other in range(10, 30):
    AnswerLog(sys.argv[2]).record(records, [(int(sys.argv[3]), other)], 0, "page")
os.kill(os.getpid(), 9)
"""


def records_of(table):
    return Records([read_table(table)], [1])


def answers(log, records):
    return log.answers(records)[["left", "right", "label"]].to_numpy().tolist()


def test_the_latest_answer_counts_wherever_its_records_have_moved(people, tmp_path):
    log, records = AnswerLog(tmp_path), records_of(people)
    assert answers(log, records) == []
    assert not log.path.exists()
    log.record(records, [(2, 1)], 1, "page")
    log.record(records, [(1, 2), (1, 3)], 0, "page")
    assert answers(log, records) == [[1, 2, 0], [1, 3, 0]]
    assert answers(log, records_of(people[:9][::-1])) == [[6, 7, 0], [5, 7, 0]]


def test_two_killed_writers_lose_nothing(generated, people, tmp_path):
    command = [sys.executable, "-c", KILLED_WRITER, generated / "records.csv", tmp_path]
    writers = [subprocess.Popen([*command, first]) for first in "01"]
    assert [writer.wait() for writer in writers] == [-9, -9]
    assert len(answers(AnswerLog(tmp_path), records_of(people))) == 40


def test_a_damaged_or_newer_log_is_refused(tmp_path):
    log = AnswerLog(tmp_path)
    with closing(sqlite3.connect(log.path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="format version 99"):
        log.rows()
    log.path.write_text("damaged " * 100)
    with pytest.raises(UserError, match="cannot be read"):
        log.rows()


def test_a_reopened_result_is_saved_back_with_its_ids_and_rules(people, tmp_path):
    column = people.columns[1]
    first = dedupe(people, merge={column: "longest"})
    first.save(tmp_path)
    a, b = first.clusters.drop_duplicates("entity_id", keep=False).index[:2]
    AnswerLog(tmp_path).record(first.problem.records, [(a, b)], 1, "page")

    opened = reopen(tmp_path)
    assert (opened.entity_ids == first.entity_ids).all()
    assert opened.problem.model is None
    scores = engine.score(opened.job, engine.retrieve(opened.job), opened.model)
    outcome = steps.decide(opened.problem, opened.job, opened.model, scores)
    saved = save_back(replace(opened, outcome=outcome), tmp_path)

    expected = first.entity_ids.copy()
    expected[[a, b]] = expected[[a, b]].min()
    assert (saved.entity_ids == expected).all()
    assert saved.merged.set_index("entity_id")[column][expected[a]] == max(people[column][[a, b]], key=len)
    assert reopen(tmp_path).problem.merge == {column: "longest"}
    with pytest.raises(Replaced):
        save_back(opened, tmp_path)
    save_back(saved, tmp_path)
