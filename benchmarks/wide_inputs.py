"""The inputs of wide.py: generated records, in two sizes and in shapes that nobody tuned for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from er_core.data.generator import generate
from er_core.data.generator.noise import mistype, omit
from er_core.data.generator.sampling import skewed_positions, take, with_long_tail
from er_core.data.generator.words import SURNAMES
from er_core.data.writing import write_csv

FEWEST_ROWS = 200
LABELLED_ROWS = 10_000
DESCRIPTION_WORDS = 300
Frame = pd.DataFrame
"""Records with their `id` and their true `entity`."""


def sixty_columns(records: Frame, rng: np.random.Generator) -> Frame:
    """More attributes of each entity, from two values to nearly unique, with gaps and slips."""
    entity, words = records["entity"].to_numpy(), with_long_tail(rng, SURNAMES, 20_000)
    more = {}
    for at, choices in enumerate(np.geomspace(2, len(words), 62 - records.shape[1]).astype(int)):
        true = take(words, skewed_positions(rng, choices, entity.max() + 1)[entity])
        more[f"attribute_{at}"] = omit(rng, mistype(rng, true, 0.05), 0.2)
    return records.assign(**more)


def long_descriptions(records: Frame, rng: np.random.Generator) -> Frame:
    """Each record has most of its entity's text."""
    entity, words = records["entity"].to_numpy(), with_long_tail(rng, SURNAMES, 30_000).to_numpy()
    texts = skewed_positions(rng, len(words), (entity.max() + 1) * DESCRIPTION_WORDS)
    texts = texts.reshape(-1, DESCRIPTION_WORDS)[entity]
    return records.assign(description=[" ".join(words[text[rng.random(len(text)) < 0.8]]) for text in texts])


def one_column(records: Frame, _: np.random.Generator) -> Frame:
    return records[["id", "title", "entity"]]


def mostly_identical(records: Frame, rng: np.random.Generator) -> Frame:
    """Nine rows in ten are copies of just ten."""
    rows = np.where(rng.random(len(records)) < 0.9, rng.integers(10, size=len(records)), records.index)
    return records.take(rows).assign(id=records["id"].array)


@dataclass(frozen=True)
class Shape:
    rows: int
    kind: str = "people"
    change: Callable[[Frame, np.random.Generator], Frame] = lambda records, _: records
    suffix: str = ".csv"
    left_share: float = 0.5
    """Of the records, when they are split into two tables."""


SHAPES = {
    "small": Shape(1_000),
    "large": Shape(100_000),
    "60-columns": Shape(10_000, change=sixty_columns),
    "long-text": Shape(10_000, "products", long_descriptions),
    "one-column": Shape(50_000, "products", one_column),
    "tiny-huge": Shape(200_000, left_share=0.0005),
    "identical": Shape(100_000, change=mostly_identical),
    "xlsx": Shape(30_000, suffix=".xlsx"),
}


@dataclass
class Input:
    """Each file is made when it is first asked for."""

    name: str
    scale: float
    folder: Path

    @property
    def shape(self) -> Shape:
        return SHAPES[self.name]

    @property
    def rows(self) -> int:
        return max(round(self.shape.rows * self.scale), FEWEST_ROWS)

    @property
    def labelled_rows(self) -> int:
        """A sweep does several times the work on each record, so its large set is smaller."""
        return min(self.rows, max(round(LABELLED_ROWS * self.scale), FEWEST_ROWS))

    @cached_property
    def table(self) -> Path:
        return self._written("records", self._records)

    @cached_property
    def sides(self) -> tuple[Path, Path]:
        split = max(round(self.rows * self.shape.left_share), 10)
        return self._written("left", self._records[:split]), self._written("right", self._records[split:])

    @cached_property
    def truth(self) -> Path:
        write_csv(self._records[["id", "entity"]], path := self.folder / self.name / "entities.csv")
        return path

    @cached_property
    def dataset(self) -> str:
        """The name of a labelled set of two tables, with `folder` as ERFLOW_DATA."""
        generate(self.folder / f"{self.name}-labelled", self.labelled_rows, "products", tables=2)
        return f"{self.name}-labelled"

    @cached_property
    def _records(self) -> Frame:
        generate(plain := self.folder / f"{self.name}-plain", self.rows, self.shape.kind)
        records = pd.read_csv(plain / "records.csv", dtype="str", keep_default_na=False)
        records["entity"] = pd.read_csv(plain / "entities.csv")["entity"]
        return self.shape.change(records, np.random.default_rng(0))

    def _written(self, stem: str, records: Frame) -> Path:
        path = self.folder / self.name / f"{stem}{self.shape.suffix}"
        path.parent.mkdir(exist_ok=True)
        if path.suffix == ".xlsx":
            records.drop(columns="entity").to_excel(path, index=False)
        else:
            write_csv(records.drop(columns="entity"), path)
        return path
