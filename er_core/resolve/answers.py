"""The user's labelled pairs as positions, and the pair key that outlasts a spreadsheet."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from er_core.data.arrow_text import places_in
from er_core.data.cells import digests
from er_core.data.database import is_url, redact
from er_core.data.grid import listed
from er_core.data.pairs import read_labels
from er_core.data.sources import Source
from er_core.errors import UserError
from er_core.resolve.records import Records

PAIR_KEY = "pair_key"
SIDES = ("left", "right")
ANSWER_TYPES = {"left": "int64", "right": "int64", "label": "int64", "place": "str"}


def read_answers(
    sources: Sequence[Source], records: Records, link: bool, blank: int | None = None, as_asked: bool = False
) -> pd.DataFrame:
    """`left, right, label, place, origin`: each pair once, with the lower position left.

    With `as_asked`, a row's pair key must also fit the text of its records.
    """
    types = ANSWER_TYPES | {"origin": "str"}
    none = pd.DataFrame(columns=list(types)).astype(types)
    answers = pd.concat(
        [none, *(_read_one(source, records, link, blank, as_asked).astype(types) for source in sources)]
    )
    answers = answers.drop_duplicates(["left", "right", "label"], ignore_index=True)
    if len(torn := answers[answers.duplicated(list(SIDES))]):
        left, right = torn.iloc[0][list(SIDES)]
        raise refusal(answers, records, left, right, "are labelled both 1 and 0. Keep one answer")
    return answers


def check_chains(answers: pd.DataFrame, records: Records) -> None:
    """Refuse a rejected pair that confirmed pairs connect, and name every answer on the way."""
    confirmed, rejected = answers[answers["label"] == 1], answers[answers["label"] == 0]
    if confirmed.empty or rejected.empty:
        return
    from scipy.sparse import csgraph, csr_array

    graph = csr_array((confirmed["label"], (confirmed["left"], confirmed["right"])), (len(records),) * 2)
    group = csgraph.connected_components(graph, directed=False)[1]
    if not len(torn := rejected[group[rejected["left"]] == group[rejected["right"]]]):
        return
    left, right = torn.iloc[0][list(SIDES)]
    towards_right = csgraph.breadth_first_order(graph, right, directed=False)[1]
    places, chain, at = confirmed.set_index(list(SIDES))["place"].to_dict(), [], left
    while at != right:
        a, at = at, towards_right[at]
        chain.append(
            f"{records.describe(a)} matches {records.describe(at)} ({places[min(a, at), max(a, at)]})"
        )
    fault = f"have a label that contradicts the others: they are apart, yet {listed(chain, 10)}. Change one"
    raise refusal(answers, records, left, right, fault)


def refusal(answers: pd.DataFrame, records: Records, left: int, right: int, fault: str) -> UserError:
    """An error about a pair, which begins with every place where that was labelled."""
    left, right = sorted((left, right))
    places = answers.loc[(answers["left"] == left) & (answers["right"] == right), "place"]
    pair = f"{records.describe(left)} and {records.describe(right)}"
    return UserError(f"{' and '.join(places) or 'The labels'}: {pair} {fault}.")


def pair_keys(records: Records, left: np.ndarray, right: np.ndarray) -> pd.Series:
    """Digests of each record's source and id, then of what both say."""
    return _keys(records, left) + "-" + _keys(records, right) + "-" + _text_keys(records, left, right)


def _keys(records: Records, positions: np.ndarray) -> pd.Series:
    names = records.names_at(positions)
    return digests("k", (names["source"] + "\x1f" + names["id"]).tolist())


def _text_keys(records: Records, left: np.ndarray, right: np.ndarray) -> pd.Series:
    return digests("t", (records.texts_at(left) + "\x1e" + records.texts_at(right)).tolist())


def _read_one(
    source: Source, records: Records, link: bool, blank: int | None, as_asked: bool
) -> pd.DataFrame:
    rows = read_labels(source, (PAIR_KEY,), blank)
    unit = "row" if isinstance(source, pd.DataFrame) else "line"
    rows["place"] = f"{name_of(source)}, {unit} " + rows["line"].astype("str")
    keyed = (rows[PAIR_KEY].str.strip() != "").to_numpy()
    positions = np.empty((len(rows), 2), dtype=np.int64)
    by_id = rows[~keyed]
    positions[~keyed] = locate_pairs(by_id, records, link, lambda row: by_id["place"].iloc[row])
    if keyed.any():
        positions[keyed] = _by_key(rows[keyed], records, as_asked)
    left, right = np.sort(positions, axis=1).T
    answers = pd.DataFrame({"left": left, "right": right, "label": rows["label"], "place": rows["place"]})
    alike = records.table_at(left) == records.table_at(right) if link else left == right
    if alike.any():
        fault = "are in one table, and a link pairs records of two" if link else "are the same record"
        raise refusal(answers, records, left[alike][0], right[alike][0], fault)
    return answers.assign(origin=name_of(source))


def locate_pairs(
    pairs: pd.DataFrame, records: Records, by_side: bool, where: Callable[[int], str]
) -> np.ndarray:
    """Two positions a row. With `by_side`, an id with no source is that of its side's table."""
    usual = records.source_names if by_side else ["", ""]
    if by_side and records.are_reversed(pairs["left_id"], pairs["right_id"]):
        usual = usual[::-1]
    remedy = "Add the columns left_source and right_source."
    return np.column_stack(
        [
            records.locate(pairs[f"{side}_id"], pairs[f"{side}_source"].replace("", source), where, remedy)
            for side, source in zip(SIDES, usual, strict=True)
        ]
    )


def _by_key(rows: pd.DataFrame, records: Records, as_asked: bool) -> np.ndarray:
    """The key alone decides: an id that has lost its zeros may be that of another record."""
    known = _keys(records, np.arange(len(records)))
    parts = (rows[PAIR_KEY].str.strip().str.lower() + "--").str.split("-", expand=True)
    positions = np.column_stack([places_in(known, parts[at]) for at in (0, 1)])
    if len(lost := rows[(positions < 0).any(axis=1)]):
        row = lost.iloc[0]
        raise UserError(
            f"{row['place']}: the {PAIR_KEY} of {row['left_id']!r} and {row['right_id']!r} names a record "
            "that is not in these inputs. Give the inputs in the order, and with the source names, of the "
            "run that asked; or clear the key to go by the ids."
        )
    if as_asked and len(other := rows[parts[2] != _text_keys(records, *positions.T).array]):
        row = other.iloc[0]
        raise UserError(
            f"{row['place']}: {row['left_id']!r} and {row['right_id']!r} are not the records that this row "
            f"asked about, so the sheet is from another result. Clear a row's {PAIR_KEY} if it still applies."
        )
    return positions


def name_of(source: Source) -> str:
    """What a message calls a file of labels or truth."""
    if isinstance(source, pd.DataFrame):
        return "the data frame"
    return redact(str(source)) if is_url(str(source)) else Path(str(source)).name
