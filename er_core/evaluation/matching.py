"""How good a matcher's scores and decisions are. A ratio with nothing to count is 0."""

import numpy as np

BOOTSTRAP_SAMPLES = 2000


def precision_recall_f1(correct: int, predicted: int, true: int) -> dict[str, float]:
    return {
        "precision": correct / max(predicted, 1),
        "recall": correct / max(true, 1),
        "f1": 2 * correct / max(predicted + true, 1),
    }


def decision_metrics(labels: np.ndarray, accepted: np.ndarray) -> dict[str, float]:
    return precision_recall_f1(int(labels[accepted].sum()), int(accepted.sum()), int(labels.sum()))


def ranking_metrics(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    """PRAUC as average precision, and the highest recall at a precision of 95% or more."""
    order = np.argsort(-scores, kind="stable")
    cuts = np.flatnonzero(np.diff(scores[order], append=-np.inf))  # no cut falls between equal scores
    correct = np.cumsum(labels[order])[cuts]
    precision, recall = correct / (cuts + 1), correct / max(int(labels.sum()), 1)
    return {
        "prauc": float(np.diff(recall, prepend=0) @ precision),
        "recall_at_p95": float(recall[precision >= 0.95].max(initial=0)),
    }


def f1_interval(labels: np.ndarray, accepted: np.ndarray) -> dict[str, float]:
    """The 95% percentile bootstrap interval of F1.

    F1 depends only on the four confusion counts, so resampling pairs is one multinomial draw.
    """
    shares = np.bincount(2 * labels + accepted, minlength=4) / len(labels)
    _, false, missed, correct = np.random.default_rng(0).multinomial(len(labels), shares, BOOTSTRAP_SAMPLES).T
    low, high = np.quantile(2 * correct / np.maximum(2 * correct + false + missed, 1), [0.025, 0.975])
    return {"f1_low": float(low), "f1_high": float(high)}


def matching_metrics(labels: np.ndarray, scores: np.ndarray, threshold: float) -> dict[str, float]:
    accepted = scores >= threshold
    return (
        decision_metrics(labels, accepted) | f1_interval(labels, accepted) | ranking_metrics(labels, scores)
    )
