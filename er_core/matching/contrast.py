"""The default matcher: CorDEL's contrast of shared and differing words, weighed by boosted trees.

A linear first stage scores every pair and its rivals. Pairs that it rules out keep its score; the trees
decide the rest from the pair's features and its standing among those rivals.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit

from er_core.compiled import map_ranges
from er_core.errors import UserError
from er_core.matching.base import Matcher
from er_core.matching.competition import Rivals
from er_core.matching.features import FAMILIES, FEATURES, pair_features, pairs_at_once
from er_core.matching.records import ColumnPair, Records, column_label, paired_columns, select_columns
from er_core.matching.screen import Screen, folds_of, word_bags
from er_core.matching.threshold import best_threshold
from er_core.storage import read_arrays, read_json, write_arrays, write_json

_RULED_OUT = -8.0
"""First-stage log odds below this are final."""
_LEARNED_WORDS = "learned_words"
_ALONE, _COMPETING = "without_competition", "with_competition"


@dataclass
class ContrastMatcher(Matcher):
    name = "contrast"

    competition: bool = True
    rounds: int = 400
    learning_rate: float = 0.06
    without: list[str] = field(default_factory=list)
    """Families of features to leave out, for ablations."""

    def __post_init__(self) -> None:
        self.require(
            self.rounds >= 1 and self.learning_rate > 0, "rounds and learning_rate must be positive."
        )
        known = [*FAMILIES, _LEARNED_WORDS]
        self.require(set(self.without) <= set(known), f"without takes any of: {', '.join(known)}.")

    def fit(
        self, left: pd.DataFrame, right: pd.DataFrame, train: pd.DataFrame, valid: pd.DataFrame, seed: int = 0
    ) -> Self:
        """Cross-validation over both splits gives the calibration and the threshold."""
        from er_core.matching.trees import Trees

        pairs = pd.concat([train, valid])
        if pairs["label"].nunique() < 2:
            raise UserError("contrast needs both matches and non-matches among the labelled pairs.")
        self.columns = paired_columns(left, right)
        records, a, b = self._prepare(left, right, pairs, fitted=False)
        self.kinds, self.search_weights = records.kinds, records.search_weights
        order = np.lexsort((pairs["label"].to_numpy(), b, a))
        a, b, labels = a[order], b[order], pairs["label"].to_numpy(np.int64)[order]
        self.screen = Screen.fit(
            records, a, b, self._features(records, a, b), labels, _LEARNED_WORDS not in self.without
        )

        rivals, odds = self._first_stage(records, a, b, self.competition)
        is_open = (odds > _RULED_OUT) | (labels == 1)
        if labels[is_open].all():
            is_open[:] = True
        a, b = a[is_open], b[is_open]
        self.trees, self.thresholds = {}, {}
        for form in [_ALONE, _COMPETING] if self.competition else [_ALONE]:
            inputs = self._inputs(records, a, b, odds[is_open], rivals if form == _COMPETING else None)
            held_out = expit(odds).astype(np.float64)
            self.trees[form], held_out[is_open] = Trees.fit(
                inputs, labels[is_open], folds_of(records, a, b), self.rounds, self.learning_rate, seed
            )
            self.thresholds[form] = best_threshold(labels, held_out)[0]
        return self

    def score(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
        return self._score(left, right, pairs, self._form)

    def extra_scores(
        self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame
    ) -> dict[str, tuple[np.ndarray, float]]:
        return (
            {_ALONE: (self._score(left, right, pairs, _ALONE), self.thresholds[_ALONE])}
            if self.competition
            else {}
        )

    def explain(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
        """The score's log odds, shared among the columns, the whole record, competition and baseline."""
        records, a, b = self._prepare(left, right, pairs)
        rivals, odds = self._first_stage(records, a, b, self.competition)
        bags, trees = word_bags(records, self.screen.word_hash), self.trees[self._form]
        parts = np.insert(
            self.screen.contributions(records, bags, a, b, self._features(records, a, b)), -1, 0, axis=1
        )
        slots, width = len(self.columns) + 1, FEATURES + 1
        for chunk, inputs in self._open_pairs(records, a, b, odds, rivals):
            effects = trees.contributions(inputs)
            # The first stage's share goes back to the columns that it came from.
            shares = trees.first_input_weight * parts[chunk]
            shares[:, :slots] += effects[:, 1 : 1 + slots * width].reshape(-1, slots, width).sum(axis=2)
            shares[:, slots - 1] += effects[:, 0] - trees.first_input_weight * odds[chunk]
            shares[:, slots] += effects[:, 1 + slots * width : -1].sum(axis=1)
            shares[:, -1] += effects[:, -1]
            parts[chunk] = shares
        names = [*map(column_label, self.columns), "(whole record)", "(competition)", "(baseline)"]
        return pd.DataFrame(parts, index=pairs.index, columns=names)

    @property
    def threshold(self) -> float:
        return self.thresholds[self._form]

    @property
    def parameter_count(self) -> int:
        return self.screen.parameter_count + self.trees[self._form].parameter_count

    @property
    def _form(self) -> str:
        return _COMPETING if self.competition else _ALONE

    def _score(self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame, form: str) -> np.ndarray:
        records, a, b = self._prepare(left, right, pairs)
        rivals, odds = self._first_stage(records, a, b, form == _COMPETING)
        final = odds.astype(np.float64)
        for chunk, inputs in self._open_pairs(records, a, b, odds, rivals):
            final[chunk] = self.trees[form].odds(inputs)
        return expit(final) * ~(records.is_empty[a] | records.is_empty[b])

    def _prepare(
        self, left: pd.DataFrame, right: pd.DataFrame, pairs: pd.DataFrame, fitted: bool = True
    ) -> tuple[Records, np.ndarray, np.ndarray]:
        left = select_columns(left, [name for name, _ in self.columns])
        right = select_columns(right, [name for _, name in self.columns])
        a, b = (
            left.index.get_indexer(pd.Index(pairs["left_id"])),
            right.index.get_indexer(pd.Index(pairs["right_id"])),
        )
        if (unknown := (a < 0) | (b < 0)).any():
            pair = pairs.iloc[unknown.argmax()]
            raise UserError(f"The pair {pair['left_id']!r}, {pair['right_id']!r} names an unknown record.")
        records = (
            Records.of(left, right, self.kinds, self.search_weights) if fitted else Records.of(left, right)
        )
        return records, a, b + records.split

    def _features(self, records: Records, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        features = pair_features(records.profile, a, b)
        for family in self.without:
            features[FAMILIES.get(family, np.s_[:0])] = 0
        return features

    def _first_stage(
        self, records: Records, a: np.ndarray, b: np.ndarray, with_rivals: bool
    ) -> tuple[Rivals | None, np.ndarray]:
        bags = word_bags(records, self.screen.word_hash)

        def scorer(left: np.ndarray, right: np.ndarray) -> np.ndarray:
            def score_chunk(first: int, stop: int) -> np.ndarray:
                x, y = left[first:stop], right[first:stop]
                return self.screen.contributions(records, bags, x, y, self._features(records, x, y)).sum(
                    axis=1
                )

            return np.concatenate(map_ranges(score_chunk, len(left), pairs_at_once(records.profile)))

        return Rivals.around(records, a, b, scorer) if with_rivals else (None, scorer(a, b))

    def _inputs(
        self, records: Records, a: np.ndarray, b: np.ndarray, odds: np.ndarray, rivals: Rivals | None
    ) -> np.ndarray:
        by_slot = np.dstack([self._features(records, a, b), records.slot_cosines(a, b)])
        own = [odds, by_slot.reshape(len(a), -1)]
        return np.column_stack([*own, rivals.features(a, b, odds).astype(np.float32)] if rivals else own)

    def _open_pairs(
        self, records: Records, a: np.ndarray, b: np.ndarray, odds: np.ndarray, rivals: Rivals | None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The positions and tree inputs of the pairs that the first stage leaves open, a chunk at a time."""
        still_open, step = np.flatnonzero(odds > _RULED_OUT), 4 * pairs_at_once(records.profile)
        for first in range(0, len(still_open), step):
            chunk = still_open[first : first + step]
            yield chunk, self._inputs(records, a[chunk], b[chunk], odds[chunk], rivals)

    def _save_state(self, folder: Path) -> None:
        state = {"columns": self.columns, "kinds": self.kinds, "thresholds": self.thresholds}
        write_json(folder / "contrast.json", {**state, "search_weights": self.search_weights.tolist()})
        write_arrays(folder / "screen", asdict(self.screen))
        for form, trees in self.trees.items():
            trees.save(folder / f"{form}.json")

    def _load_state(self, folder: Path) -> None:
        from er_core.matching.trees import Trees

        saved = read_json(folder / "contrast.json")
        columns: list[ColumnPair] = [(a, b) for a, b in saved["columns"]]
        self.columns, self.kinds, self.thresholds = columns, saved["kinds"], saved["thresholds"]
        self.search_weights = np.array(saved["search_weights"])
        self.screen = Screen(**read_arrays(folder / "screen"))
        self.trees = {form: Trees.load(folder / f"{form}.json") for form in self.thresholds}
