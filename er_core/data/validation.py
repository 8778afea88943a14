"""What a data set or a table must satisfy before any work is spent on it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from er_core.data.expectations import Check, Outcome, run_checks
from er_core.data.grid import Grid, ReadOptions, counted, is_blank
from er_core.data.layout import SPLITS, find_files
from er_core.data.pairs import ENTITY, LABELS, LEFT_ID, RIGHT_ID, label_spelling, pair_columns
from er_core.data.registry import leaking_columns
from er_core.data.sources import read_grid
from er_core.errors import UserError


def validate_dataset(folder: Path, name: str) -> dict[str, Any]:
    """Check every file of a data set. Return a summary, or raise a UserError that lists the faults."""
    grids = {stem: read_grid(path, ReadOptions()) for stem, path in find_files(folder).items()}
    grids = {stem: replace(grid, label=f"{name}/{grid.label}") for stem, grid in grids.items()}
    tables = [grids[stem] for stem in ("records", "tableA", "tableB") if stem in grids]
    report = _Report(name)
    for table in tables:
        _check_table(report, table, table.require_column("id"), leaking_columns(name))
    for stem in (*SPLITS, "matches"):
        if stem in grids:
            _check_pairs(report, grids[stem], tables, labelled=stem in SPLITS)
    if splits := [grids[stem] for stem in SPLITS if stem in grids]:
        _check_splits_are_apart(report, splits)
    if "entities" in grids:
        _check_entities(report, grids["entities"], tables[0])
    return report.summary(list(grids.values()))


def validate_table(records: pd.DataFrame, label: str) -> dict[str, Any]:
    """The same for one table of text that is indexed by its ids."""
    cells = records.reset_index(names="id").set_axis(pd.RangeIndex(1, len(records) + 1))
    grid = Grid(cells.astype("str").fillna(""), label, "row", ())
    report = _Report(label)
    _check_table(report, grid, "id", ())
    return report.summary([grid])


class _Report:
    def __init__(self, name: str) -> None:
        self.name = name
        self.checks: list[dict[str, Any]] = []
        self.faults: list[str] = []
        self.notes: list[str] = []

    def expect(self, grid: Grid, checks: Sequence[Check], checked: pd.DataFrame) -> None:
        """Run the checks on `checked`, whose rows are those of the grid."""
        for outcome in run_checks(checked, checks):
            check = outcome.check
            self.checks.append(
                {
                    "file": grid.label,
                    "column": check.column,
                    "check": check.requirement,
                    "expectation": check.expectation,
                    "rows": len(checked),
                    "passed": outcome.passed,
                }
            )
            if not outcome.passed:
                self.faults.append(_fault(grid, outcome))

    def summary(self, grids: Sequence[Grid]) -> dict[str, Any]:
        if self.faults:
            raise UserError("\n".join([f"{self.name} failed validation.", *self.faults]))
        rows = {grid.label: len(grid.cells) for grid in grids}
        return {"name": self.name, "passed": True, "rows": rows, "checks": self.checks, "notes": self.notes}


def _fault(grid: Grid, outcome: Outcome) -> str:
    check = outcome.check
    where = f"{grid.label}, column {check.column!r}" if check.column else grid.label
    if not outcome.sample:
        return f"{where}: {check.requirement}."
    lines = [f"{where}: {check.requirement}; not so in {counted(outcome.failing_rows, 'row')}, such as"]
    for place in outcome.sample:
        row = ", ".join(f"{name}={value!r}" for name, value in grid.cells.loc[place].head(4).items())
        lines.append(f"  {grid.unit} {place}: {row[:200]}")
    return "\n".join(lines)


def _check_table(report: _Report, grid: Grid, id_column: str, leaks: Sequence[str]) -> None:
    values = grid.cells.drop(columns=[id_column, *leaks], errors="ignore")
    filled = {name: ~is_blank(column) for name, column in values.items()}
    checked = _keys(grid, id=id_column).assign(filled_cells=sum(filled.values()))
    checks = [
        Check("", "there must be at least one record", "ExpectTableRowCountToBeBetween", {"min_value": 1})
    ]
    if len(checked):
        usable = {"column": "filled_cells", "min_value": 1}
        checks += [
            _present(id_column, "id"),
            _unique(id_column, "id"),
            Check("", "a column other than the ids must hold a value", "ExpectColumnMaxToBeBetween", usable),
        ]
    report.expect(grid, checks, checked)
    report.notes += [f"{grid.label}: column {name!r} is empty." for name in filled if not filled[name].any()]
    report.notes += [
        f"{grid.label}: column {name!r} is the answer, and is dropped."
        for name in leaks
        if name in grid.cells
    ]


def _check_pairs(report: _Report, grid: Grid, tables: Sequence[Grid], labelled: bool) -> None:
    left, right = pair_columns(grid)
    checked = pd.DataFrame(
        {"left": _looked_up(grid.cells[left], tables[0]), "right": _looked_up(grid.cells[right], tables[-1])}
    )
    checks = [_known(left, "left", tables[0]), _known(right, "right", tables[-1])]
    if labelled:
        label = grid.require_column("label")
        # The accepted spellings become 0 and 1; anything else, a blank too, becomes -1.
        checked = checked.assign(label=label_spelling(grid.cells[label]).map(LABELS).fillna(-1))
        binary = {"column": "label", "value_set": [0, 1]}
        checks.append(Check(label, "labels must be 0 or 1", "ExpectColumnValuesToBeInSet", binary))
    report.expect(grid, checks, checked)


def _check_splits_are_apart(report: _Report, splits: Sequence[Grid]) -> None:
    """A pair may be repeated inside one split, with one label; that leaks nothing."""
    parts = []
    for grid in splits:
        columns = [grid.require_column(*names) for names in (LEFT_ID, RIGHT_ID, ("label",))]
        part = grid.cells[columns].set_axis(["ltable_id", "rtable_id", "label"], axis=1)
        if repeats := int(part.duplicated().sum()):
            report.notes.append(f"{grid.label}: {counted(repeats, 'repeated pair')}.")
        parts.append(part.set_axis([f"{line} of {grid.label}" for line in part.index]).drop_duplicates())
    # Sorted, so that the sample shows both places of a pair.
    pairs = pd.concat(parts).sort_values(["ltable_id", "rtable_id"], kind="stable")
    check = Check(
        "ltable_id, rtable_id",
        "a pair must be in one split only, with one label",
        "ExpectColumnValuesToBeUnique",
        {"column": "pair"},
    )
    checked = pd.DataFrame({"pair": pairs["ltable_id"] + "\x1f" + pairs["rtable_id"]})
    report.expect(Grid(pairs, " and ".join(grid.label for grid in splits), "line", ()), [check], checked)


def _check_entities(report: _Report, grid: Grid, records: Grid) -> None:
    id_column, entity = grid.require_column("id"), grid.require_column(*ENTITY)
    checks = [_present(id_column, "id"), _unique(id_column, "id"), _known(id_column, "record", records)]
    checked = _keys(grid, id=id_column, entity=entity).assign(
        record=_looked_up(grid.cells[id_column], records)
    )
    report.expect(grid, [*checks, _present(entity, "entity")], checked)
    record_id = records.require_column("id")
    report.expect(
        records, [_known(record_id, "id", grid)], _looked_up(records.cells[record_id], grid).to_frame("id")
    )


def _keys(grid: Grid, **columns: str) -> pd.DataFrame:
    """Some columns under fixed names, with blanks as nulls, which Great Expectations takes as missing."""
    return pd.DataFrame(
        {key: grid.cells[name].mask(is_blank(grid.cells[name])) for key, name in columns.items()}
    )


def _present(column: str, key: str) -> Check:
    return Check(column, "values must not be empty", "ExpectColumnValuesToNotBeNull", {"column": key})


def _unique(column: str, key: str) -> Check:
    return Check(column, "ids must be unique", "ExpectColumnValuesToBeUnique", {"column": key})


def _known(column: str, key: str, table: Grid) -> Check:
    return Check(column, f"ids must be in {table.label}", "ExpectColumnValuesToNotBeNull", {"column": key})


def _looked_up(ids: pd.Series, table: Grid) -> pd.Series:
    """The position of each id in a table, or null. As an expectation's value set, 100,000 ids take 15 s."""
    known = table.cells[table.require_column("id")].drop_duplicates()
    places = pd.Index(known).get_indexer(pd.Index(ids))
    return pd.Series(places, index=ids.index).mask(places < 0)
