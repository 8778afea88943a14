import pytest

from er_core.data.dataset import load_dataset
from er_core.data.generator import generate


@pytest.fixture(scope="session", params=["people", "products"])
def generated(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    generate(folder, 2400, kind=request.param, tables=2, seed=1)
    return load_dataset(folder, request.param)
