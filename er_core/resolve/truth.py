"""Scoring a result against the truth."""

from pathlib import Path

import numpy as np
import pandas as pd

from er_core.data.pairs import SOURCES, read_truth
from er_core.data.sources import Source
from er_core.errors import UserError
from er_core.evaluation.entities import bcubed, entities_of, pairwise, pairwise_against_links
from er_core.resolve.answers import SIDES, locate_pairs, name_of
from er_core.resolve.folder import CLUSTERS, stored_folder
from er_core.resolve.problem import Problem
from er_core.resolve.records import AMBIGUOUS, Records


def evaluate_folder(out: Path, truth: Source) -> dict[str, float]:
    """Score the folder's `clusters.csv` as it now stands."""
    problem = Problem.load(stored_folder(out))
    entity = _entities(problem.records, read_truth(out / CLUSTERS), CLUSTERS)
    if len(lost := np.flatnonzero(entity < 0)):
        raise UserError(f"{out / CLUSTERS} has no row for the record {problem.records.describe(lost[0])}.")
    return evaluate(problem, entity, read_truth(truth), name_of(truth))


def evaluate(problem: Problem, entity: np.ndarray, truth: pd.DataFrame, name: str) -> dict[str, float]:
    """Pairwise and B-cubed metrics. Truth given as entities may cover only some records; those are scored."""
    records = problem.records
    if truth.empty and "entity" in truth:
        raise UserError(f"{name} has no records.")
    links = None if "entity" in truth else _pairs(problem, truth, name)
    true = _entities(records, truth, name) if links is None else entities_of(len(records), *links)
    known = np.flatnonzero(true >= 0)
    on_left = records.table_at(known) == 0 if problem.link else None
    if links is not None and on_left is not None:
        pairs = pairwise_against_links(entity, on_left, *links)
    else:
        pairs = pairwise(entity[known], true[known], on_left)
    cubed = {f"bcubed_{metric}": value for metric, value in bcubed(entity[known], true[known]).items()}
    return pairs | cubed | {"records": len(known), "records_without_truth": len(records) - len(known)}


def _entities(records: Records, truth: pd.DataFrame, name: str) -> np.ndarray:
    """An entity number by position, and -1 for a record that is not named."""
    if "entity" not in truth:
        raise UserError(f"{name} must have the columns id and entity_id.")
    positions = records.locate(
        truth["id"], truth.get("source", ""), lambda _: name, "Add a column named source."
    )
    entity = np.full(len(records), -1)
    entity[positions] = pd.factorize(truth["entity"])[0]
    return entity


def _pairs(problem: Problem, truth: pd.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    records, ids = problem.records, [truth[f"{side}_id"] for side in SIDES]
    # Two tables that share ids can only be told apart as a link's are: left, then right.
    by_side = problem.link or (len(records.tables) == 2 and AMBIGUOUS in records.find(pd.concat(ids)))
    pairs = truth.assign(**{column: "" for column in SOURCES if column not in truth})
    left, right = locate_pairs(pairs, records, by_side, lambda _: name).T
    if not problem.link and len(left) == len(np.unique(left)) == len(records):
        partner = right[np.argsort(left)]
        if not ((partner[partner] == partner) | (partner[partner] == np.arange(len(left)))).all():
            raise UserError(
                f"{name} has one row for each record, so its second column may number entities, and not name "
                "partners. If so, call the columns id and entity."
            )
    across = records.table_at(left) != records.table_at(right)
    distinct = np.unique(np.sort([left, right], axis=0)[:, across | (not problem.link)], axis=1)
    return distinct[0], distinct[1]
