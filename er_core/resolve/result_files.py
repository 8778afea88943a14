"""The tables of a result folder."""

from pathlib import Path

import numpy as np
import pandas as pd

from er_core.data.writing import write_csv
from er_core.resolve import folder
from er_core.resolve.answers import SIDES
from er_core.resolve.merged import merge_records, tables_with_ids
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem
from er_core.resolve.records import Records
from er_core.resolve.review import review_sheet, shown_scores
from er_core.resolve.sheets import write_sheet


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


def write_merged(problem: Problem, ids: np.ndarray, new: Path) -> None:
    merged = merge_records(problem, ids)
    write_csv(merged.values, new / folder.MERGED)
    write_csv(merged.sources, new / folder.MERGED_SOURCES)


def write_records(problem: Problem, outcome: Outcome, ids: np.ndarray, new: Path) -> None:
    records = problem.records
    write_csv(match_table(records, outcome), new / folder.MATCHES)
    for number, table in enumerate(tables_with_ids(records, ids, typed=False), 1):
        write_csv(table, new / folder.TABLES / f"{number}.csv")
    order = records.in_id_order[np.argsort(ids[records.in_id_order], kind="stable")]
    write_csv(cluster_table(records, ids).take(order), new / folder.CLUSTERS)
    problem.save(new / folder.STORED)


def write_sheets(problem: Problem, asked: pd.DataFrame, new: Path) -> None:
    write_sheet(review_sheet(problem, asked), new / folder.REVIEW)
    if len(problem.answers):
        write_sheet(_answer_sheet(problem), new / folder.ANSWERS)


def _answer_sheet(problem: Problem) -> pd.DataFrame:
    by_id = problem.records.in_id_order
    ranks = np.sort(np.argsort(by_id)[problem.answers[list(SIDES)].to_numpy()], axis=1)
    order = np.lexsort(ranks.T[::-1])
    pairs = pd.DataFrame(by_id[ranks[order]], columns=list(SIDES)).assign(score=0.0)
    sheet = review_sheet(problem, pairs).drop(columns="score")
    return sheet.assign(label=problem.answers["label"].to_numpy()[order])
