"""Scoring one new record at a time against a job's records."""

from dataclasses import replace

import numpy as np
import pandas as pd

from er_core.blocking.cosine_index import CosineIndex
from er_core.engine.candidates import NEIGHBOURS
from er_core.engine.content import cell_keys, holds_placeholder
from er_core.engine.job import Job
from er_core.engine.mixture import sigmoid
from er_core.engine.model import Model
from er_core.matching.excerpt import Excerpt
from er_core.matching.profile import DATE
from er_core.text.dates import DateColumn
from er_core.text.terms import trigram_terms
from er_core.text.words import Words, split_words

_CANDIDATES = 2 * NEIGHBOURS
"""In a whole run, a record also meets those that have it among their neighbours."""


class Index:
    """New records are like those of the table `source`. In a link, they are sought in the other table."""

    def __init__(self, job: Job, model: Model, source: int) -> None:
        records = job.records
        self.job, self.model, self.is_right = job, model, job.link and source == 1
        first, stop = records.searched_by(records.split if self.is_right else 0)
        self.index = CosineIndex.of(records.corpus, first, stop)
        by_row = job.canonical
        self.position = by_row[np.searchsorted(job.row_of[by_row], np.arange(records.rows))]
        self.texts = job.values.take(self.position).to_numpy(object)
        self.texts[records.profile.cell_hash.reshape(self.texts.shape) == 0] = ""
        tables = [job.cells[job.sources == table] for table in range(len(job.columns[0]))]
        self.readings = {
            column: dates.reading_of_new(source)
            for column, kind in enumerate(job.kinds)
            if (dates := DateColumn.find([cells.iloc[:, column] for cells in tables], expected=kind == DATE))
        }
        self.scores(list(self.texts[first]))  # whatever is loaded or built on first use

    def with_iso_dates(self, cells: list[str]) -> list[str]:
        return [
            self.readings[column].iso(cell) if column in self.readings else cell
            for column, cell in enumerate(cells)
        ]

    def scores(self, cells: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the nearest distinct records, and their probabilities."""
        texts = np.array([self.with_iso_dates(cells)], object)
        words = _split(texts)
        if (unknown := holds_placeholder(cell_keys(words), self.job.placeholders)).any():
            texts[unknown] = ""
            words = _split(texts)
        rows = self._nearest(words)
        if not len(rows):
            return rows, np.zeros(0)
        excerpt = Excerpt.around(_split(np.vstack([texts, self.texts[rows]])), self.job.records, rows)
        pairs = np.zeros(len(rows), np.int64), np.arange(1, len(rows) + 1)
        left, right = pairs[::-1] if self.is_right else pairs
        odds = self.model.odds(replace(self.job, records=excerpt), left, right)
        prior = self.model.partner_prior(self.job)
        return self.position[rows], prior.probabilities(left, right, odds) if prior else sigmoid(odds)

    def _nearest(self, words: Words) -> np.ndarray:
        query = self.job.records.corpus.weighing(words, trigram_terms(words)).between(0, 1)
        hits, cosines = self.index.search(query, _CANDIDATES)
        return hits[cosines > 0].astype(np.int64)


def _split(texts: np.ndarray) -> Words:
    """As one long column, since a frame of many is slow to make."""
    return split_words(pd.DataFrame({"cell": texts.ravel()}, dtype="str"))._replace(columns=texts.shape[1])
