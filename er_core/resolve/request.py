"""What the user asks for, checked as far as it can be without reading anything."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, get_args

from er_core.data.grid import ReadOptions, counted
from er_core.data.sources import Source
from er_core.engine.relation import Relation
from er_core.errors import UserError

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Request:
    inputs: Sequence[Source]
    link: bool
    options: Sequence[ReadOptions] = ()
    """None, one for all inputs, or one for each."""
    sources: Sequence[str] = ()
    labels: Sequence[Source] = ()
    model: str | os.PathLike[str] | None = None
    threshold: float = 0.5
    relation: Relation = "auto"
    must_agree: Sequence[str] = ()
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    align: Mapping[str, str] = field(default_factory=dict)
    merge: Mapping[str, str] = field(default_factory=dict)
    previous: str | os.PathLike[str] | None = None
    out: Path | None = None
    """Where the result will be saved, if that is known: the answers there count too, unless `fresh`."""
    fresh: bool = False

    @property
    def previous_folder(self) -> Path | None:
        return None if self.previous is None else Path(self.previous).expanduser().absolute()

    def __post_init__(self) -> None:
        count = len(self.inputs)
        if count != 2 if self.link else count == 0:
            needed = "A link takes two tables" if self.link else "Give at least one table"
            raise UserError(f"{needed}, not {count}.")
        one_each("read options", self.options, count, None)
        named = {source for source in self.sources if isinstance(source, str) and source.strip()}
        if self.sources and not len(named) == len(self.sources) == count:
            raise UserError(f"Give each input a source name of its own: {counted(count, 'name')} in all.")
        if not isinstance(self.threshold, int | float) or not 0 < self.threshold < 1:
            raise UserError(f"The threshold must be above 0 and below 1, not {self.threshold!r}.")
        if self.relation not in get_args(Relation):
            choices = ", ".join(get_args(Relation))
            raise UserError(f"There is no relation {self.relation!r}. Choose from: {choices}.")
        if self.relation != "auto" and not self.link:
            raise UserError("A relation is between the two tables of a link; dedupe takes none.")
        check_fresh(self.fresh, self.previous_folder, self.out)
        if self.align and count == 1:
            raise UserError("--align lines up the columns of different tables, and there is only one.")
        if self.model is not None and (self.columns or self.ignore or self.align or self.relation != "auto"):
            raise UserError(
                "A saved model fixes the columns and the relation. "
                "With --model, leave out --columns, --ignore, --align and --relation."
            )


def check_fresh(fresh: bool, previous: Path | None, out: Path | None) -> None:
    if fresh and previous and out and previous.resolve() == out.resolve():
        raise UserError("--fresh drops the ids and answers that --previous asks for. Give one of them.")


def one_each(what: str, values: Sequence[T], inputs: int, default: T) -> list[T]:
    """A value for each input, from none, from one for all, or from one each."""
    if len(values) not in (0, 1, inputs):
        raise UserError(
            f"Give {what} once, or once for each input: {len(values)} do not fit {counted(inputs, 'input')}."
        )
    return list(values) if len(values) == inputs else [values[0] if values else default] * inputs


def options_for_each(inputs: int, **given: Sequence[str]) -> list[ReadOptions]:
    """Read options from a list of values for each field. An empty value leaves the default for its input."""
    spread = {
        name: one_each(f"--{name.removesuffix('_column')}", values, inputs, "")
        for name, values in given.items()
    }
    return [
        ReadOptions(**{name: values[at] or None for name, values in spread.items()}) for at in range(inputs)
    ]
