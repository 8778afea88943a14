"""The look of every chart, and how one is saved and embedded. Matplotlib loads only when one is drawn."""

import base64
import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
MARKERS = "osD^v<>P"
STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#9aa4b0",
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "font.size": 9,
    "grid.color": "#e6e9ee",
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "markers.fillstyle": "none",  # so that equal curves both show
    "text.parse_math": False,  # a $ in a user's name is text
}


@contextmanager
def chart(stem: Path, title: str, size: tuple[float, float] = (4.6, 3.2)) -> Iterator["Axes"]:
    """Axes to draw on, saved as SVG for the page and as PNG for Prefect, which shows no SVG."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(STYLE):
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.subplots()
        axes.set_prop_cycle(color=COLOURS, marker=list(MARKERS))
        axes.set_title(title)
        yield axes
        figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
        figure.savefig(stem.with_suffix(".png"), dpi=110)


def data_uri(image: Path) -> str:
    return f"data:{mimetypes.guess_type(image)[0]};base64,{base64.b64encode(image.read_bytes()).decode()}"
