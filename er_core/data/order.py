"""An order for records that depends on their content, so that no result depends on row order."""

import numpy as np
import pandas as pd


def content_order(table: pd.DataFrame) -> np.ndarray:
    """Row positions sorted by a hash of the cells, which makes any prefix a random sample."""
    return np.lexsort((table.index.argsort().argsort(), pd.util.hash_pandas_object(table, index=False)))


def in_content_order(table: pd.DataFrame) -> pd.DataFrame:
    return table.take(content_order(table))
