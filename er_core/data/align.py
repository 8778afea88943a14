"""Lining up the columns of several tables, from their names and their values."""

import itertools
from collections.abc import Mapping

import numpy as np
import pandas as pd

from er_core.errors import UserError
from er_core.text.dates import with_serials_as_dates
from er_core.text.likeness import ColumnSketch, likeness, sketch_columns

_ALIKE = 0.53
"""Columns whose values and names together score less than this stay unpaired."""
_NAME_WEIGHT = 0.25

Group = dict[int, str]
"""A lined-up column: its name in each table that has it, by the table's position."""


def line_up(
    tables: list[pd.DataFrame], given: Mapping[str, str] | None = None
) -> list[tuple[str | None, ...]]:
    """Each lined-up column's name in every table, or None. The first table's columns come first, in order.

    `given` maps a column of the first table to a column of the others. After it, equal names pair up,
    then names equal but for case and punctuation. Only the columns left over have their values read.
    """
    given = _as_spelled(tables, given or {})
    _check(tables, given)
    groups: list[Group] = [{0: name} for name in tables[0].columns]
    for place, table in enumerate(tables[1:], 1):
        for group in groups:
            if 0 in group and given.get(group[0]) in table.columns:
                group[place] = given[group[0]]
        for spelling in (str, _plain):
            for name in _unplaced(table, place, groups):
                namesakes = (
                    g for g in groups if place not in g and spelling(name) in map(spelling, g.values())
                )
                next(namesakes, {})[place] = name
        _pair_by_likeness(tables, place, groups)
        groups += [{place: name} for name in _unplaced(table, place, groups)]
    return [tuple(group.get(place) for place in range(len(tables))) for group in groups]


def align_columns(left: pd.DataFrame, right: pd.DataFrame) -> list[tuple[str, str]]:
    """The pairs of columns that hold the same thing, in the left table's order."""
    return [(a, b) for a, b in line_up([left, right]) if a is not None and b is not None]


def _as_spelled(tables: list[pd.DataFrame], given: Mapping[str, str]) -> dict[str, str]:
    """The names in the tables' own letter case. An exact spelling wins."""

    def spelled(name: str, among: list[pd.DataFrame]) -> str:
        alike = [own for table in among for own in table.columns if own.casefold() == name.casefold()]
        return name if name in alike or not alike else alike[0]

    return {spelled(left, tables[:1]): spelled(right, tables[1:]) for left, right in given.items()}


def _check(tables: list[pd.DataFrame], given: Mapping[str, str]) -> None:
    others = dict.fromkeys(name for table in tables[1:] for name in table.columns)
    sides = (
        (given, tables[0].columns, "The first table has no"),
        (given.values(), others, "No other table has a"),
    )
    for names, known, lack in sides:
        if unknown := [name for name in names if name not in known]:
            raise UserError(f"{lack} column {unknown[0]!r}. Choose from: {', '.join(known)}.")
    targets = list(given.values())
    if repeated := [name for name in targets if targets.count(name) > 1]:
        raise UserError(f"The column {repeated[0]!r} can be lined up with only one other.")


def _unplaced(table: pd.DataFrame, place: int, groups: list[Group]) -> list[str]:
    placed = {group.get(place) for group in groups}
    return [name for name in table.columns if name not in placed]


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name


def _pair_by_likeness(tables: list[pd.DataFrame], place: int, groups: list[Group]) -> None:
    names = sorted(_unplaced(tables[place], place, groups))  # sorted, so that ties ignore column order
    open_groups = [group for group in groups if place not in group]
    if not names or not open_groups:
        return
    firsts = [next(iter(group.items())) for group in open_groups]
    unplaced = [tables[place][name] for name in names]
    earlier = {
        owner: _sketches(tables[owner][[name for source, name in firsts if source == owner]], unplaced)
        for owner in {source for source, _ in firsts}
    }
    later = _sketches(tables[place][names], [tables[owner][name] for owner, name in firsts])
    scores = likeness([earlier[owner][name] for owner, name in firsts], list(later.values()))
    scores += _NAME_WEIGHT * _name_likeness([name for _, name in firsts], names)
    for row, column in _best_pairing(scores - _ALIKE):
        open_groups[row][place] = names[column]


def _sketches(table: pd.DataFrame, partners: list[pd.Series]) -> dict[str, ColumnSketch]:
    return sketch_columns(with_serials_as_dates(table, partners))


def _name_likeness(left: list[str], right: list[str]) -> np.ndarray:
    """The cosine of their character pairs. What many names share, such as a prefix, counts for little."""
    spelled = [f" {_plain(name)} " for name in left + right]
    grams = [set(itertools.pairwise(name)) for name in spelled]
    every = sorted(set().union(*grams))
    has = np.array([[gram in own for gram in every] for own in grams])
    vectors = has / np.maximum(has.sum(axis=0) - 1, 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors[: len(left)] @ vectors[len(left) :].T


def _best_pairing(gains: np.ndarray) -> list[tuple[int, int]]:
    """The rows and columns with the highest total gain, by shortest augmenting paths.

    SciPy has this, but `scipy.optimize` takes longer to import than a small link takes to run.
    """
    size = max(gains.shape)
    cost = np.zeros((size, size))
    cost[: gains.shape[0], : gains.shape[1]] = -np.maximum(gains, 0)
    owner, price = np.full(size, -1), np.zeros(size)
    for row in range(size):
        distance, previous, settled = cost[row] - price, np.full(size, -1), np.zeros(size, bool)
        while owner[column := np.where(settled, np.inf, distance).argmin()] >= 0:
            settled[column] = True
            reduced = cost[owner[column]] - price
            onward = distance[column] + reduced - reduced[column]
            closer = ~settled & (onward < distance)
            distance[closer], previous[closer] = onward[closer], column
        price[settled] += distance[settled] - distance[column]
        while previous[column] >= 0:
            owner[column], column = owner[previous[column]], previous[column]
        owner[column] = row
    return [(int(row), column) for column, row in enumerate(owner) if cost[row, column] < 0]
