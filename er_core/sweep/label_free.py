"""The stages that give a data set to `link` or `dedupe`, and score the entities against its full truth."""

from pathlib import Path

from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem, read_problem
from er_core.resolve.request import Request
from er_core.resolve.stages import StoredProblem
from er_core.resolve.truth import evaluate
from er_core.stages.store import Facts, Output, StageStore
from er_core.storage import write_json
from er_core.sweep.cell import Cell, MethodSpec, cells
from er_core.sweep.config import Search
from er_core.sweep.snapshot import TABLES, Snapshot


def label_free_cells(store: StageStore, data: Snapshot, seeds: int) -> list[Cell]:
    """One cell, or none where the full truth is unknown."""
    name = "link" if data.has("right") else "dedupe"
    method = MethodSpec(
        name, name, "er_core.engine", {}, {}, seeded=False, uses_labels=False, search=Search()
    )
    return cells(store, data, [method], seeds) if data.has(_truth_part(data)) else []


def line_up(cell: Cell) -> Output:
    """The tables as the commands would see them with no options. The splits and the truth stay behind."""

    def make(folder: Path) -> Facts:
        tables = [cell.data.read(part) for part in TABLES if cell.data.has(part)]
        read_problem(Request(tables, link=len(tables) == 2)).save(folder)
        return {}

    return cell.store.compute("line-up", make, {"data": cell.data.digest(*TABLES)})


def evaluate_label_free(cell: Cell, stored: StoredProblem, entities: Output) -> Output:
    part = _truth_part(cell.data)

    def make(folder: Path) -> Facts:
        truth = cell.data.read(part).reset_index(drop=part == "matches")
        problem, outcome = Problem.load(stored.output.folder), Outcome.load(entities.folder)
        metrics = evaluate(problem, outcome.entity, truth, f"{cell.data.name}/{part}")
        counts = {"candidates": outcome.scored, "entities": len(outcome.sizes)}
        write_json(folder / "metrics.json", metrics | counts)
        return {}

    inputs = {"entities": entities.digest(), "data": cell.data.digest(*TABLES, part)}
    return cell.store.compute("evaluate-label-free", make, inputs)


def _truth_part(data: Snapshot) -> str:
    return "matches" if data.has("right") else "entities"
