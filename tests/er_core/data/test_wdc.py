import gzip
import json
import random
import shutil
import tracemalloc
from collections import Counter
from dataclasses import replace

import pytest

from er_core.data import registry, wdc
from er_core.data.clusters import training_clusters
from er_core.data.dataset import load_dataset
from er_core.data.locating import fetch_dataset
from er_core.data.registry import WDC_CORPUS, WDC_DATASETS
from er_core.errors import UserError

CATEGORIES = ["Computers_and_Accessories", "Sports_and_Outdoors", "Shoes", "Jewelry", "Books", None]


def offers(clusters, seed=0):
    rng = random.Random(seed)
    for cluster in range(clusters):
        category = CATEGORIES[cluster % len(CATEGORIES)]
        for member in range(rng.choice([1, 1, 2, 3, 10, 11, 45])):
            yield {
                "id": 100 * cluster + member,
                "cluster_id": cluster,
                "identifiers": [{"/gtin13": f"[answer{cluster}]"}],
                "category": category,
                "title": f"item {cluster} {member}",
                "description": "words " * 40,
                "brand": None,
            }


def packed(lines):
    return gzip.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode(), 1)


def loaded(name):
    return load_dataset(fetch_dataset(name), name)


@pytest.fixture(autouse=True)
def publisher(own_workspace, download_server, monkeypatch):
    monkeypatch.setattr(registry, "WDC_ADDRESS", f"{download_server.url}/{WDC_CORPUS}")
    return download_server


def test_one_download_gives_the_five_sets(publisher, monkeypatch):
    monkeypatch.setitem(registry.WDC, "wdc_mixed", replace(registry.WDC["wdc_mixed"], most_offers=300))
    monkeypatch.setattr(wdc, "CHUNK_ROWS", 70)
    corpus = list(offers(300))
    random.Random(1).shuffle(corpus)
    publisher.body = packed(corpus)
    sets = {name: loaded(name) for name in WDC_DATASETS}

    assert (len(sets), publisher.requests) == (5, 1)
    by_id = {str(offer["id"]): offer for offer in corpus}
    sizes = Counter(str(offer["cluster_id"]) for offer in corpus)
    for data in sets.values():
        assert list(data.left.columns) == ["title", "brand", "price", "description", "specTableContent"]
        assert data.left["title"].to_dict() == {id_: by_id[id_]["title"] for id_ in data.entities.index}
        assert all(str(by_id[id_]["cluster_id"]) == entity for id_, entity in data.entities.items())
        assert all(size == min(sizes[entity], 20) for entity, size in data.entities.value_counts().items())
    for name, category in [("wdc_computers", CATEGORIES[0]), ("wdc_sports", CATEGORIES[1])]:
        whole, small = sets[f"{name}_large"].entities, sets[f"{name}_small"].entities
        assert set(whole) == {str(offer["cluster_id"]) for offer in corpus if offer["category"] == category}
        assert set(small.value_counts()) == {2, 3, 10}
        assert small.to_dict() == training_clusters(whole).to_dict()  # which is what the study draws
    mixed = sets["wdc_mixed"].left.index
    assert {by_id[id_]["category"] for id_ in mixed} == {"Shoes", "Jewelry"}
    assert 280 < len(mixed) <= 300


def test_memory_does_not_grow_with_the_corpus(publisher, tmp_path, monkeypatch):
    monkeypatch.setattr(wdc, "CHUNK_ROWS", 100)
    monkeypatch.setattr(wdc, "TRAINING_CLUSTERS", 10)
    peaks = []
    for run, clusters in enumerate([200, 200, 1600]):  # the first run imports
        publisher.body = packed(offers(clusters))
        (tmp_path / str(run)).mkdir()
        tracemalloc.start()
        wdc.build_sets(tmp_path / str(run))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2 * peaks[1]


def test_awkward_text_survives(publisher):
    titles = ["=1+1", "'=x", 'a "b",\nc\rd', "é 東京", "NULL", "007"]
    offer = next(offers(1))
    lines = [offer | {"id": at, "title": title} for at, title in enumerate([*titles, "a\x00b\ud83dc"])]
    publisher.body = packed(lines)
    found = loaded("wdc_computers_large").left["title"].sort_index().tolist()
    assert found == [*titles, "a b c"]


@pytest.mark.parametrize("fault", ["unavailable", "cut short"])
def test_a_broken_download_keeps_nothing_and_may_be_retried(publisher, own_workspace, fault):
    whole = packed(offers(30))
    publisher.status, publisher.body = (503, b"") if fault == "unavailable" else (200, whole[:-40])
    with pytest.raises(ConnectionError, match=WDC_CORPUS):
        fetch_dataset("wdc_mixed")
    assert not [path for path in (own_workspace / "home" / "datasets").iterdir() if path.is_dir()]
    publisher.status, publisher.body = 200, whole
    assert len(loaded("wdc_mixed").left)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"plain text", "Cannot read"),
        (b"", "no offer"),
        (packed([{"category": "Books"}, {"category": "Shoes"}]), "line 2"),
    ],
)
def test_a_bad_local_copy_is_named(own_workspace, content, message):
    (own_workspace / "data" / WDC_CORPUS).write_bytes(content)
    with pytest.raises(UserError, match=message):
        fetch_dataset("wdc_mixed")


def test_real_offers_from_a_local_copy(shared, own_workspace, publisher):
    sample = shutil.copy(
        shared / "as_published" / "wdc_offers_sample.json.gz", own_workspace / "data" / WDC_CORPUS
    )
    with gzip.open(sample) as lines:
        computers = [offer for offer in map(json.loads, lines) if offer["category"] == CATEGORIES[0]]
    data = loaded("wdc_computers_large")

    assert publisher.requests == 0
    assert len(computers) == 1734
    assert data.entities.to_dict() == {str(offer["id"]): str(offer["cluster_id"]) for offer in computers}
    for field in wdc.FIELDS:
        assert data.left[field].to_dict() == {str(o["id"]): (o[field] or "").strip() for o in computers}
    assert len(loaded("wdc_mixed").left) == 14
