"""Magellan's matcher as the papers run it: automatic features, and the best of five classifiers."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from er_core.errors import UserError
from er_core.matching.aligned import AlignedMatcher, LabelledPairs, RecordPairs
from er_core.matching.magellan_classifiers import CLASSIFIERS
from er_core.matching.magellan_features import column_types, pair_features
from er_core.matching.threshold import best_threshold
from er_core.storage import read_arrays, read_json, write_arrays, write_json


@dataclass
class MagellanMatcher(AlignedMatcher):
    name: ClassVar[str] = "magellan"

    classifier: str = "best"
    """One of `CLASSIFIERS`, or "best" for the one with the highest F1 on the validation pairs."""

    def __post_init__(self) -> None:
        known = ["best", *CLASSIFIERS]
        self.require(self.classifier in known, f"classifier must be one of: {', '.join(known)}.")

    @property
    def chosen(self) -> str:
        """The classifier that `fit` kept."""
        return self._chosen

    @property
    def parameter_count(self) -> int:
        return sum(array.size for array in self._arrays.values() if array.dtype.kind == "f")

    def _learn(self, train: LabelledPairs, valid: LabelledPairs, seed: int) -> None:
        self._types = column_types(train)
        features = pair_features(train, self._types)
        features[:, np.isnan(features).all(axis=0)] = 0
        scaler = StandardScaler().fit(features)
        self._means, self._scales = scaler.mean_, scaler.scale_
        features, held_out = self._scaled(features), self._scaled(pair_features(valid, self._types))

        names = list(CLASSIFIERS) if self.classifier == "best" else [self.classifier]
        if not valid.labels.any():  # nothing to choose by
            names = names[:1]
        with threadpool_limits(1):  # so that rounding does not follow the core count
            fitted = {name: CLASSIFIERS[name].fit(features, train.labels, seed) for name in names}

        def f1(name: str) -> float:
            return best_threshold(valid.labels, CLASSIFIERS[name].probabilities(held_out, **fitted[name]))[1]

        self._chosen = max(names, key=f1) if len(names) > 1 else names[0]
        self._arrays = fitted[self._chosen]

    def _probabilities(self, pairs: RecordPairs) -> np.ndarray:
        features = self._scaled(pair_features(pairs, self._types))
        return CLASSIFIERS[self._chosen].probabilities(features, **self._arrays)

    def _scaled(self, features: np.ndarray) -> np.ndarray:
        """Standardised, with the training mean for what is missing."""
        return np.where(np.isfinite(features), (features - self._means) / self._scales, 0)

    def _save_state(self, folder: Path) -> None:
        super()._save_state(folder)
        described = {"types": self._types, "chosen": self._chosen, "arrays": list(self._arrays)}
        scaling = {"means": self._means.tolist(), "scales": self._scales.tolist()}
        write_json(folder / "magellan.json", described | scaling)
        write_arrays(folder / "classifier", self._arrays)

    def _load_state(self, folder: Path) -> None:
        super()._load_state(folder)
        saved, arrays = read_json(folder / "magellan.json"), read_arrays(folder / "classifier")
        if not set(saved["arrays"]) <= set(arrays):
            raise UserError(f"{folder / 'classifier'} is missing or damaged.")
        self._types, self._chosen = saved["types"], saved["chosen"]
        self._means, self._scales = np.array(saved["means"]), np.array(saved["scales"])
        self._arrays = {name: arrays[name] for name in saved["arrays"]}
