"""Entity resolution on data frames: `block`, `link` and `dedupe`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from er_core.blocking.api import block
    from er_core.data.grid import ReadOptions
    from er_core.errors import UserError
    from er_core.resolve.api import dedupe, link
    from er_core.resolve.lookup import Lookup

__all__ = ["Lookup", "ReadOptions", "UserError", "block", "dedupe", "link"]

# Loaded on first use, so that the command line starts without pandas and numba.
_HOMES = {
    "Lookup": "er_core.resolve.lookup",
    "ReadOptions": "er_core.data.grid",
    "UserError": "er_core.errors",
    "block": "er_core.blocking.api",
    "dedupe": "er_core.resolve.api",
    "link": "er_core.resolve.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
