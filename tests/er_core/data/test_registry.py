import io
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from er_core.data import registry
from er_core.data.dataset import load_dataset
from er_core.data.locating import fetch_dataset
from er_core.data.registry import Counts, check_dataset_name, dataset_names
from er_core.errors import UserError
from er_core.workspace import data_folder, home


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("ERFLOW_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("ERFLOW_DATA", raising=False)


def zipped(files, prefix=""):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
    return buffer.getvalue()


@pytest.fixture
def publisher(download_server, monkeypatch, tiny_files):
    """Stands in for the publisher of fodors_zagats."""
    download_server.body = zipped(tiny_files)
    address = f"{download_server.url}/data.zip"
    declared = replace(registry.PUBLIC["fodors_zagats"], address=address, counts=Counts(3, 2, 4, 2))
    monkeypatch.setitem(registry.PUBLIC, "fodors_zagats", declared)
    return download_server


@pytest.mark.parametrize("prefix", ["", "exp_data/"])
def test_a_set_is_downloaded_once_and_loses_its_leak(publisher, tiny_files, prefix):
    publisher.body = zipped(tiny_files, prefix)
    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(fetch_dataset, ["fodors_zagats"] * 3))
    assert publisher.requests == 1
    assert {path.name: path.read_text() for path in folder.iterdir()} == tiny_files
    dataset = load_dataset(folder, "fodors_zagats")
    assert list(dataset.left.columns) == list(dataset.right.columns) == ["name"]
    assert dataset.splits["test"].to_dict("records") == [{"left_id": "2", "right_id": "b", "label": 1}]
    assert (dataset.matches, dataset.entities) == (None, None)
    assert "Magellan" in dataset.credit


@pytest.mark.parametrize("fault", ["unavailable", "cut short"])
def test_a_passing_fault_is_no_user_error_and_a_retry_succeeds(publisher, fault):
    whole = publisher.body
    publisher.status, publisher.body = (503, b"") if fault == "unavailable" else (200, whole[:-40])
    with pytest.raises(ConnectionError, match=publisher.url):
        fetch_dataset("fodors_zagats")
    publisher.status, publisher.body = 200, whole
    assert (fetch_dataset("fodors_zagats") / "train.csv").is_file()


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("id,name\n1,A")])
def test_a_set_that_is_damaged_later_is_set_aside_and_downloaded_again(publisher, tiny_files, damage):
    folder = fetch_dataset("fodors_zagats")
    (folder / "notes.txt").write_text("mine")
    assert fetch_dataset("fodors_zagats") == folder and publisher.requests == 1
    damage(folder / "tableA.csv")
    assert {path.name: path.read_text() for path in fetch_dataset("fodors_zagats").iterdir()} == tiny_files
    assert (folder.with_name("fodors_zagats-changed-1") / "notes.txt").read_text() == "mine"


def test_wrong_counts_leave_nothing_behind(publisher, tiny_files):
    publisher.body = zipped(tiny_files | {"tableA.csv": "id,name\n1,Ann\n"})
    with pytest.raises(UserError, match=r"has 1 and 2 records .* not 3 and 2"):
        fetch_dataset("fodors_zagats")
    assert not [path for path in (home() / "datasets").iterdir() if path.is_dir()]


def test_the_data_folder_comes_first_and_adds_names(publisher, tmp_path, monkeypatch):
    for name in ("fodors_zagats", "mine"):
        (tmp_path / "data" / name).mkdir(parents=True)
    monkeypatch.setenv("ERFLOW_DATA", str(tmp_path / "data"))
    assert fetch_dataset("fodors_zagats") == tmp_path / "data" / "fodors_zagats"
    assert publisher.requests == 0
    assert dataset_names() == [
        *registry.BUILT_IN_DATASETS,
        *registry.PUBLIC_DATASETS,
        *registry.WDC_DATASETS,
        "mine",
    ]
    with pytest.raises(UserError, match=r"needs tableA\.csv"):
        load_dataset(fetch_dataset("mine"), "mine")


def test_wrong_names(monkeypatch, tmp_path):
    with pytest.raises(UserError, match="Did you mean abt_buy"):
        check_dataset_name("abt-buy")
    monkeypatch.setenv("ERFLOW_DATA", str(tmp_path / "typo"))
    with pytest.raises(UserError, match="not a folder"):
        check_dataset_name("abt_buy")


@pytest.mark.parametrize("name", registry.BUILT_IN_DATASETS)
def test_built_in_sets_are_generated_once(name):
    folder = fetch_dataset(name)
    made = folder.stat().st_ino
    assert fetch_dataset(name).stat().st_ino == made
    dataset = load_dataset(folder, name)
    assert len(dataset.left) >= 1_000
    assert (dataset.matches is None) != (dataset.entities is None)


def test_declared_counts_are_those_of_the_real_sets(shared):
    found = {}
    for name in registry.PUBLIC_DATASETS:
        if (shared / "datasets" / name).is_dir():
            dataset = load_dataset(shared / "datasets" / name, name)
            labels = [label for split in dataset.splits.values() for label in split["label"]]
            found[name] = Counts(len(dataset.left), len(dataset.right), len(labels), sum(labels))
    assert found
    assert found == {name: registry.PUBLIC[name].counts for name in found}


def test_workspace_folders(monkeypatch):
    monkeypatch.setenv("ERFLOW_HOME", "")
    assert (home(), data_folder()) == (Path.home() / ".erflow", None)
    monkeypatch.setenv("ERFLOW_HOME", "here")
    assert home() == Path.cwd() / "here"
