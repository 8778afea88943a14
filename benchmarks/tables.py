"""Print the report's tables as Markdown, from the results.csv of one or more sweeps or studies.

    python benchmarks/tables.py RESULTS.csv... [--only Blocking,Matching] [--notes]

A result that stands in several files counts once, with the last file's seconds.
"""

import argparse
import sys

import pandas as pd

from er_core.evaluation.page import Table
from er_core.evaluation.summaries import CELL
from er_core.evaluation.sweep_tables import result_tables

RESULT = [*CELL, "seed", "k", "metric"]


def read_results(paths: list[str]) -> pd.DataFrame:
    types = dict.fromkeys(CELL, "str") | {"k": "Int64"}
    blank = {"k": "", "threads": ""}
    results = pd.concat(
        [pd.read_csv(path, dtype=types, keep_default_na=False, na_values=blank) for path in paths],
        ignore_index=True,
    )
    quality = results[~results["metric"].str.endswith("_seconds")]
    for rows, key, column in [(results, CELL, "config"), (quality, RESULT, "value")]:
        versions = rows.drop_duplicates([*key, column])
        for clash in versions[versions.duplicated(key)].head(1).itertuples():
            sys.exit(
                f"The files differ in {clash.method}'s {column} on {clash.dataset}. Give them one by one."
            )
    return results.drop_duplicates(RESULT, keep="last")


def markdown(table: Table) -> str:
    columns = table.columns
    lines = [
        [f"{name} (published)" if name in table.published else name for name in columns],
        ["---" if place < table.label_columns else "--:" for place in range(len(columns))],
        *([row.get(name, "") for name in columns] for row in table.rows),
    ]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+")
    parser.add_argument("--only", metavar="TITLE,TITLE", help="print just these tables")
    parser.add_argument("--notes", action="store_true", help="print each table's note too")
    arguments = parser.parse_args()
    results = read_results(arguments.results)
    for table in result_tables(results, stability=results["seed"].nunique() > 1):
        if not arguments.only or table.title.lower() in arguments.only.lower().split(","):
            print(
                f"### {table.title}", *[table.note] * arguments.notes, markdown(table), sep="\n\n", end="\n\n"
            )


if __name__ == "__main__":
    main()
