"""A request with its inputs read and checked: all that the engine is given."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

import er_core.engine as engine
from er_core.data.tables import ReadOptions, read_table
from er_core.engine.relation import Relation
from er_core.errors import UserError
from er_core.resolve.answers import read_answers
from er_core.resolve.columns import Column, all_columns, chosen_columns, columns_named, model_columns
from er_core.resolve.folder import records_folder, version
from er_core.resolve.history import gather
from er_core.resolve.merge_rules import preferences
from er_core.resolve.records import Records, read_stored
from er_core.resolve.request import Request, one_each
from er_core.resolve.sheets import check_borrowed_sheets, is_sheet_of
from er_core.storage import read_json, write_json

if TYPE_CHECKING:
    from er_core.engine import Model


@dataclass(frozen=True, eq=False)
class Problem:
    records: Records
    link: bool
    columns: list[Column]
    answers: pd.DataFrame
    relation: Relation
    threshold: float
    must_agree: list[int]
    model: "Model | None"
    """A saved model, to apply with no learning."""
    given: pd.DataFrame
    """The answers that came as labels, and that no folder holds yet."""
    notes: list[str]
    """What the user should know about the answers."""
    merge: dict[str, str]

    def save(self, folder: Path) -> None:
        """All but the model, in files apart, so that a stage is keyed only on those that it reads."""
        self.records.save(folder)
        write_json(folder / "columns.json", {"link": self.link, "columns": self.columns})
        write_json(folder / "learning.json", {"relation": self.relation})
        write_json(folder / "deciding.json", {"threshold": self.threshold, "must_agree": self.must_agree})
        self.answers.to_parquet(folder / "answers.parquet")
        self.given.to_parquet(folder / "given.parquet")
        applied = self.model is not None
        write_json(folder / "writing.json", {"merge": self.merge, "notes": self.notes, "applied": applied})

    @classmethod
    def load(cls, folder: Path, model: "Model | None" = None) -> "Problem":
        compared, writing = read_json(folder / "columns.json"), read_json(folder / "writing.json")
        return cls(
            Records.load(folder),
            compared["link"],
            [tuple(column) for column in compared["columns"]],
            read_stored(folder / "answers.parquet"),
            model=model,
            given=read_stored(folder / "given.parquet"),
            notes=writing["notes"],
            merge=writing["merge"],
            **read_json(folder / "learning.json"),
            **read_json(folder / "deciding.json"),
        )


def applied_a_model(folder: Path) -> bool:
    return bool(read_json(folder / "writing.json")["applied"])


def read_problem(request: Request) -> Problem:
    """Read the inputs. Whatever the user must mend is raised here, but for labels that break a rule."""
    folders = _earlier_folders(request)
    count = len(request.inputs)
    model = None if request.model is None else _saved_model(Path(request.model).expanduser())
    options = one_each("read options", request.options, count, ReadOptions())
    tables = [read_table(source, how) for source, how in zip(request.inputs, options, strict=True)]
    records = Records(tables, list(request.sources) or list(range(1, count + 1)))
    # A folder's own sheet is about the records that it was written for, so it is read with the folder.
    labels = [source for source in request.labels if not any(is_sheet_of(source, f) for f in folders)]
    check_borrowed_sheets(labels, records, request.link)
    answers, given, notes = gather(read_answers(labels, records, request.link), folders, records)
    columns = chosen_columns(tables, request) if model is None else model_columns(tables, model.columns)
    must_agree = columns_named("--must-agree", request.must_agree, columns)
    for at in must_agree:
        if request.link and None in columns[at]:
            name = next(filter(None, columns[at]))
            raise UserError(f"--must-agree: only one table has {name!r}. Give it a partner with --align.")
    preferences(records, all_columns(tables, columns), merge := dict(request.merge))
    deciding = request.relation, request.threshold, must_agree
    return Problem(records, request.link, columns, answers, *deciding, model, given, notes, merge)


def _earlier_folders(request: Request) -> list[Path]:
    """Those whose answers count. The one whose ids are carried on must be intact."""
    previous, out = request.previous_folder, None if request.fresh else request.out
    if ids_from := previous or (out if out and version(out) else None):
        records_folder(ids_from)
    return list({path.resolve(): path for path in (previous, out) if path}.values())


def _saved_model(folder: Path) -> "Model":
    """A result's folder stands for the model in it."""
    if not folder.is_dir():
        raise UserError(f"--model: {folder} is not a folder. Give the model folder of an earlier result.")
    return engine.Model.load(folder / "model" if (folder / "model").is_dir() else folder)
