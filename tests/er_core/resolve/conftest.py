import pandas as pd
import pytest

from er_core.data.generator import generate


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generate(folder, 300)
    generate(folder / "two", 400, tables=2)
    return folder


@pytest.fixture
def people(generated):
    return read(generated / "records.csv")


@pytest.fixture
def entities(generated):
    return read(generated / "entities.csv")


@pytest.fixture
def two_tables(generated):
    """With ids 0, 1, 2 and so on in both."""
    return [read(generated / "two" / f"table{side}.csv").assign(id=lambda t: t.index) for side in "AB"]
