"""One new record beside a few known ones, weighed as if it had been added to their tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from er_core.blocking.tfidf import Corpus
from er_core.matching.profile import build_profile
from er_core.matching.records import Records
from er_core.text.terms import word_terms
from er_core.text.words import Words


@dataclass
class Excerpt(Records):
    """Row 0 is the new record, and the rest are `known_rows` of `tables`."""

    tables: Records
    known_rows: np.ndarray

    @classmethod
    def around(cls, words: Words, tables: Records, known_rows: np.ndarray) -> Self:
        profile, _ = build_profile(words, words.rows, tables.kinds)
        there = word_terms(words).positions_in(tables.profile.words.word_hash)
        is_new = np.isin(np.arange(len(there)), words.word[: words.cell_start[words.columns]])
        size = tables.rows + 1
        holders = np.where(there < 0, 0, size ** (1 - tables.profile.rarity[there])) + is_new
        rarity = (1 - np.log(holders.clip(1)) / np.log(size)).astype(np.float32)
        is_known = tables.profile.is_known.take(there, axis=1) & (there >= 0)
        if tables.split == tables.rows:
            is_known[:] = holders > 1.5
        profile = profile._replace(rarity=rarity, is_known=is_known)
        return cls(profile, tables.kinds, words.rows, tables.search_weights, tables, known_rows)

    @property
    def whole(self) -> Records:
        return self.tables

    @cached_property
    def value_surprise(self) -> np.ndarray:
        """Only that of a value which the new record shares is ever read."""
        hashes = self.profile.cell_hash.reshape(self.rows, -1)
        known = -np.log(np.exp(-self.tables.value_surprise[self.known_rows]) + 1 / self.tables.rows)
        return np.vstack([(known * (hashes[1:] == hashes[0])).max(axis=0), known])

    @cached_property
    def corpus(self) -> Corpus:
        return self.tables.corpus.weighing(self.profile.words, self.terms)

    @cached_property
    def cell_corpus(self) -> Corpus:
        return self.tables.cell_corpus.weighing(self.profile.words._replace(columns=1), self.terms)
