"""The two sheets of a result folder that the user may fill in, and all answers that a folder holds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from er_core.data.sources import Source
from er_core.data.writing import write_csv
from er_core.errors import UserError
from er_core.resolve import folder
from er_core.resolve.answer_log import AnswerLog
from er_core.resolve.answer_rows import NAMING, WITHDRAWN, no_rows, rows_of, unseen
from er_core.resolve.answers import SIDES, read_answers
from er_core.resolve.identity import recognise
from er_core.resolve.records import Records, read_stored
from er_core.storage import read_json

SHEETS = (folder.REVIEW, folder.ANSWERS)
_LONGEST_CELL = 16_000
"""Excel breaks the row at a cell of over 32,767 UTF-16 units."""


def write_sheet(sheet: pd.DataFrame, path: Path) -> None:
    cells = {
        str(name): column.str.slice(0, _LONGEST_CELL)
        for name, column in sheet.items()
        if column.dtype == "str"
    }
    write_csv(sheet.assign(**cells), path, for_excel=True)


def is_sheet_of(source: object, out: Path) -> bool:
    sheets = [out / name for name in SHEETS if (out / name).exists()]
    return any(path.exists() and path.samefile(s) for path in folder.local_paths([source]) for s in sheets)


def check_borrowed_sheets(sources: Sequence[Source], records: Records, link: bool) -> None:
    """Refuse another result's sheet, given as labels, if the ids that it answers now name other records."""
    for path in folder.local_paths(sources):
        if path.name not in SHEETS or folder.version(path.parent) is None:
            continue
        then, answers = Records.load(folder.records_folder(path.parent)), read_answers([path], records, link)
        now = answers[list(SIDES)].to_numpy().ravel()
        names = records.names_at(now)
        known = np.flatnonzero((before := then.find(names["id"], names["source"])) >= 0)
        if len(other := known[recognise(then.remember(before[known]), records) != now[known]]):
            raise UserError(
                f"{answers['place'].iloc[other[0] // 2]}: {records.describe(now[other[0]])} is not the "
                f"record that it was. Give --previous {path.parent} instead, to use the answers that apply."
            )


def sheet_rows(out: Path) -> pd.DataFrame:
    """What the user has filled in or changed. It is about the records of that result, not those of today."""
    if not (edited := folder.edited(out, SHEETS)):
        return no_rows()
    stored = folder.records_folder(out)
    records, link, parts = Records.load(stored), read_json(stored / "columns.json")["link"], []
    for path in edited:
        try:
            answers = (
                _changed(path, records, stored)
                if path.name == folder.ANSWERS
                else read_answers([path], records, link, as_asked=True)
            )
        except UserError as error:
            raise UserError(f"{error} Mend {path}, or move it away to go on without it.") from error
        # A copy may keep a time from before the sheet was even written.
        made = max(file.stat().st_mtime_ns for file in (path, out / folder.MANIFEST))
        parts.append(rows_of(answers, records, made))
    return pd.concat(parts, ignore_index=True)


def _changed(path: Path, records: Records, stored: Path) -> pd.DataFrame:
    now, key = read_answers([path], records, link=False, blank=WITHDRAWN, as_asked=True), [*SIDES, "label"]
    written = pd.MultiIndex.from_frame(read_stored(stored / "answers.parquet")[key])
    return now[np.logical_not(pd.MultiIndex.from_frame(now[key]).isin(written))]


def folder_rows(out: Path) -> pd.DataFrame:
    """All of a folder's answers. `pending` marks those that are only in a sheet as yet."""
    if not out.is_dir():
        return no_rows().assign(pending=False)
    with folder.locked(out):
        logged = AnswerLog(out).rows()
        pending = unseen(sheet_rows(out), logged)
    return pd.concat([logged.assign(pending=False), pending.assign(pending=True)], ignore_index=True)


def log_answers(out: Path, *more: pd.DataFrame, with_sheets: bool = True) -> None:
    """Add the sheets' answers, and any more, to the log. Doing so twice changes nothing."""
    log, rows = AnswerLog(out), pd.concat([sheet_rows(out) if with_sheets else no_rows(), *more])
    if len(rows := unseen(rows, log.rows())):
        log.add(rows)


def set_answers_aside(out: Path) -> dict[str, Path]:
    """Empty the log into a file that `--labels` takes."""
    log, kept = AnswerLog(out), folder.free_name(out, Path("answers.csv"))
    if not len(rows := log.rows()):
        return {}
    last = rows.sort_values("made", kind="stable").drop_duplicates(NAMING, keep="last")
    columns = ["left_id", "right_id", "label", "left_source", "right_source"]
    write_sheet(last.loc[last["label"] != WITHDRAWN, columns], kept)
    log.retract_all()
    return {"earlier answers": kept}
