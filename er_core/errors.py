"""The one kind of failure that the user can mend."""

import shlex
import sys
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


class UserError(Exception):
    """Bad input or a bad setting. Never retried; the command prints it and exits with status 2."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that needs an optional extra, or say how to install that."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(f"{error.name} is not installed. {how_to_install(extra)}") from error


def require_extra(library: str, extra: str) -> None:
    """Refuse early, without the seconds that importing the library takes."""
    if not find_spec(library):
        raise UserError(f"{library} is not installed. {how_to_install(extra)}")


def how_to_install(extra: str) -> str:
    """The command names the extra's libraries, so it works wherever erflow itself came from."""
    from importlib.metadata import requires  # slow to import

    declared = (line.partition("; ") for line in requires("erflow") or [])
    libraries = [library for library, _, marker in declared if marker == f"extra == '{extra}'"]
    with_pip, with_uv = (
        [sys.executable, "-m", "pip", "install"],
        ["uv", "pip", "install", "-p", sys.executable],
    )
    command = [*(with_pip if find_spec("pip") else with_uv), *libraries]
    return f"To add erflow's {extra} extra, run: {shlex.join(command)}"
