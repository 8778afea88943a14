"""Magellan's five classifiers: fitted by scikit-learn, then kept and applied as plain arrays."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

MAX_SVM_PAIRS_A_LABEL = 10_000
"""A kernel machine's training time grows with the square of the pairs."""
_KERNEL_ROWS = 512

Arrays = dict[str, np.ndarray]


class Classifier(NamedTuple):
    fit: Callable[[np.ndarray, np.ndarray, int], Arrays]
    """From features, labels and a seed."""
    probabilities: Callable[..., np.ndarray]
    """From features, with the fitted arrays as keywords."""


def _fit_tree(features: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
    return _tree_arrays([DecisionTreeClassifier(random_state=seed).fit(features, labels).tree_])


def _fit_forest(features: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
    forest = RandomForestClassifier(random_state=seed).fit(features, labels)
    return _tree_arrays([estimator.tree_ for estimator in forest.estimators_])


def _tree_arrays(trees: Sequence[Any]) -> Arrays:
    """All nodes, end to end. A leaf has a negative feature; its value is its share of matches."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])[:-1]
    children = [np.column_stack([tree.children_left, tree.children_right]) for tree in trees]
    return {
        "roots": roots,
        "children": np.vstack([pair + root for pair, root in zip(children, roots, strict=True)]),
        "feature": np.concatenate([tree.feature for tree in trees]),
        "value": np.concatenate(
            [np.where(tree.feature < 0, tree.value[:, 0, 1], tree.threshold) for tree in trees]
        ),
    }


def _tree_probabilities(
    features: np.ndarray, roots: np.ndarray, children: np.ndarray, feature: np.ndarray, value: np.ndarray
) -> np.ndarray:
    features = features.astype(np.float32)  # as scikit-learn's trees read them
    nodes = np.tile(roots, len(features))
    walking = np.arange(len(nodes))
    while len(walking := walking[feature[nodes[walking]] >= 0]):
        at = nodes[walking]
        nodes[walking] = children[at, (features[walking // len(roots), feature[at]] > value[at]).astype(int)]
    return value[nodes].reshape(-1, len(roots)).mean(axis=1)


def _fit_bayes(features: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
    model = GaussianNB().fit(features, labels)
    # Its smoothing is a share of the highest variance, which is 0 if every feature is constant.
    return {"means": model.theta_, "variances": model.var_.clip(1e-12), "priors": model.class_prior_}


def _bayes_probabilities(
    features: np.ndarray, means: np.ndarray, variances: np.ndarray, priors: np.ndarray
) -> np.ndarray:
    surprise = ((features[:, None] - means) ** 2 / variances + np.log(variances)).sum(axis=2) / 2
    return expit(np.diff(np.log(priors) - surprise)[:, 0])


def _fit_logistic(features: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
    model = LogisticRegression(max_iter=1000).fit(features, labels)
    return {"weights": model.coef_[0], "bias": model.intercept_}


def _logistic_probabilities(features: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    return expit(features @ weights + bias)


def _fit_svm(features: np.ndarray, labels: np.ndarray, seed: int) -> Arrays:
    """An RBF machine, and a logistic regression from its margin to a probability, folded together."""
    rows = np.concatenate([np.flatnonzero(labels == label)[:MAX_SVM_PAIRS_A_LABEL] for label in (0, 1)])
    machine = SVC(gamma="auto").fit(features[rows], labels[rows])
    scale = _fit_logistic(machine.decision_function(features)[:, None], labels, seed)
    return {
        "support": machine.support_vectors_,
        "weights": scale["weights"] * machine.dual_coef_[0],
        "bias": scale["weights"] * machine.intercept_ + scale["bias"],
    }


def _svm_probabilities(
    features: np.ndarray, support: np.ndarray, weights: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    parts = np.split(features, range(_KERNEL_ROWS, len(features), _KERNEL_ROWS))
    return np.concatenate(
        [_logistic_probabilities(rbf_kernel(part, support), weights, bias) for part in parts]
    )


CLASSIFIERS = {
    "random-forest": Classifier(_fit_forest, _tree_probabilities),
    "logistic-regression": Classifier(_fit_logistic, _logistic_probabilities),
    "svm": Classifier(_fit_svm, _svm_probabilities),
    "decision-tree": Classifier(_fit_tree, _tree_probabilities),
    "naive-bayes": Classifier(_fit_bayes, _bayes_probabilities),
}
"""A tie on validation goes to the earlier one."""
