import runpy
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """The folder of a tiny BERT, which stands in for every pretrained model."""
    toys = runpy.run_path(str(Path(__file__).parents[1] / "toys" / "tiny_models.py"))
    return toys["write_tiny_bert"](tmp_path_factory.mktemp("tiny-bert"))
