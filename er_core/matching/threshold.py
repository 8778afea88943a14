"""Choosing a matcher's threshold on held-out pairs."""

import numpy as np

MIN_MATCHES_TO_TUNE = 50


def best_threshold(labels: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """The threshold with the highest F1, halfway between two neighbouring scores, and that F1.

    With few matches the best cut is mostly noise, so it stays at 0.5.
    """
    matches = int(labels.sum())
    if matches < MIN_MATCHES_TO_TUNE:
        accepted = scores >= 0.5
        return 0.5, 2 * float(labels[accepted].sum()) / max(int(accepted.sum()) + matches, 1)
    order = np.argsort(-scores, kind="stable")
    ranked = np.append(scores[order].astype(np.float64), 0.0)
    f1 = 2 * np.cumsum(labels[order]) / (np.arange(1, len(order) + 1) + matches)
    f1[:-1][ranked[:-2] == ranked[1:-1]] = 0  # a cut cannot fall between equal scores
    best = int(f1.argmax())
    return float(ranked[best] + ranked[best + 1]) / 2, float(f1[best])
