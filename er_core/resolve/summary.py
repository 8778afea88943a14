"""A result in a few lines."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from er_core.clustering.stable_ids import EVENTS
from er_core.data.grid import counted, listed
from er_core.resolve.columns import spelled_out
from er_core.resolve.outcome import Outcome
from er_core.resolve.problem import Problem

if TYPE_CHECKING:
    from er_core.engine import Model

MOST_COLUMNS_SHOWN = 20
_EVENTS = {event: event for event in EVENTS} | {"added": "with more records", "removed": "with fewer"}


@dataclass(frozen=True)
class Summary:
    inputs: list[str]
    """How each input was read."""
    columns: list[str]
    unused_columns: list[str]
    learning: str
    relation: str | None
    """None for dedupe."""
    relation_stated: bool
    threshold: float
    must_agree: list[str]
    records: int
    scored_pairs: int
    matches: int
    entities: int
    entities_with_several: int
    largest_entity: int
    answer_notes: list[str]
    changes: dict[str, int] | None
    """The events of each kind since the earlier result, if there was one."""

    def lines(self) -> list[tuple[str, str]]:
        """Headings and their text."""
        how_known = "as stated" if self.relation_stated else "inferred"
        events = ", ".join(f"{count:,} {_EVENTS[event]}" for event, count in (self.changes or {}).items())
        lines = [
            *(("Read", how) for how in self.inputs),
            ("Compared", listed(self.columns, MOST_COLUMNS_SHOWN)),
            ("Left out", listed(self.unused_columns, MOST_COLUMNS_SHOWN)),
            ("Model", self.learning),
            *(("Answers", note) for note in self.answer_notes),
            ("Relation", f"{self.relation} ({how_known})" if self.relation else ""),
            ("Must agree", ", ".join(self.must_agree)),
            (
                "Matches",
                f"{self.matches:,} of {counted(self.scored_pairs, 'scored pair')}, "
                f"at threshold {self.threshold:g}",
            ),
            (
                "Entities",
                f"{self.entities:,} from {counted(self.records, 'record')}; {self.entities_with_several:,} "
                f"with more than one, and {self.largest_entity:,} in the largest",
            ),
            (
                "Ids",
                ""
                if self.changes is None
                else f"carried on from the earlier result: {events or 'no changes'}",
            ),
        ]
        return [(heading, text) for heading, text in lines if text]

    def __str__(self) -> str:
        return "\n".join(f"{heading:<11} {text}" for heading, text in self.lines())


def summarise(
    problem: Problem, outcome: Outcome, kinds: list[str], model: "Model", changes: pd.DataFrame | None
) -> Summary:
    records, columns = problem.records, problem.columns
    several = len(records.tables) > 1
    unused = (
        name
        for at, table in enumerate(records.tables)
        for name in table.records.columns.difference([column[at] or "" for column in columns], sort=False)
    )
    return Summary(
        inputs=[
            f"{table.label}{f' as source {source}' if several else ''}: "
            f"{counted(len(table.records), 'record')} ({table.how_read})"
            for source, table in zip(records.sources, records.tables, strict=True)
        ],
        columns=[_described(problem, at, kind) for at, kind in enumerate(kinds)],
        unused_columns=list(dict.fromkeys(unused)),
        learning=_learning(problem),
        relation=model.relation if problem.link else None,
        relation_stated=model.relation_stated,
        threshold=problem.threshold,
        must_agree=[spelled_out(columns[at]) for at in problem.must_agree],
        records=len(records),
        scored_pairs=outcome.scored,
        matches=int(outcome.pairs["matched"].sum()),
        entities=len(outcome.sizes),
        entities_with_several=int((outcome.sizes > 1).sum()),
        largest_entity=int(outcome.sizes.max()),
        answer_notes=problem.notes,
        changes=None if changes is None else dict(Counter(changes["event"].tolist())),
    )


def _described(problem: Problem, at: int, kind: str) -> str:
    column, notes = problem.columns[at], [] if kind == "text" else [kind]
    if None in column:
        holders = [source for source, name in zip(problem.records.source_names, column, strict=True) if name]
        notes.append(f"only in source {' and '.join(holders)}")
    return spelled_out(column) + (f" ({', '.join(notes)})" if notes else "")


def _learning(problem: Problem) -> str:
    labels = counted(len(problem.answers), "label") if len(problem.answers) else "no labels"
    if problem.model is not None:
        return f"saved, applied with no learning, and with {labels}"
    return f"learned from the records, with {labels}"
