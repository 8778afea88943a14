"""The one kind of failure that the user can mend."""

from importlib import import_module
from types import ModuleType


class UserError(Exception):
    """Bad input or a bad setting. Never retried; the command prints it and exits with status 2."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that needs an optional extra, or say how to install that."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"{error.name} is not installed. In erflow's source folder, run: pip install '.[{extra}]'"
        ) from error
