"""The one durable store of a result folder's answers."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from er_core.errors import UserError
from er_core.resolve.answer_rows import COLUMNS, in_force, no_rows, rows_of, typed
from er_core.resolve.records import Records
from er_core.storage import FORMAT_VERSION

ANSWER_LOG = "answers.sqlite"

_SCHEMA = (
    "CREATE TABLE entry (id INTEGER PRIMARY KEY AUTOINCREMENT, retracted INTEGER NOT NULL DEFAULT 0)",
    "CREATE TABLE answer (entry INTEGER NOT NULL REFERENCES entry, "
    "left_source TEXT, left_id TEXT, left_text TEXT, right_source TEXT, right_id TEXT, right_text TEXT, "
    "label INTEGER, origin TEXT, place TEXT, made INTEGER)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_SECONDS_TO_WAIT = 60


class AnswerLog:
    """Answers by source and id, in `answers.sqlite`. The latest answer about a pair is the one that counts.

    Each call is a transaction of its own, on disk before it returns, so threads and processes may share a
    log. A rerun adds to the file and never replaces it. Reading does not create it.
    """

    def __init__(self, result_folder: Path) -> None:
        self.path = Path(result_folder) / ANSWER_LOG

    def record(
        self, records: Records, pairs: np.ndarray | list[tuple[int, int]], label: int, origin: str
    ) -> None:
        """Give pairs of positions in `records` one label, as one step.

        `label` is 1, 0, or WITHDRAWN to have no answer. Messages name `origin`, such as "the review page".
        """
        left, right = np.asarray(pairs, np.int64).reshape(-1, 2).T
        answers = pd.DataFrame({"left": left, "right": right, "label": label, "place": origin})
        self.add(rows_of(answers.assign(origin=origin), records, time.time_ns()))

    def retract_all(self) -> None:
        with self._transaction(write=True) as database:
            database.execute("UPDATE entry SET retracted = 1")

    def answers(self, records: Records) -> pd.DataFrame:
        """`left, right, label, place` for each answered pair of these records, the lower position left."""
        return in_force(self.rows(), records)

    def add(self, rows: pd.DataFrame) -> None:
        """Record rows of `answer_rows.COLUMNS` as one step."""
        with self._transaction(write=True) as database:
            entry = database.execute("INSERT INTO entry DEFAULT VALUES").lastrowid
            database.executemany(
                f"INSERT INTO answer (entry, {', '.join(COLUMNS)}) VALUES (?{', ?' * len(COLUMNS)})",
                ((entry, *row) for row in zip(*(rows[name].tolist() for name in COLUMNS), strict=True)),
            )

    def rows(self) -> pd.DataFrame:
        """Every answer that has not been retracted, in the order of recording."""
        found = []
        if self.path.exists():
            with self._transaction(write=False) as database:
                if self._has_tables(database):
                    found = database.execute(
                        f"SELECT {', '.join(COLUMNS)} FROM answer JOIN entry ON entry.id = answer.entry "
                        "WHERE NOT retracted ORDER BY answer.rowid"
                    ).fetchall()
        return typed(pd.DataFrame(found, columns=list(COLUMNS))) if found else no_rows()

    @contextmanager
    def _transaction(self, write: bool) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, _SECONDS_TO_WAIT, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if write and not self._has_tables(database):
                    for statement in _SCHEMA:
                        database.execute(statement)
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise UserError(f"The answers in {self.path} cannot be read or written: {error}.") from error

    def _has_tables(self, database: sqlite3.Connection) -> bool:
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version not in (0, FORMAT_VERSION):
            raise UserError(f"{self.path} has format version {version}; this release reads {FORMAT_VERSION}.")
        return bool(version)
