"""What every report shares: tables of text, and one self-contained, escaped HTML page."""

from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    rows: list[dict[str, str]]
    """Cells by column heading. A row may lack some."""
    label_columns: int = 1
    """How many of the first columns hold names, not figures."""
    published: tuple[str, ...] = ()
    """The headings of figures that erflow did not measure."""

    @property
    def columns(self) -> list[str]:
        headings = dict.fromkeys(heading for row in self.rows for heading in row)
        return sorted(headings, key=lambda heading: heading in self.published)


def render_page(template: str, **content: Any) -> str:
    """Fill a template that extends `page.html`."""
    environment = Environment(
        loader=PackageLoader("er_core.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(content)
