from pathlib import Path

import pytest


@pytest.fixture
def shared():
    folder = Path(__file__).parents[4] / "shared"
    if not (folder / "datasets").is_dir():
        pytest.skip("the public data in ../shared is absent")
    return folder


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes, exactly as given, and return the path."""

    def save(content, name="input.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def tiny_files():
    return {
        "tableA.csv": "id,name,class\n1,Ann,7\n2,Bob,8\n3,Cy,9\n",
        "tableB.csv": "id,name,class\na,Anne,7\nb,Rob,8\n",
        "train.csv": "ltable_id,rtable_id,label\n1,a,1\n1,b,0\n",
        "valid.csv": "ltable_id,rtable_id,label\n2,a,0\n",
        "test.csv": "ltable_id,rtable_id,label\n2,b,1\n",
    }
