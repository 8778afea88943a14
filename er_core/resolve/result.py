"""What `link` and `dedupe` give back."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

import er_core.engine as engine
from er_core.clustering.stable_ids import StableIds, first_ids
from er_core.data.writing import write_csv
from er_core.resolve import folder, sheets, steps
from er_core.resolve.answer_rows import rows_of
from er_core.resolve.earlier import Earlier, all_changes, save_ids
from er_core.resolve.history import gather
from er_core.resolve.merged import Merged, merge_records, tables_with_ids
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem
from er_core.resolve.report import render_report
from er_core.resolve.request import Request, check_fresh
from er_core.resolve.result_files import cluster_table, match_table, write_merged, write_records, write_sheets
from er_core.resolve.review import questions, review_sheet
from er_core.resolve.summary import Summary, summarise

if TYPE_CHECKING:
    from er_core.engine import Job, Model


@dataclass(eq=False, repr=False)
class Result:
    problem: Problem
    job: "Job"
    model: "Model"
    outcome: Outcome
    input_files: Sequence[Path] = ()
    previous: Path | None = None
    """The folder whose ids and answers this result carries on, wherever it is saved."""
    earlier: Earlier | None = None
    made: int = field(default_factory=time.time_ns)

    @classmethod
    def of(cls, request: Request, problem: Problem, job: "Job", model: "Model", outcome: Outcome) -> "Result":
        previous = request.previous_folder
        return cls(
            problem, job, model, outcome, folder.local_paths(request.inputs), previous, Earlier.load(previous)
        )

    def __repr__(self) -> str:
        return str(self.summary)

    @cached_property
    def summary(self) -> Summary:
        changes = None if self.earlier is None else self.stable_ids.changes
        return summarise(self.problem, self.outcome, self.job.kinds, self.model, changes)

    @cached_property
    def stable_ids(self) -> StableIds:
        entity = self.outcome.entity
        return first_ids(entity) if self.earlier is None else self.earlier.carry(self.problem.records, entity)

    @property
    def entity_ids(self) -> np.ndarray:
        """The id that the user sees, by position. `outcome.entity` is only the engine's numbering."""
        return self.stable_ids.ids

    @cached_property
    def matches(self) -> pd.DataFrame:
        """`left_id, right_id, score, left_source, right_source`"""
        return match_table(self.problem.records, self.outcome)

    @cached_property
    def clusters(self) -> pd.DataFrame:
        """`source, id, entity_id`: every record, in the order of the inputs."""
        return cluster_table(self.problem.records, self.entity_ids)

    @cached_property
    def review(self) -> pd.DataFrame:
        """The most instructive pairs. Fill in `label`, and pass the frame as `labels`."""
        return review_sheet(self.problem, questions(self.problem, self.job, self.outcome))

    @cached_property
    def changes(self) -> pd.DataFrame:
        """`event, entity_id, previous_id, records`: what became of the earlier result's entities."""
        return self.stable_ids.changes.copy()

    @property
    def merged(self) -> pd.DataFrame:
        """One record for each entity."""
        return self._merged.values

    @property
    def merged_sources(self) -> pd.DataFrame:
        """The SOURCE:ID that each value of `merged` is from."""
        return self._merged.sources

    @cached_property
    def tables(self) -> list[pd.DataFrame]:
        """Each input with an `entity_id` column."""
        return tables_with_ids(self.problem.records, self.entity_ids, typed=True)

    def save(self, out: str | os.PathLike[str], fresh: bool = False) -> dict[str, Path]:
        """Write the result folder. Give the new place of each earlier file that the user had changed.

        Unless `fresh`, this result first takes on the entity ids and answers that the folder already holds,
        and learns again if any of those answers are new to it.
        """
        path = Path(out).expanduser()
        folder.check_destination(path, self.input_files)
        with folder.locked(path, create=True):
            self._take_on(path, fresh)
            return self.publish(path, fresh)

    def publish(self, out: Path, fresh: bool = False) -> dict[str, Path]:
        """Write this result just as it is. The caller holds the folder's lock."""
        carried = [sheets.folder_rows(other) for other in self._other_folders(out)]
        given = rows_of(self.problem.given, self.problem.records, self.made)

        def settle_answers() -> dict[str, Path]:
            kept = sheets.set_answers_aside(out) if fresh else {}
            sheets.log_answers(out, *carried, given, with_sheets=not fresh)
            return kept

        return folder.publish(out, self._write_files, settle_answers)

    @cached_property
    def _merged(self) -> Merged:
        return merge_records(self.problem, self.entity_ids)

    def _write_files(self, new: Path) -> None:
        """From fresh frames, since the caller may have edited those that it was given."""
        problem, outcome, stable = self.problem, self.outcome, self.stable_ids
        history = all_changes(stable, self.earlier)
        pa.default_memory_pool().release_unused()  # other threads cannot reuse what this one has freed
        # Arrow lets go of the GIL, so the large tables are written while this thread prepares the report.
        with ThreadPoolExecutor(2) as pool:
            writing = [
                pool.submit(write_merged, problem, stable.ids, new),
                pool.submit(write_records, problem, outcome, stable.ids, new),
            ]
            asked = questions(problem, self.job, outcome)
            write_sheets(problem, asked, new)
            page = render_report(problem, self.job, self.model, outcome, self.summary, asked)
            (new / folder.REPORT).write_text(page, encoding="utf-8")
            write_csv(stable.changes, new / folder.CHANGES)
            write_csv(history, new / folder.ALL_CHANGES)
            self.model.save(new / folder.MODEL)
            outcome.save(new / folder.STORED)
            save_ids(new / folder.STORED, stable, history)
            for part in writing:
                part.result()

    def _other_folders(self, out: Path) -> list[Path]:
        return [self.previous] if self.previous and self.previous.resolve() != out.resolve() else []

    def _take_on(self, out: Path, fresh: bool) -> None:
        check_fresh(fresh, self.previous, out)
        others = self._other_folders(out)
        if not others and (fresh or folder.version(out) not in (None, self.earlier and self.earlier.version)):
            self._become(earlier=None if fresh else Earlier.load(out))
        answers, _, notes = gather(self.problem.given, others + [out] * (not fresh), self.problem.records)
        problem, said = replace(self.problem, answers=answers, notes=notes), ["left", "right", "label"]
        if not answers[said].equals(self.problem.answers[said]):
            candidates = engine.retrieve(self.job)
            model = steps.learn(problem, self.job, candidates)
            outcome = steps.decide(problem, self.job, model, engine.score(self.job, candidates, model))
            self._become(problem=problem, model=model, outcome=outcome)
        elif notes != self.problem.notes:
            self._become(problem=problem)

    def _become(self, **changes: Any) -> None:
        """Change some fields, and forget whatever was worked out from them."""
        self.__dict__ = vars(replace(self, **changes))
