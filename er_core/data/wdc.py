"""The blocking study's five sets, from one pass over the WDC product corpus.

The corpus is never held, in memory or on disk. The offers of the wanted categories wait in a scratch SQLite
database, since an offer's place in a set depends on the rest of its cluster.
"""

import gzip
import json
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from http.client import HTTPException
from pathlib import Path
from typing import Any, BinaryIO
from urllib.request import urlopen

import pandas as pd

from er_core.data import registry
from er_core.data.clusters import MAX_CLUSTER_SIZE, TRAINING_CLUSTERS, TRAINING_SIZES, lot, training_clusters
from er_core.data.fetching import TIMEOUT_SECONDS
from er_core.data.formulas import escape_formulas
from er_core.errors import UserError
from er_core.workspace import data_folder

FIELDS = ("title", "brand", "price", "description", "specTableContent")
"""The study's choice. Clusters were built from `identifiers`, so that field is the answer."""
CHUNK_ROWS = 5_000
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")  # JSON can spell these, and a CSV file cannot hold them

# A cluster keeps its first offers by lot, and a set its first clusters by lot.
_CHOOSE = """
CREATE TABLE chosen AS
WITH kept AS (
    SELECT row, cluster FROM (
        SELECT rowid AS row, cluster, row_number() OVER (PARTITION BY cluster ORDER BY lot(id)) AS place
        FROM offers WHERE dataset = :dataset
    ) WHERE place <= :cluster_size
)
SELECT row, cluster FROM (
    SELECT row, cluster, count(*) OVER (ORDER BY lot(cluster)) AS so_far FROM kept
) WHERE :most IS NULL OR so_far <= :most
"""
_FIRST_FITTING = """
SELECT row, cluster FROM chosen WHERE cluster IN (
    SELECT cluster FROM chosen GROUP BY cluster HAVING count(*) BETWEEN ? AND ? ORDER BY lot(cluster) LIMIT ?
)
"""
_CHOSEN = "FROM chosen JOIN offers ON offers.rowid = row"


def build_sets(folder: Path) -> None:
    """Write each set into a subfolder of its name."""
    scratch = folder / "offers.sqlite"
    with closing(sqlite3.connect(scratch)) as database:
        database.create_function("lot", 1, lot, deterministic=True)
        database.execute(f"CREATE TABLE offers (dataset, id, cluster, {', '.join(FIELDS)})")
        _load_corpus(database)
        for name, declared in registry.WDC.items():
            limits = {"dataset": name, "cluster_size": MAX_CLUSTER_SIZE, "most": declared.most_offers}
            database.execute(_CHOOSE, limits)
            _write_chosen(database, folder / name)
            if declared.sample:
                _keep_training_clusters(database)
                _write_chosen(database, folder / declared.sample)
            database.execute("DROP TABLE chosen")
    scratch.unlink()


def _load_corpus(database: sqlite3.Connection) -> None:
    def load(stream: BinaryIO, origin: object) -> None:
        with stream, gzip.open(stream) as lines, database:
            marks = ", ".join("?" * (3 + len(FIELDS)))
            database.executemany(f"INSERT INTO offers VALUES ({marks})", _wanted_offers(lines, origin))
        if not database.total_changes:  # gzip takes an empty stream for a whole one
            raise EOFError("it holds no offer of the study's categories")

    root = data_folder()
    if root and (copy := root / registry.WDC_CORPUS).is_file():
        try:
            return load(copy.open("rb"), copy)
        except (OSError, EOFError, zlib.error) as error:
            raise UserError(f"Cannot read {copy}: {error}.") from error
    try:
        load(urlopen(registry.WDC_ADDRESS, timeout=TIMEOUT_SECONDS), registry.WDC_ADDRESS)
    except (OSError, EOFError, zlib.error, HTTPException) as error:
        raise ConnectionError(
            f"Could not download {registry.WDC_ADDRESS} ({error}). "
            "Without a network, put that file in the ERFLOW_DATA folder."
        ) from error


def _wanted_offers(lines: Iterable[bytes], origin: object) -> Iterator[list[str]]:
    dataset_of = {category: name for name, wdc in registry.WDC.items() for category in wdc.categories}
    for number, line in enumerate(lines, start=1):
        if line.isspace():
            continue
        try:
            offer = json.loads(line)
            if name := dataset_of.get(offer["category"]):
                yield [name, *map(_text, (offer["id"], offer["cluster_id"], *map(offer.get, FIELDS)))]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"{origin}, line {number}: not an offer in JSON, with id, cluster_id and category."
            ) from error


def _text(value: Any) -> str:
    return "" if value is None else _NOT_TEXT.sub(" ", str(value)).strip()


def _keep_training_clusters(database: sqlite3.Connection) -> None:
    """The same ones as from the whole category: they are the first by lot, and at most half."""
    limits = (*TRAINING_SIZES, 2 * TRAINING_CLUSTERS)
    entities = pd.read_sql(_FIRST_FITTING, database, index_col="row", params=limits)["cluster"]
    training_clusters(entities).to_frame().to_sql("chosen", database, if_exists="replace")


def _write_chosen(database: sqlite3.Connection, folder: Path) -> None:
    """In the order of the lots, since the corpus lists a cluster's offers together."""
    folder.mkdir()
    for stem, columns in {"records": ", ".join(FIELDS), "entities": "chosen.cluster AS entity"}.items():
        query = f"SELECT id, {columns} {_CHOSEN} ORDER BY lot(id)"
        with (folder / f"{stem}.csv").open("w", encoding="utf-8", newline="") as file:
            for number, rows in enumerate(pd.read_sql(query, database, chunksize=CHUNK_ROWS, dtype="str")):
                rows.apply(escape_formulas).to_csv(
                    file, header=number == 0, index=False, lineterminator="\r\n"
                )
