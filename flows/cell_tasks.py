"""The tasks of each kind of cell, in their order."""

from er_core.resolve.stages import StoredProblem
from er_core.stages.store import Output
from er_core.sweep.cell import Cell
from er_core.sweep.results import Measurement
from flows.steps import Steps
from tasks.blocking import build_index, retrieve, train_blocker
from tasks.data import line_up
from tasks.evaluation import evaluate_blocking, evaluate_end_to_end, evaluate_label_free, evaluate_matching
from tasks.matching import match_candidates, match_test_pairs, train_matcher
from tasks.resolving import cluster_records, find_candidates, learn_model, prepare_records, score_candidates


def train(steps: Steps, cell: Cell) -> None:
    steps.output = steps.run_method(train_blocker, cell)


def block(steps: Steps, cell: Cell, model: Output | None = None) -> None:
    model = model or steps.run_method(train_blocker, cell)
    index = steps.run_method(build_index, cell, model)
    candidates = steps.output = steps.run_method(retrieve, cell, model, index)
    metrics = steps.run(evaluate_blocking, cell, candidates)
    timed_steps = {"train": model, "index": index, "retrieve": candidates}
    steps.measurement = Measurement("blocking", cell, metrics, timed_steps)


def match(steps: Steps, cell: Cell) -> None:
    model = steps.output = steps.run_method(train_matcher, cell)
    scores = steps.run_method(match_test_pairs, cell, model)
    metrics = steps.run(evaluate_matching, cell, scores)
    steps.measurement = Measurement("matching", cell, metrics, {"train": model, "match": scores})


def end_to_end(steps: Steps, cell: Cell, model: Output, candidates: Output, blocker: Cell) -> None:
    decisions = steps.run_method(match_candidates, cell, model, blocker, candidates)
    metrics = steps.run(evaluate_end_to_end, cell, blocker, decisions)
    steps.measurement = Measurement("end_to_end", cell, metrics, {"match": decisions}, blocker)


def label_free(steps: Steps, cell: Cell) -> None:
    problem = StoredProblem(str(cell), cell.store, steps.run(line_up, cell))
    problem = problem.prepared(steps.run_method(prepare_records, problem))
    candidates = steps.run_method(find_candidates, problem)
    model = steps.run_method(learn_model, problem, candidates)
    scores = steps.run_method(score_candidates, problem, candidates, model)
    entities = steps.run_method(cluster_records, problem, model, scores)
    metrics = steps.run(evaluate_label_free, cell, problem, entities)
    timed_steps = {
        "index": problem.job,
        "retrieve": candidates,
        "train": model,
        "match": scores,
        "cluster": entities,
    }
    steps.measurement = Measurement("label_free", cell, metrics, timed_steps)
