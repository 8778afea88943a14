"""Methods that are quick, easy to check by hand, and can be told to fail."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from er_core.blocking.base import Blocker
from er_core.errors import UserError
from er_core.matching.base import Matcher
from er_core.method import TRAINING_LOG
from er_core.storage import read_json, write_json

FITS = []
"""The method and the arguments of every call of `fit`."""


def words(table):
    return {id_: set(" ".join(cells).lower().split()) for id_, *cells in table.itertuples()}


def jaccard(ours, theirs):
    return len(ours & theirs) / max(len(ours | theirs), 1)


class Stateless:
    def _save_state(self, folder):
        pass

    def _load_state(self, folder):
        pass


@dataclass
class TableIndex:
    corpus: pd.DataFrame

    def save(self, folder):
        self.corpus.to_parquet(folder / "corpus.parquet")


@dataclass
class OverlapBlocker(Stateless, Blocker):
    name = "overlap"
    seeded = False

    supervised: bool = False
    failures: int = 0
    refuses: str = ""

    @property
    def uses_labels(self):
        return self.supervised

    def fit(self, queries, corpus=None, matches=None, seed=0):
        FITS.append((self, {"queries": queries, "corpus": corpus, "matches": matches}))
        if self.refuses:
            raise UserError(self.refuses)
        if sum(method == self for method, _ in FITS) <= self.failures:
            raise ConnectionError("the line dropped")
        return self

    def build_index(self, corpus):
        return TableIndex(corpus)

    def load_index(self, folder):
        return TableIndex(pd.read_parquet(folder / "corpus.parquet"))

    def retrieve(self, index, queries, k, exclude_self=False):
        corpus, rows = words(index.corpus), []
        for query, ours in words(queries).items():
            scores = {
                id_: jaccard(ours, corpus[id_]) for id_ in corpus if not (exclude_self and id_ == query)
            }
            best = sorted(scores, key=scores.get, reverse=True)[:k]
            rows += [(query, id_, rank, scores[id_]) for rank, id_ in enumerate(best, start=1)]
        return pd.DataFrame(rows, columns=["left_id", "right_id", "rank", "score"])


@dataclass
class TrainedBlocker(OverlapBlocker):
    """Stands in for a neural blocker: it trains in steps, resumes, and learns which words to ignore."""

    name = "trained"
    seeded = True

    checkpoint: str = "toy-backbone"
    steps: int = 3
    crash_after: int = 0
    """The step after which a run that did not resume fails."""

    def resume_from(self, folder):
        self.progress = folder / "step"
        return self

    def fit(self, queries, corpus=None, matches=None, seed=0):
        done = int(self.progress.read_text()) if self.progress.exists() else 0
        FITS.append((self, {"queries": queries, "matches": matches, "seed": seed, "resumed_at": done}))
        self.require(self.checkpoint == "toy-backbone", f"the checkpoint {self.checkpoint!r} cannot be had.")
        for step in range(done + 1, self.steps + 1):
            logging.getLogger(TRAINING_LOG).info("step %d of %d", step, self.steps)
            self.progress.write_text(str(step))
            if step == self.crash_after and not done:
                raise ConnectionError("the line dropped")
        counts = Counter(word for record in words(queries).values() for word in sorted(record))
        self.common = [word for word, _ in counts.most_common(10 * self.steps)]
        return self

    def build_index(self, corpus):
        return TableIndex(
            corpus.map(lambda cell: " ".join(sorted(set(cell.lower().split()) - set(self.common))))
        )

    def _save_state(self, folder):
        write_json(folder / "words.json", {"common": self.common})

    def _load_state(self, folder):
        self.common = read_json(folder / "words.json")["common"]


@dataclass
class JaccardMatcher(Stateless, Matcher):
    name = "jaccard"

    cut: float = 0.4
    checkpoint: str = ""

    def resume_from(self, folder):
        self.scratch = folder
        return self

    def fit(self, left, right, train, valid, seed=0):
        FITS.append((self, {"train": train, "valid": valid, "seed": seed}))
        return self

    def score(self, left, right, pairs):
        ours, theirs = words(left), words(right)
        return np.array(
            [jaccard(ours[a], theirs[b]) for a, b in zip(pairs.left_id, pairs.right_id, strict=True)]
        )

    def extra_scores(self, left, right, pairs):
        return {"when_strict": (self.score(left, right, pairs), 0.7)}

    @property
    def threshold(self):
        return self.cut

    @property
    def parameter_count(self):
        return 1
