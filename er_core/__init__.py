"""Entity resolution on data frames: `block`, `link` and `dedupe`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from er_core.blocking.api import block

__all__ = ["block"]

# Loaded on first use, so that the command line starts without pandas and numba.
_HOMES = {"block": "er_core.blocking.api"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
