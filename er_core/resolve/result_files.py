"""The files of a result folder."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from er_core.data.writing import write_csv
from er_core.resolve import folder
from er_core.resolve.answers import SIDES
from er_core.resolve.earlier import all_changes, save_ids
from er_core.resolve.merged import merge_records, tables_with_ids
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem
from er_core.resolve.records import Records
from er_core.resolve.report import render_report
from er_core.resolve.review import questions, review_sheet, shown_scores
from er_core.resolve.sheets import write_sheet

if TYPE_CHECKING:
    from er_core.resolve.result import Result


def match_table(records: Records, outcome: Outcome) -> pd.DataFrame:
    pairs = outcome.pairs[outcome.pairs["matched"]]
    ids = {f"{side}_id": records.ids_at(pairs[side].to_numpy()) for side in SIDES}
    sources = {f"{side}_source": records.sources_at(pairs[side].to_numpy()) for side in SIDES}
    return pd.DataFrame({**ids, "score": shown_scores(pairs), **sources})


def cluster_table(records: Records, entity_ids: np.ndarray) -> pd.DataFrame:
    every = np.arange(len(records))
    return pd.DataFrame(
        {"source": records.sources_at(every), "id": records.ids_at(every), "entity_id": entity_ids}
    )


def write_files(result: "Result", new: Path) -> None:
    """From fresh frames, since the caller may have edited those that it was given."""
    problem, outcome, stable = result.problem, result.outcome, result.stable_ids
    history = all_changes(stable, result.earlier)
    pa.default_memory_pool().release_unused()  # other threads cannot reuse what this one has freed
    # Arrow lets go of the GIL, so the large tables are written while this thread prepares the report.
    with ThreadPoolExecutor(2) as pool:
        writing = [
            pool.submit(_write_merged, problem, stable.ids, new),
            pool.submit(_write_records, problem, outcome, stable.ids, new),
        ]
        _write_sheets_and_report(result, new)
        write_csv(stable.changes, new / folder.CHANGES)
        write_csv(history, new / folder.ALL_CHANGES)
        result.model.save(new / folder.MODEL)
        outcome.save(new / folder.STORED)
        save_ids(new / folder.STORED, stable, history)
        for part in writing:
            part.result()


def _write_merged(problem: Problem, ids: np.ndarray, new: Path) -> None:
    merged = merge_records(problem, ids)
    write_csv(merged.values, new / folder.MERGED)
    write_csv(merged.sources, new / folder.MERGED_SOURCES)


def _write_records(problem: Problem, outcome: Outcome, ids: np.ndarray, new: Path) -> None:
    records = problem.records
    write_csv(match_table(records, outcome), new / folder.MATCHES)
    for number, table in enumerate(tables_with_ids(records, ids, typed=False), 1):
        write_csv(table, new / folder.TABLES / f"{number}.csv")
    order = records.in_id_order[np.argsort(ids[records.in_id_order], kind="stable")]
    write_csv(cluster_table(records, ids).take(order), new / folder.CLUSTERS)
    problem.save(new / folder.STORED)


def _write_sheets_and_report(result: "Result", new: Path) -> None:
    problem, outcome = result.problem, result.outcome
    asked = questions(problem, result.job, outcome)
    write_sheet(review_sheet(problem, asked), new / folder.REVIEW)
    if len(problem.answers):
        write_sheet(_answer_sheet(problem), new / folder.ANSWERS)
    page = render_report(problem, result.job, result.model, outcome, result.summary, asked)
    (new / folder.REPORT).write_text(page, encoding="utf-8")


def _answer_sheet(problem: Problem) -> pd.DataFrame:
    by_id = problem.records.in_id_order
    ranks = np.sort(np.argsort(by_id)[problem.answers[list(SIDES)].to_numpy()], axis=1)
    order = np.lexsort(ranks.T[::-1])
    pairs = pd.DataFrame(by_id[ranks[order]], columns=list(SIDES)).assign(score=0.0)
    sheet = review_sheet(problem, pairs).drop(columns="score")
    return sheet.assign(label=problem.answers["label"].to_numpy()[order])
