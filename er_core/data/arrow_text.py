"""Work on whole columns of text that pandas would do with a Python object for each cell."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

ROWS_AT_ONCE = 65_536
"""For work that copies what it reads."""


def as_arrow(cells: pd.Series | pd.Index) -> pa.LargeStringArray:
    array = pa.array(cells, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def may_start_with(cells: pd.Series, characters: str) -> bool:
    """False if no cell starts with one of these. Far cheaper than a pattern: it reads one byte a cell."""
    array = as_arrow(cells)
    _, offsets, data = array.buffers()
    if not len(array) or not data:
        return False
    starts = np.frombuffer(offsets, np.int64, len(array), 8 * array.offset)
    wanted = np.zeros(256, bool)
    wanted[[character.encode()[0] for character in characters]] = True
    return bool(wanted.take(np.frombuffer(data, np.uint8).take(starts, mode="clip")).any())


def row_texts(table: pd.DataFrame) -> pd.Series:
    """Each row's cells as one text, whatever the order of the columns."""
    cells = [as_arrow(table[name]) for name in sorted(table.columns)]
    return pd.Series(pc.binary_join_element_wise(*cells, pa.scalar("\x1f", pa.large_string())), dtype="str")


def places_in(distinct: pd.Series | pd.Index, wanted: pd.Series) -> np.ndarray:
    """Where each wanted text is among the distinct ones, or -1."""
    encoded = as_arrow(wanted).dictionary_encode()
    hits = pc.index_in(as_arrow(distinct), encoded.dictionary).fill_null(-1).to_numpy()
    places = np.full(len(encoded.dictionary) + 1, -1)
    places[hits] = np.arange(len(hits))
    return places[encoded.indices.to_numpy()]
