"""Splink and bm25s on the people that `erflow generate` makes, for `scale.py`."""

import re
import sys
import time

import numpy as np
import pandas as pd

THRESHOLDS = (0.999, 0.99999, 0.9999999)
"""High, because members of a household agree on much."""
CANDIDATES = 10


def splink(records: str, out: str) -> None:
    """With the cleaning and the rules that a careful user would write. It clusters at several thresholds."""
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    table = pd.read_csv(records, dtype=str)
    for column in ("first_name", "last_name", "address", "city", "email"):
        table[column] = table[column].str.lower()
    table["phone"] = table["phone"].str.replace(r"\D", "", regex=True)
    iso, *others = (
        pd.to_datetime(table["date_of_birth"], format=form, errors="coerce")
        for form in ("%Y-%m-%d", "%m/%d/%Y", "%d %b %Y")
    )
    table["born"] = iso.fillna(others[0]).fillna(others[1]).dt.strftime("%Y-%m-%d")
    keys = [
        ("phone",),
        ("email",),
        ("first_name", "last_name", "city"),
        ("last_name", "born"),
        ("first_name", "born"),
        ("postcode", "born"),
        ("postcode", "last_name"),
        ("postcode", "substr(address, 1, 8)"),
    ]
    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        blocking_rules_to_generate_predictions=[block_on(*key) for key in keys],
        comparisons=[
            compare.NameComparison("first_name"),
            compare.NameComparison("last_name"),
            compare.DateOfBirthComparison("born", input_is_string=True),
            compare.JaroWinklerAtThresholds("address", [0.92]),
            compare.LevenshteinAtThresholds("postcode", 1).configure(term_frequency_adjustments=True),
            compare.LevenshteinAtThresholds("phone", 1),
            compare.LevenshteinAtThresholds("email", 1),
        ],
    )
    linker = Linker(DuckDBAPI().register(table), settings, log_level=40)
    linker.training.estimate_probability_two_random_records_match(
        [block_on("email"), block_on("first_name", "last_name", "born")], recall=0.6
    )
    linker.training.estimate_u_using_random_sampling(max_pairs=1e7)
    for key in (("email",), ("first_name", "last_name", "born")):
        linker.training.estimate_parameters_using_expectation_maximisation(block_on(*key))
    scored = linker.inference.predict(threshold_match_probability=min(THRESHOLDS))
    groupings = {
        f"entity_id_{threshold}": linker.clustering.cluster_pairwise_predictions_at_threshold(
            scored, threshold
        )
        .as_pandas_dataframe()
        .set_index("id")["cluster_id"]
        for threshold in THRESHOLDS
    }
    pd.DataFrame(groupings).to_csv(out, index_label="id")


def bm25s(records: str, out: str, queries: str) -> None:
    """Words, and the numba backend on two threads. Prints the seconds to read and index, and to search."""
    from bm25s import BM25

    def indexed(documents: list[list[str]]) -> BM25:
        (index := BM25(k1=1.2, backend="numba")).index(documents, show_progress=False)
        return index

    indexed([["a"], ["b"]]).retrieve([["a"]], k=1, show_progress=False, n_threads=2)  # compiling is not timed
    start = time.perf_counter()
    table = pd.read_csv(records, dtype=str, keep_default_na=False, index_col="id")
    documents = [re.findall(r"\w+", " ".join(row).lower()) or ["_"] for row in table.to_numpy()]
    index, ready = indexed(documents), time.perf_counter()
    asked = np.random.default_rng(0).permutation(len(table))[: int(queries)]
    hits, _ = index.retrieve(
        [documents[row] for row in asked], k=CANDIDATES + 1, show_progress=False, n_threads=2
    )
    done = time.perf_counter()
    others = [
        [hit for hit in found if hit != row][:CANDIDATES] for row, found in zip(asked, hits, strict=True)
    ]
    pairs = {"left_id": table.index[asked.repeat(CANDIDATES)], "right_id": table.index[np.ravel(others)]}
    pd.DataFrame(pairs).to_csv(out, index=False)
    print(ready - start, done - ready)


if __name__ == "__main__":
    {"splink": splink, "bm25s": bm25s}[sys.argv[1]](*sys.argv[2:])
