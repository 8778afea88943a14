"""Which files make up a data set's folder."""

from pathlib import Path

from er_core.errors import UserError

SPLITS = ("train", "valid", "test")
TWO_TABLES = ("tableA", "tableB")
TWO_TABLE_FILES = (*TWO_TABLES, *SPLITS, "matches")
ONE_TABLE_FILES = ("records", "entities")


def find_files(folder: Path) -> dict[str, Path]:
    """The files that are there, by their names without `.csv` or `.csv.gz`."""
    for tables, stems in ((TWO_TABLES, TWO_TABLE_FILES), (("records",), ONE_TABLE_FILES)):
        files = {
            stem: path
            for stem in stems
            for path in (folder / f"{stem}.csv.gz", folder / f"{stem}.csv")
            if path.is_file()
        }
        if all(table in files for table in tables):
            return files
    raise UserError(f"{folder} is not a data set: it needs tableA.csv and tableB.csv, or records.csv.")
