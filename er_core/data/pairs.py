"""Reading labelled pairs and ground truth."""

import pandas as pd

from er_core.data.decoding import UnknownEncoding
from er_core.data.grid import Grid, ReadOptions, is_blank
from er_core.data.sources import Source, read_grid
from er_core.errors import UserError

LEFT_ID = ("left_id", "ltable_id")
RIGHT_ID = ("right_id", "rtable_id")
SOURCES = ("left_source", "right_source")
ENTITY = ("entity", "entity_id")

# What 1 and 0 become on the way through a spreadsheet or a data frame, and what people type instead.
LABELS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "1,00", "true", "yes", "y"), 1),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "0,00", "false", "no", "n"), 0),
}


def read_labels(source: Source, keep: tuple[str, ...] = (), blank: int | None = None) -> pd.DataFrame:
    """The answered rows: `left_id, right_id, label, left_source, right_source, line`.

    The columns named in `keep` follow as text, with "" where the input lacks them. A row with no label is
    skipped, unless `blank` gives it one.
    """
    try:
        grid = read_grid(source, ReadOptions())
    except UnknownEncoding:
        # Excel saves in the local code page. Labels and pair keys are ASCII, and a misread id is refused.
        grid = read_grid(source, ReadOptions(encoding="latin-1"))
    left, right = grid.require_column(*LEFT_ID), grid.require_column(*RIGHT_ID)
    labels = _labels(grid, grid.require_column("label"))
    if blank is not None:
        labels = labels.reindex(grid.cells.index, fill_value=blank)
    rows = labels.index
    pairs = _required(grid, rows, left_id=left, right_id=right).assign(label=labels)
    pairs = pairs.assign(**_optional(grid, rows, *SOURCES), line=rows.to_numpy("int64"))
    return pairs.assign(**_optional(grid, rows, *keep)).reset_index(drop=True)


def read_truth(source: Source) -> pd.DataFrame:
    """Either matching pairs, `left_id, right_id` and any sources, or entities, `source, id, entity`."""
    grid = read_grid(source, ReadOptions())
    id_column, entity, label = grid.find_column("id"), grid.find_column(*ENTITY), grid.find_column("label")
    if id_column and entity:
        return _entities(grid, id_column, entity)
    left, right = pair_columns(grid)
    rows = grid.cells.index
    if label:
        labels = _labels(grid, label)
        rows = labels.index[labels == 1]
    sources = _optional(grid, rows, *filter(grid.find_column, SOURCES))
    pairs = _required(grid, rows, left_id=left, right_id=right).assign(**sources)
    return pairs.drop_duplicates(ignore_index=True)


def pair_columns(grid: Grid) -> tuple[str, str]:
    """The columns with a pair's two ids: those so named, or else the only two beside the label."""
    left, right = grid.find_column(*LEFT_ID), grid.find_column(*RIGHT_ID)
    if left is None or right is None:
        others = [name for name in grid.cells.columns if name != grid.find_column("label")]
        # With a plain `id`, the other column more likely names a cluster than a partner.
        if len(others) != 2 or grid.find_column("id", *ENTITY):
            raise UserError(
                f"{grid.label} must have the columns left_id and right_id (matching pairs), or id and "
                f"entity. It has {', '.join(grid.cells.columns) or 'none'}."
            )
        left, right = others
    return left, right


def label_spelling(labels: pd.Series) -> pd.Series:
    """Labels as `LABELS` spells them."""
    return labels.str.strip().str.lower()


def _entities(grid: Grid, id_column: str, entity: str) -> pd.DataFrame:
    rows = grid.cells.index
    truth = _required(grid, rows, id=id_column, entity=entity).assign(**_optional(grid, rows, "source"))
    truth = truth[["source", "id", "entity"]].drop_duplicates()
    torn = truth[truth.duplicated(["source", "id"], keep=False)]
    if len(torn):
        first = torn["id"].iloc[0]
        raise UserError(
            f"{grid.where(torn.index[torn['id'] == first])}: the id {first!r} is in more than one entity. "
            "If these are records of different inputs, add a column named source."
        )
    return truth.reset_index(drop=True)


def _labels(grid: Grid, column: str) -> pd.Series:
    typed = grid.cells[column][~is_blank(grid.cells[column])]
    labels = label_spelling(typed).map(LABELS)
    if (bad := typed[labels.isna()]).size:
        raise UserError(f"{grid.where(bad.index)}: a label must be 1, 0 or blank, not {bad.iloc[0]!r}.")
    return labels.astype("int64")


def _required(grid: Grid, rows: pd.Index, **columns: str) -> pd.DataFrame:
    cells = grid.cells.loc[rows]
    for column in columns.values():
        if (blank := is_blank(cells[column])).any():
            raise UserError(f"{grid.where(rows[blank])}: column {column!r} is empty.")
    return pd.DataFrame({name: cells[column] for name, column in columns.items()})


def _optional(grid: Grid, rows: pd.Index, *names: str) -> dict[str, pd.Series]:
    absent = pd.Series("", index=rows, dtype="str")
    columns = {name: grid.find_column(name) for name in names}
    return {name: grid.cells.loc[rows, column] if column else absent for name, column in columns.items()}
