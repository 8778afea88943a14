"""What `link` and `dedupe` give back."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from er_core.data.writing import write_csv
from er_core.resolve import folder
from er_core.resolve.answers import SIDES
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem
from er_core.resolve.report import render_report
from er_core.resolve.review import questions, review_sheet, shown_scores
from er_core.resolve.summary import Summary, summarise

if TYPE_CHECKING:
    from er_core.engine import Job, Model


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    problem: Problem
    job: "Job"
    model: "Model"
    outcome: Outcome
    input_files: Sequence[Path] = ()
    version: str | None = None
    """That of the folder which this result was reopened from."""

    def __repr__(self) -> str:
        return str(self.summary)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.problem, self.outcome, self.job.kinds, self.model)

    @property
    def entity_ids(self) -> np.ndarray:
        """The id that the user sees, by position. `outcome.entity` is only the engine's numbering."""
        return self.outcome.entity

    @cached_property
    def matches(self) -> pd.DataFrame:
        """`left_id, right_id, score, left_source, right_source`"""
        return self._matches()

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """`source, id, entity_id`: every record, in the order of the inputs."""
        return self._clusters()

    @cached_property
    def review(self) -> pd.DataFrame:
        """The least certain pairs. Fill in `label`, and pass the frame as `labels`."""
        return review_sheet(self.problem, self._questions)

    def save(self, out: str | os.PathLike[str]) -> dict[str, Path]:
        """Write the result folder. Give the new place of each earlier file that the user had changed."""
        path = Path(out).expanduser()
        folder.check_destination(path, self.input_files)
        return folder.publish(path, self._write)

    @cached_property
    def _questions(self) -> pd.DataFrame:
        return questions(self.problem, self.outcome)

    def _matches(self) -> pd.DataFrame:
        records, pairs = self.problem.records, self.outcome.pairs[self.outcome.pairs["matched"]]
        ids = {f"{side}_id": records.ids_at(pairs[side].to_numpy()) for side in SIDES}
        sources = {f"{side}_source": records.sources_at(pairs[side].to_numpy()) for side in SIDES}
        return pd.DataFrame({**ids, "score": shown_scores(pairs), **sources})

    def _clusters(self) -> pd.DataFrame:
        records, every = self.problem.records, np.arange(len(self.problem.records))
        return pd.DataFrame(
            {
                "source": records.sources_at(every),
                "id": records.ids_at(every),
                "entity_id": self.outcome.entity,
            }
        )

    def _write(self, new: Path) -> None:
        """From fresh frames, since the caller may have edited those that it was given."""
        records, entity = self.problem.records, self.outcome.entity
        by_id = records.text_ids.argsort(kind="stable").to_numpy()
        order = by_id[np.lexsort((records.table_at(by_id), entity[by_id]))]  # the same in any row order
        write_csv(self._matches(), new / folder.MATCHES)
        write_csv(self._clusters().take(order), new / folder.CLUSTERS)
        write_csv(review_sheet(self.problem, self._questions), new / folder.REVIEW)
        page = render_report(self.problem, self.job, self.model, self.outcome, self.summary, self._questions)
        (new / folder.REPORT).write_text(page, encoding="utf-8")
        self.model.save(new / folder.MODEL)
        self.problem.save(new / folder.STORED)
        self.outcome.save(new / folder.STORED)
