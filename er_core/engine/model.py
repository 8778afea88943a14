"""What is learned from the tables, and how it scores pairs."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np

from er_core.engine.job import Columns, Job
from er_core.engine.mixture import Mixture
from er_core.engine.partners import PartnerPrior
from er_core.engine.regression import Regression, pair_inputs, tempered
from er_core.engine.relation import Relation
from er_core.matching.features import empty_features
from er_core.storage import read_arrays, read_json, write_arrays, write_json

HOPELESS_ODDS = -100.0


@dataclass
class Model:
    columns: Columns
    kinds: list[str]
    search_weights: np.ndarray
    mixture: Mixture
    regression: Regression | None = None
    relation: Relation = "many-to-many"
    relation_stated: bool = False
    mean_partners: tuple[float, float] | None = None
    """None where pairs do not compete."""
    partnered_share: float = 0.0
    """Matches as a share of the smaller table, as a starting point for other tables."""

    def contributions(self, job: Job, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Log odds from each column, the whole record and the baseline, before competition."""
        return np.concatenate(job.map_pairs(left, right, partial(self._contributions, job)))

    def odds(self, job: Job, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return np.concatenate(job.map_pairs(left, right, partial(self.chunk_odds, job)))

    def partner_prior(self, job: Job) -> PartnerPrior | None:
        if self.mean_partners is None or not job.link:
            return None
        return PartnerPrior(job.sizes, self.mean_partners, self.partnered_share * min(job.sizes))

    def chunk_odds(self, job: Job, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """On this thread, and all at once."""
        if self.regression:
            return self._contributions(job, left, right).sum(axis=1)
        odds = self.mixture.odds(job, self.mixture.compare(job, left, right))
        return np.where(job.records.is_empty[left] | job.records.is_empty[right], HOPELESS_ODDS, odds)

    def _contributions(self, job: Job, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        records, mixture = job.records, self.mixture
        features = empty_features(records.profile, len(left))
        pairs = mixture.compare(job, left, right, features)
        parts = np.empty((len(left), len(self.columns) + 2))
        parts[:, :-2], parts[:, -1] = mixture.column_odds(pairs), mixture.prior(job)
        odds = mixture.odds(job, pairs)
        parts[:, -2] = (
            (tempered(odds) if self.regression else odds) - parts[:, :-2].sum(axis=1) - parts[:, -1]
        )
        if self.regression:
            inputs = pair_inputs(job, left, right, features) - self.regression.centre
            parts *= self.regression.mixture_weight
            parts[:, :-1] += np.einsum("psi,si->ps", inputs, self.regression.coefficients.astype(np.float32))
            parts[:, -1] += self.regression.intercept
        parts[records.is_empty[left] | records.is_empty[right], -2] = HOPELESS_ODDS
        return parts

    def save(self, folder: Path) -> None:
        plain = {name: getattr(self, name) for name in _PLAIN_FIELDS}
        write_json(
            folder / "model.json",
            plain | {"search_weights": self.search_weights.tolist(), "has_regression": bool(self.regression)},
        )
        self.mixture.save(folder / "mixture")
        if self.regression:
            write_arrays(folder / "regression", asdict(self.regression))

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "model.json")
        saved["columns"] = [tuple(names) for names in saved["columns"]]
        saved["search_weights"] = np.array(saved["search_weights"])
        regression = Regression(**read_arrays(folder / "regression")) if saved.pop("has_regression") else None
        return cls(**saved, mixture=Mixture.load(folder / "mixture"), regression=regression)


_PLAIN_FIELDS = ("columns", "kinds", "relation", "relation_stated", "mean_partners", "partnered_share")
