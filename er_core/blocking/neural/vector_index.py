"""Nearest neighbours by inner product: exact, or approximate through FAISS's inverted lists."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, Self

import numpy as np
import torch

from er_core.errors import UserError, import_extra
from er_core.neural.device import BatchLimit, best_device
from er_core.storage import read_arrays, write_arrays

IndexKind = Literal["auto", "exact", "approximate"]

_ROWS_AT_ONCE = 65_536
_QUERIES_AT_ONCE = 4096
_SAMPLE_A_LIST = 40
_KMEANS_ROUNDS = 8
_GPU_LIMIT = 2048
"""The most neighbours and probes that FAISS takes on a GPU."""


@dataclass
class VectorIndex:
    vectors: np.ndarray
    centroids: np.ndarray | None = None
    """Only an approximate index has these. A query looks in the lists of its nearest centroids."""
    list_of_row: np.ndarray | None = None

    @classmethod
    def build(cls, vectors: np.ndarray, kind: IndexKind, exact_up_to: int) -> Self:
        """`auto` is exact up to a number of vectors."""
        lists = min(int(2 * math.sqrt(len(vectors))), len(vectors) // _SAMPLE_A_LIST)
        if kind == "exact" or (kind == "auto" and len(vectors) <= exact_up_to) or lists < 2:
            return cls(vectors)
        sample = vectors[np.random.default_rng(0).choice(len(vectors), lists * _SAMPLE_A_LIST, replace=False)]
        kmeans = _faiss().Kmeans(vectors.shape[1], lists, niter=_KMEANS_ROUNDS, spherical=True, gpu=_on_gpu())
        kmeans.train(sample.astype(np.float32))
        nearest = [kmeans.assign(block.astype(np.float32))[1] for block in _blocks(vectors, _ROWS_AT_ONCE)]
        return cls(vectors, kmeans.centroids, np.concatenate(nearest))

    def encoded(self, row: int) -> np.ndarray:
        return self.vectors[row]

    def search(self, queries: np.ndarray, k: int, probes: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first. The probed lists may hold fewer than k: the rest is row -1."""
        if self.centroids is None and torch.cuda.is_available() and not _on_gpu():
            return torch_search(self.vectors, queries, k)
        index = self._faiss_index
        if self.centroids is not None:
            index.nprobe = min(probes, len(self.centroids), _GPU_LIMIT)

        def in_blocks(size: int) -> list[tuple[np.ndarray, np.ndarray]]:
            return [index.search(block.astype(np.float32), k) for block in _blocks(queries, size)]

        scores, rows = zip(*BatchLimit(_QUERIES_AT_ONCE).attempt(in_blocks), strict=True)
        return np.concatenate(rows), np.concatenate(scores)

    def save(self, folder: Path) -> None:
        arrays = {"vectors": self.vectors, "centroids": self.centroids, "list_of_row": self.list_of_row}
        write_arrays(folder, {name: array for name, array in arrays.items() if array is not None})

    @classmethod
    def load(cls, folder: Path) -> Self:
        if "vectors" not in (arrays := read_arrays(folder)):
            raise UserError(f"{folder} is missing or damaged.")
        return cls(**arrays)

    @cached_property
    def _faiss_index(self) -> Any:
        faiss, width = _faiss(), self.vectors.shape[1]
        index = faiss.IndexFlatIP(width)
        if self.centroids is None or self.list_of_row is None:
            index.add(self.vectors.astype(np.float32, copy=False))
        else:
            from faiss.contrib.ivf_tools import add_preassigned

            index.add(self.centroids)
            half, by_residual = faiss.ScalarQuantizer.QT_fp16, False
            index = faiss.IndexIVFScalarQuantizer(
                index, width, len(self.centroids), half, faiss.METRIC_INNER_PRODUCT, by_residual
            )
            index.is_trained = True  # half precision has nothing to learn
            for first in range(0, len(self.vectors), _ROWS_AT_ONCE):
                block = slice(first, first + _ROWS_AT_ONCE)
                add_preassigned(index, self.vectors[block].astype(np.float32), self.list_of_row[block])
        return faiss.index_cpu_to_gpus_list(index, ngpu=1) if _on_gpu() else index


def check_search_is_installed() -> None:
    """So that a missing FAISS stops a run before its training. With CUDA, exact search needs none."""
    if not torch.cuda.is_available():
        _faiss()


def torch_search(vectors: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Exact search that holds one block of the vectors on the device at a time."""
    return BatchLimit(_ROWS_AT_ONCE).attempt(partial(_torch_search, vectors, queries, k))


def _torch_search(
    vectors: np.ndarray, queries: np.ndarray, k: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    asked = torch.from_numpy(queries).to(best_device(), torch.float32)
    rows = torch.full((len(queries), k), -1, device=best_device())
    scores = torch.full((len(queries), k), -torch.inf, device=best_device())
    for first in range(0, len(vectors), size):
        block = torch.from_numpy(vectors[first : first + size]).to(asked)
        for at in range(0, len(queries), _QUERIES_AT_ONCE):
            some = slice(at, at + _QUERIES_AT_ONCE)
            found = (asked[some] @ block.T).topk(min(k, len(block)))
            scores[some], best = torch.hstack([scores[some], found.values]).topk(k)
            rows[some] = torch.hstack([rows[some], found.indices + first]).gather(1, best)
    return rows.cpu().numpy(), scores.cpu().numpy()


def _blocks(array: np.ndarray, size: int) -> list[np.ndarray]:
    return [array[first : first + size] for first in range(0, len(array), size)]


def _faiss() -> ModuleType:
    return import_extra("faiss", "faiss-gpu" if torch.cuda.is_available() else "faiss-cpu")


def _on_gpu() -> bool:
    return torch.cuda.is_available() and find_spec("faiss") is not None and _faiss().get_num_gpus() > 0
