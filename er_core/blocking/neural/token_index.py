"""Late-interaction search. Each query token's neighbours name candidates; the best get an exact MaxSim."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch

from er_core.blocking.neural.vector_index import IndexKind, VectorIndex
from er_core.compiled import kernel
from er_core.neural.device import BatchLimit, best_device
from er_core.storage import read_arrays, write_arrays

EXACT_UP_TO = 4096
"""Tokens. An exact token search costs as much as scoring all pairs, so only a tiny table gets one."""
_QUERIES_AT_ONCE = 1024
_PAIRS_AT_ONCE = {"cpu": 32, "cuda": 16_384}


@dataclass
class TokenIndex:
    start: np.ndarray
    """Record i has the tokens from `start[i]` to `start[i + 1]`."""
    tokens: VectorIndex

    @classmethod
    def build(cls, records: list[np.ndarray], kind: IndexKind) -> Self:
        vectors = np.concatenate(records) if records else np.zeros((0, 0), np.float16)
        return cls(_starts(records), VectorIndex.build(vectors, kind, EXACT_UP_TO))

    def encoded(self, row: int) -> np.ndarray:
        return self.tokens.vectors[self.start[row] : self.start[row + 1]]

    def search(
        self, queries: list[np.ndarray], k: int, neighbours: int, probes: int, shortlist: int
    ) -> tuple[np.ndarray, np.ndarray]:
        shortlist = min(max(shortlist, k), len(self.start) - 1)
        neighbours = min(neighbours, len(self.tokens.vectors))
        pairs = BatchLimit(_PAIRS_AT_ONCE[best_device().type])
        rows, scores = [], []
        for first in range(0, len(queries), _QUERIES_AT_ONCE):
            block = queries[first : first + _QUERIES_AT_ONCE]
            start, tokens = _starts(block), np.concatenate(block)
            hits, cosines = self.tokens.search(tokens, neighbours, probes)
            owners = np.searchsorted(self.start, hits, "right") - 1
            candidates = _shortlists(start, owners, cosines, len(self.start) - 1, shortlist)
            exact = pairs.attempt(partial(self._max_sim, start, tokens, candidates))
            best = np.lexsort((candidates, -exact))[:, :k]
            rows.append(np.take_along_axis(candidates, best, 1))
            scores.append(np.take_along_axis(exact, best, 1))
        return np.concatenate(rows), np.concatenate(scores)

    def save(self, folder: Path) -> None:
        write_arrays(folder, {"start": self.start})
        self.tokens.save(folder / "tokens")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(tokens=VectorIndex.load(folder / "tokens"), **read_arrays(folder))

    def _max_sim(
        self, start: np.ndarray, tokens: np.ndarray, candidates: np.ndarray, pairs_at_once: int
    ) -> np.ndarray:
        """For each query and candidate, the sum over the query's tokens of their best cosines."""
        scores = np.empty(candidates.shape, np.float32)
        step = max(pairs_at_once // candidates.shape[1], 1)
        for first in range(0, len(candidates), step):
            some = np.arange(first, min(first + step, len(candidates)))
            asked, real = _gather(tokens, start, some)
            offered, _ = _gather(self.tokens.vectors, self.start, candidates[some])
            cosines = offered.flatten(1, 2) @ asked.transpose(1, 2)
            best = cosines.unflatten(1, offered.shape[1:3]).amax(dim=2)
            scores[some] = (best * real[:, None]).sum(dim=2).cpu().numpy()
        return scores


def _starts(records: list[np.ndarray]) -> np.ndarray:
    return np.cumsum([0, *map(len, records)])


def _gather(tokens: np.ndarray, start: np.ndarray, rows: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """Records padded with their own last token, which leaves a maximum as it is; and what is not padding."""
    first, last = start[rows][..., None], start[rows + 1][..., None] - 1
    places = first + np.arange((last - first).max() + 1)
    vectors = torch.from_numpy(tokens.take(np.minimum(places, last), axis=0)).to(best_device()).float()
    return vectors, torch.from_numpy(places <= last).to(best_device())


@kernel
def _shortlists(
    start: np.ndarray, owners: np.ndarray, cosines: np.ndarray, records: int, size: int
) -> np.ndarray:
    """The records with the highest estimate of MaxSim, given each query token's neighbours, best first.

    A record that a token did not reach counts as the token's last neighbour, so only gains over that add up.
    """
    shortlists = np.empty((len(start) - 1, size), np.int64)
    gain, last_token = np.zeros(records, np.float32), np.full(records, -1)
    for query in range(len(start) - 1):
        reached = []
        for token in range(start[query], start[query + 1]):
            found = (owners[token] >= 0).sum()
            for at in range(found):
                row = owners[token, at]
                if last_token[row] < start[query]:
                    reached.append(row)
                    gain[row] = 0
                if last_token[row] < token:
                    gain[row] += cosines[token, at] - cosines[token, found - 1]
                    last_token[row] = token
        for row in range(size):  # these fill a list that would be short
            if last_token[row] < start[query]:
                reached.append(row)
                gain[row] = -1
        rows = np.array(reached)
        shortlists[query] = rows[np.argsort(-gain[rows])[:size]]
    return shortlists
