"""The second stage of `contrast`: gradient-boosted trees, calibrated on pairs that they did not see."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from er_core.compiled import map_ranges, thread_count
from er_core.matching.screen import FOLDS, training_rows
from er_core.storage import read_json, write_json

_PARAMETERS = {
    "objective": "binary",
    "num_leaves": 12,
    "min_data_in_leaf": 10,
    "feature_fraction": 0.3,
    "extra_trees": True,
    "lambda_l2": 3,
    "max_bin": 63,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,  # the folds run side by side instead, so the model does not depend on the core count
    "verbose": -1,
}
_SAMPLE = 300


@dataclass
class Trees:
    """Log odds are `blend` applied to (the trees' output, the first input, 1)."""

    booster: lightgbm.Booster
    blend: np.ndarray
    first_input_slope: float
    """How far the trees' output moves with the first input, which is the first stage's log odds."""

    @classmethod
    def fit(
        cls,
        inputs: np.ndarray,
        labels: np.ndarray,
        folds: np.ndarray,
        rounds: int,
        learning_rate: float,
        seed: int,
    ) -> tuple[Self, np.ndarray]:
        """The model, and each pair's probability from trees that did not see it."""
        parameters = {**_PARAMETERS, "learning_rate": learning_rate, "seed": seed}

        def train(fold: int, _: int) -> lightgbm.Booster:
            seen = training_rows(folds, fold, labels)
            return lightgbm.train(parameters, lightgbm.Dataset(inputs[seen], labels[seen]), rounds)

        *by_fold, on_all = map_ranges(train, FOLDS + 1, 1)
        held_out = np.zeros(len(labels))
        for fold, booster in enumerate(by_fold):
            held_out[folds == fold] = _raw(booster, inputs[folds == fold])
        stages = np.column_stack([held_out, inputs[:, 0]])
        calibration = LogisticRegression().fit(stages, labels)
        blend = np.append(calibration.coef_[0], calibration.intercept_)
        sample = inputs[:: len(inputs) // _SAMPLE + 1]
        first, effect = sample[:, 0] - sample[:, 0].mean(), _shapley(on_all, sample)[:, 0]
        slope = float(first @ effect / max(first @ first, 1e-9))
        return cls(on_all, blend, slope), expit(stages @ blend[:2] + blend[2])

    def odds(self, inputs: np.ndarray) -> np.ndarray:
        return self.blend[0] * _raw(self.booster, inputs) + self.blend[1] * inputs[:, 0] + self.blend[2]

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        """Log odds from each input (Shapley values), then the baseline."""
        parts = self.blend[0] * _shapley(self.booster, inputs)
        parts[:, 0] += self.blend[1] * inputs[:, 0]
        parts[:, -1] += self.blend[2]
        return parts

    @property
    def first_input_weight(self) -> float:
        return float(self.blend[0] * self.first_input_slope + self.blend[1])

    @property
    def parameter_count(self) -> int:
        """A value for each leaf and a threshold for each split."""
        return sum(2 * tree["num_leaves"] - 1 for tree in self.booster.dump_model()["tree_info"]) + len(
            self.blend
        )

    def save(self, path: Path) -> None:
        model = self.booster.model_to_string()
        write_json(path, {"blend": self.blend.tolist(), "slope": self.first_input_slope, "lightgbm": model})

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_json(path)
        return cls(lightgbm.Booster(model_str=saved["lightgbm"]), np.array(saved["blend"]), saved["slope"])


def _raw(booster: lightgbm.Booster, inputs: np.ndarray) -> np.ndarray:
    return (
        np.asarray(booster.predict(inputs, raw_score=True, num_threads=thread_count()))
        if len(inputs)
        else np.zeros(0)
    )


def _shapley(booster: lightgbm.Booster, inputs: np.ndarray) -> np.ndarray:
    return np.asarray(booster.predict(inputs, pred_contrib=True, num_threads=thread_count()))
