"""What wide.py runs for each feature, through each interface that it has."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wide_inputs import Input

LOOKUPS = 200
FLOWS = {"sweep": "benchmark_sweep", "study": "generalization_study"}
"""The other features that have a flow use `resolve`."""


@dataclass
class Ways:
    command: list[object] = field(default_factory=list)
    python: str = ""
    """A script that has `er_core`, and `read(path)` to give a data frame."""
    flow: dict[str, Any] = field(default_factory=dict)
    """The parameters of the flow, and of its deployment."""


_ALL = ("command", "python", "flow", "deployment")
INTERFACES = {
    "generate": ("command", "python"),
    "block": ("command", "python"),
    "link": _ALL,
    "dedupe": _ALL,
    "rerun": _ALL,
    "saved-model": _ALL,
    "evaluate": ("command",),
    "explain": ("command",),
    "review-start": ("command",),
    "lookup": ("python",),
    "sweep": ("command", "flow", "deployment"),
    "study": ("command", "flow", "deployment"),
}


def ways(feature: str, data: Input, out: Path, result: Callable[[], Path]) -> Ways:
    """`result()` gives the folder of an earlier dedupe of this input. For a rerun, `out` is a copy of it."""
    match feature:
        case "generate":
            script = f"from er_core.data.generator import generate; generate({str(out)!r}, {data.rows})"
            return Ways(["generate", "--rows", data.rows, "--out", out], script)
        case "block":
            tables = data.sides if data.name == "tiny-huge" else [data.table]
            return Ways(["block", *tables, "--out", out / "pairs.csv"], _call("block", tables))
        case "link":
            flow = {"inputs": list(map(str, data.sides)), "mode": "link"}
            return Ways(["link", *data.sides, "--out", out], _call("link", data.sides) + ".clusters", flow)
        case "dedupe" | "rerun":
            ending = f".save({str(out)!r})" if feature == "rerun" else ".clusters"
            script = _call("dedupe", [data.table]) + ending
            return Ways(["dedupe", data.table, "--out", out], script, {"inputs": [str(data.table)]})
        case "saved-model":
            model = str(result() / "model")
            return Ways(
                ["dedupe", data.table, "--model", model, "--out", out],
                _call("dedupe", [data.table], f"model={model!r}") + ".clusters",
                {"inputs": [str(data.table)], "model": model},
            )
        case "evaluate":
            return Ways(["evaluate", result(), "--truth", data.truth])
        case "explain":
            return Ways(["explain", result(), 0, 1])
        case "review-start":
            return Ways(["review", result(), "--no-browser"])
        case "lookup":
            records = f"read({str(data.table)!r}, nrows={LOOKUPS}).to_dict('records')"
            return Ways(python=f"list(map(er_core.Lookup({str(result())!r}).match, {records}))")
        case "sweep":
            options = ["--datasets", data.dataset, "--seeds", 1, "--out", out]
            return Ways(["sweep", *options], flow={"datasets": [data.dataset], "seeds": 1})
        case "study":
            options = ["--datasets", data.dataset, "--matchers", "contrast", "--seeds", 2, "--out", out]
            flow = {"study": "stability", "datasets": [data.dataset], "matchers": ["contrast"], "seeds": 2}
            return Ways(["study", "stability", *options], flow=flow)
    raise ValueError(feature)


def python_script(body: str) -> str:
    return f"""import er_core, pandas as pd
def read(path, **options):
    reader = pd.read_excel if path.endswith(".xlsx") else pd.read_csv
    return reader(path, dtype="str", keep_default_na=False, **options)
{body}"""


def flow_script(flow: str, parameters: dict[str, Any]) -> str:
    return f"""from deployments.server import any_server
with any_server():
    from flows.{flow} import {flow}
    {flow}(**{parameters!r})"""


def _call(function: str, tables: Iterable[Path], *more: str) -> str:
    return f"er_core.{function}({', '.join([*(f'read({str(path)!r})' for path in tables), *more])})"
