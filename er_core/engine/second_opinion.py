"""What duplicates look like in general: a small network, trained once, that is heard beside the mixture.

The mixture learns from one table, and weighs a column by one level and one word. That is too little in a
handful of records, or where a title says everything. `benchmarks/train_second_opinion.py` makes the weights.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from er_core.engine.column_roles import ColumnRoles
from er_core.engine.comparison import OTHER_DATE, OTHER_NAME, Comparison
from er_core.engine.impression import ColumnLayers
from er_core.engine.relatives import RARE_CODE
from er_core.matching.profile import CODE, QUANTITY
from er_core.matching.records import Records
from er_core.storage import read_arrays, read_json, write_arrays

WEIGHTS_FILE = Path(__file__).with_suffix(".json")
_MIXTURE_LIMIT = 8
_SAMPLE_ROWS = 5000
_LARGEST_TRAINED_ON = 20_000
_EVIDENCE_LIMIT = 15
_SAY_BY_EVIDENCE = (-3, 9), (0.95, 0.45)
_LITTLE_ELSE, _FULL_OF_VARIANTS, _VARIANTS_LEEWAY = 0.15, 0.5, 2.0


class Verdict(NamedTuple):
    """The mixture's log odds that some pairs are duplicates."""

    odds: np.ndarray
    against_strangers: np.ndarray
    by_profile: np.ndarray
    """Against relatives, by their conflict alone."""

    def blended(self, other_odds: np.ndarray, their_say: float) -> np.ndarray:
        return their_say * other_odds + (1 - their_say) * self.odds.clip(-_MIXTURE_LIMIT, _MIXTURE_LIMIT)


@cache
def trained_weights() -> dict[str, np.ndarray]:
    return {name: np.array(values, np.float32) for name, values in read_json(WEIGHTS_FILE).items()}


def describe_columns(records: Records, roles: ColumnRoles) -> tuple[np.ndarray, np.ndarray]:
    """What the network is told of each column, and the attention that the column gets."""
    profile, rows = records.profile, min(records.rows, _SAMPLE_ROWS)
    words = profile.words.between(0, rows)
    sizes = np.diff(words.cell_start).reshape(rows, -1)
    filled, tokens = (sizes > 0).sum(axis=0), sizes.sum(axis=0)

    def share_of_words(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(words.token_cells() % words.columns, chosen, words.columns) / tokens.clip(1)

    surprise = (records.value_surprise[:rows] * (sizes > 0)).sum(axis=0) / filled.clip(1)
    variety = surprise / np.log(records.rows + 50)
    facts = [
        records.search_weights**2,
        *roles,
        profile.is_date,
        [kind == QUANTITY for kind in records.kinds],
        filled / rows,
        np.log1p(np.minimum(tokens / filled.clip(1), 60)),
        variety,
        share_of_words(profile.rarity[words.word] > 0.999),
        share_of_words(profile.kind[words.word] == CODE),
    ]
    return np.column_stack(facts), (records.search_weights**2 * roles.share + 0.02) * (variety + 0.05)


def describe_table(records: Records, matches_per_record: float, mix: np.ndarray) -> np.ndarray:
    size = np.log(min(records.rows, _LARGEST_TRAINED_ON))
    return np.array([1, size / 3 - 2, np.log(matches_per_record + 0.01) / 3, mix[:2].sum(), mix[-1]])


def describe_verdict(pairs: Comparison, verdict: Verdict) -> np.ndarray:
    """Shape (facts, pairs)."""
    facts = [
        *(3 * value / (5 + np.abs(value)) for value in verdict),
        4 * pairs.conflict,
        pairs.rival_codes,
        pairs.shared_code,
        pairs.outright & OTHER_NAME > 0,
        pairs.outright & OTHER_DATE > 0,
    ]
    return np.array(facts, np.float32)


def ceiling(pairs: Comparison, verdict: Verdict, mix: np.ndarray) -> np.ndarray:
    """In a table full of variants that differ in a code and little else, no likeness makes up for it."""
    is_variant = (
        (pairs.rival_codes > RARE_CODE) & (pairs.conflict < _LITTLE_ELSE) & (mix[-1] > _FULL_OF_VARIANTS)
    )
    return np.where(is_variant, verdict.by_profile + _VARIANTS_LEEWAY, np.inf)


def fair_say(verdict: Verdict, duplicates: np.ndarray) -> float:
    """The mixture has more say the more evidence it finds on the pairs that the network accepts."""
    evidence = verdict.against_strangers.clip(-_EVIDENCE_LIMIT, _EVIDENCE_LIMIT)
    return float(np.interp((duplicates * evidence).sum() / (duplicates.sum() + 0.1), *_SAY_BY_EVIDENCE))


@dataclass
class SecondOpinion:
    """The network as it stands for one table. A saved model holds all of it, so it outlives new weights."""

    layers: ColumnLayers
    verdicts: np.ndarray
    bias: np.ndarray
    output: np.ndarray
    say: np.ndarray
    """Its share of the log odds. The mixture has the rest."""

    @classmethod
    def of(cls, columns: np.ndarray, attention: np.ndarray, table: np.ndarray) -> Self:
        """With all the say."""
        weights = trained_weights()
        cell_bias = (columns @ weights["column"])[:, None] + weights["level"]
        layers = ColumnLayers(
            weights["cell"], cell_bias.astype(np.float32), attention.astype(np.float32), weights["pooled"]
        )
        bias = (table @ weights["table"]).astype(np.float32)
        return cls(layers, weights["verdicts"], bias, weights["output"], np.array(1.0))

    def heard_with(self, pairs: Comparison, verdict: Verdict, mix: np.ndarray) -> np.ndarray:
        hidden = np.einsum("fp,fh->ph", describe_verdict(pairs, verdict), self.verdicts)
        hidden += pairs.impression
        hidden += self.bias
        own = np.einsum("ph,h->p", np.maximum(hidden, 0, out=hidden), self.output)
        return np.minimum(verdict.blended(own, float(self.say)), ceiling(pairs, verdict, mix))

    def save(self, folder: Path) -> None:
        rest = {name: array for name, array in vars(self).items() if name != "layers"}
        write_arrays(folder, self.layers._asdict() | rest)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = read_arrays(folder)
        return cls(ColumnLayers(*(arrays.pop(name) for name in ColumnLayers._fields)), **arrays)
