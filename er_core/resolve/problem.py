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
from er_core.resolve.columns import Column, chosen_columns, columns_named, model_columns
from er_core.resolve.records import Records
from er_core.resolve.request import Request, one_each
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

    def save(self, folder: Path) -> None:
        """All but the model, in files apart, so that a stage is keyed only on those that it reads."""
        self.records.save(folder)
        write_json(folder / "columns.json", {"link": self.link, "columns": self.columns})
        write_json(folder / "learning.json", {"relation": self.relation})
        write_json(folder / "deciding.json", {"threshold": self.threshold, "must_agree": self.must_agree})
        self.answers.to_parquet(folder / "answers.parquet")

    @classmethod
    def load(cls, folder: Path, model: "Model | None" = None) -> "Problem":
        compared = read_json(folder / "columns.json")
        return cls(
            Records.load(folder),
            compared["link"],
            [tuple(column) for column in compared["columns"]],
            pd.read_parquet(folder / "answers.parquet"),
            model=model,
            **read_json(folder / "learning.json"),
            **read_json(folder / "deciding.json"),
        )


def read_problem(request: Request) -> Problem:
    """Read the inputs. Whatever the user must mend is raised here, but for labels that contradict."""
    count = len(request.inputs)
    model = None if request.model is None else _saved_model(Path(request.model).expanduser())
    options = one_each("read options", request.options, count, ReadOptions())
    tables = [read_table(source, how) for source, how in zip(request.inputs, options, strict=True)]
    records = Records(tables, list(request.sources) or list(range(1, count + 1)))
    answers = read_answers(request.labels, records, request.link)
    columns = chosen_columns(tables, request) if model is None else model_columns(tables, model.columns)
    must_agree = columns_named("--must-agree", request.must_agree, columns)
    for at in must_agree:
        if request.link and None in columns[at]:
            name = next(filter(None, columns[at]))
            raise UserError(f"--must-agree: only one table has {name!r}. Give it a partner with --align.")
    return Problem(
        records, request.link, columns, answers, request.relation, request.threshold, must_agree, model
    )


def _saved_model(folder: Path) -> "Model":
    """A result's folder stands for the model in it."""
    if not folder.is_dir():
        raise UserError(f"--model: {folder} is not a folder. Give the model folder of an earlier result.")
    return engine.Model.load(folder / "model" if (folder / "model").is_dir() else folder)
