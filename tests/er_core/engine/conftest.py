import pandas as pd
import pytest

from er_core.data.generator import generate


@pytest.fixture
def generated(tmp_path):
    """Makes a table and its entities."""

    def make(rows, kind="people"):
        generate(tmp_path / kind, rows=rows, kind=kind, seed=21)
        table, truth = (
            pd.read_csv(tmp_path / kind / name, dtype=str, keep_default_na=False, index_col="id")
            for name in ("records.csv", "entities.csv")
        )
        return table, pd.factorize(truth["entity"][table.index])[0]

    return make
