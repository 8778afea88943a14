import pytest

from er_core.blocking.registry import BLOCKERS
from er_core.data.dataset import load_dataset
from er_core.data.generator import generate


@pytest.fixture(params=["deepblocker", "sudowoodo", "contriever", "splade", "colbert"])
def name(request):
    return request.param


@pytest.fixture(scope="session")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neural") / "people"
    generate(folder, 160, kind="people", tables=2, seed=4)
    return load_dataset(folder, "people")


@pytest.fixture
def tiny(tiny_checkpoint):
    """A blocker by name, on the tiny model."""

    def create(name, **settings):
        quick = {"checkpoint": str(tiny_checkpoint), "steps": 0, "batch_size": 8, "precision": "float32"}
        return BLOCKERS.create(name, quick | settings)

    return create
