"""Why a pair scored as it did."""

import re

import numpy as np
import pandas as pd

from er_core.engine.job import Job
from er_core.engine.model import Model
from er_core.matching.features import word_links
from er_core.matching.word_links import MOVED, UNMATCHED
from er_core.text.words import split_words

Marked = list[list[tuple[str, str]]]


def explain(job: Job, model: Model, left: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """Log odds for pairs of positions from each column, before competition between candidates."""
    parts = model.contributions(job, *job.rows_of(left, right))
    return pd.DataFrame(parts, columns=[*job.column_names, "(whole record)", "(baseline)"])


def word_marks(job: Job, left: int, right: int) -> tuple[Marked, Marked]:
    """Each cell of two records in pieces, marked "shared", "near", "differs", or "" if it holds no word."""
    rows = int(job.row_of[left]), int(job.row_of[right])
    links = word_links(job.records.profile, *rows)
    return _marked(job, left, links[0]), _marked(job, right, links[1])


def _marked(job: Job, position: int, links: np.ndarray) -> Marked:
    words, row = job.records.profile.words, job.row_of[position]
    bounds = words.cell_start[row * words.columns : (row + 1) * words.columns + 1]
    cells = [[piece for piece in re.split(r"(\s+)", text) if piece] for text in job.cells.iloc[position]]
    pieces = pd.DataFrame({"piece": [piece for cell in cells for piece in cell] or [""]}, dtype="str")
    sizes = iter(np.diff(split_words(pieces).cell_start))
    marked = []
    for cell, cell_links in zip(
        cells, np.split(links[: bounds[-1] - bounds[0]], bounds[1:-1] - bounds[0]), strict=True
    ):
        ends = np.cumsum([0, *(next(sizes) for _ in cell)])
        # A date is compared in another spelling, so its pieces stand or fall together.
        spans = np.split(cell_links, ends[1:-1]) if ends[-1] == len(cell_links) else [cell_links] * len(cell)
        marked.append(
            [
                (piece, "" if piece.isspace() else _mark(span))
                for piece, span in zip(cell, spans, strict=False)
            ]
        )
    return marked


def _mark(links: np.ndarray) -> str:
    if not len(links):
        return ""
    return "shared" if links.min() >= MOVED else "differs" if links.max() == UNMATCHED else "near"
