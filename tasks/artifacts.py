"""Tables and charts as Markdown artifacts, the one kind that shows both in Prefect's UI."""

import re
import string
from collections.abc import Iterable
from pathlib import Path

from prefect.artifacts import create_markdown_artifact

from er_core.evaluation.figures import data_uri
from er_core.evaluation.page import Table

ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in string.punctuation})


def as_text(text: str) -> str:
    """One line that Markdown shows as it is."""
    return " ".join(text.split()).translate(ESCAPES)


def markdown_table(table: Table) -> str:
    columns = table.columns
    headings = [f"{column} (published)" if column in table.published else column for column in columns]
    alignment = [":--" if position < table.label_columns else "--:" for position in range(len(columns))]
    cells = ([as_text(row.get(column, "")) for column in columns] for row in table.rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in (map(as_text, headings), alignment, *cells))


def markdown_image(description: str, stem: Path) -> str:
    return f"![{as_text(description)}]({data_uri(stem.with_suffix('.png'))})"


def publish(title: str, paragraphs: Iterable[str]) -> None:
    key = re.sub("[^a-z0-9]+", "-", title.lower())
    create_markdown_artifact("\n\n".join(paragraphs), key=key, description=title)
