"""Tables, charts and text as artifacts in Prefect's UI."""

import re
import string
from collections.abc import Iterable, Mapping
from pathlib import Path

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from er_core.evaluation.figures import data_uri
from er_core.evaluation.page import Table

ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in string.punctuation})


def publish_text(title: str, paragraphs: Iterable[str]) -> None:
    create_markdown_artifact("\n\n".join(map(_as_text, paragraphs)), key=_key(title), description=title)


def publish_charts(title: str, stems: Mapping[str, Path]) -> None:
    """As Markdown, because an image artifact prints the whole of its address."""
    images = (f"![{_as_text(name)}]({data_uri(stem.with_suffix('.png'))})" for name, stem in stems.items())
    create_markdown_artifact("\n\n".join(images), key=_key(title), description=title)


def publish_table(table: Table) -> None:
    headings = {name: f"{name} (published)" if name in table.published else name for name in table.columns}
    rows = [{heading: row.get(name, "") for name, heading in headings.items()} for row in table.rows]
    create_table_artifact(rows, key=_key(table.title), description=_as_text(table.note))


def _as_text(text: str) -> str:
    """One line that Markdown shows as it is."""
    return " ".join(text.split()).translate(ESCAPES)


def _key(title: str) -> str:
    return re.sub("[^a-z0-9]+", "-", title.lower())
