"""A user's own methods: an installed package's entry points, or `methods/NAME.py` in the workspace.

Only the code of a name that is asked for is run, so a broken method stops no other.
"""

import logging
import sys
from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from inspect import getmembers, isabstract, isclass
from pathlib import Path
from types import ModuleType

from er_core.errors import UserError
from er_core.method import Method
from er_core.workspace import home

Address = tuple[str, str]
"""A module, and the name of a class in it."""


@cache
def offered(kind: str) -> EntryPoints:
    """What installed packages declare in the entry point group `erflow.blockers` or `erflow.matchers`."""
    return entry_points(group=f"erflow.{kind}s")


def find_own_method(name: str, kind: str, base: type) -> Address | None:
    """None if nothing offers the name, or if it is a method of the other kind."""
    match _offers(name):
        case [Path() as path]:
            return _in_file(path, base)
        # Not by its class, which is another once Dask has imported the backport of importlib.metadata.
        case [point] if not isinstance(point, Path) and name in offered(kind).names:
            return _in_package(point, base)
        case [_, _, *_] as several:
            origins = " and ".join(sorted(map(_origin, several)))
            raise UserError(f"The name {name!r} is taken by {origins}. Rename or remove all but one.")
    return None


@cache
def warn_of_clash(built_in: str) -> None:
    for offer in _offers(built_in):
        logging.getLogger("erflow.progress").warning(
            f"Using erflow's own {built_in}. {_origin(offer)} has the same name, and needs another."
        )


def _offers(name: str) -> list[EntryPoint | Path]:
    points = [point for kind in ("blocker", "matcher") for point in offered(kind).select(name=name)]
    return [*points, *(path for path in (home() / "methods").glob("*.py") if path.stem == name)]


def _origin(offer: EntryPoint | Path) -> str:
    if isinstance(offer, Path):
        return str(offer)
    assert offer.dist
    return f"{offer.value} of the package {offer.dist.name}"


def _in_package(point: EntryPoint, base: type) -> Address:
    origin = _origin(point)
    try:
        found = point.load()
    except (Exception, SystemExit) as error:  # another package's import can raise anything
        raise UserError(f"Cannot load {origin}: {type(error).__name__}: {error}") from error
    if not _is_method(found, base, point.name):
        raise UserError(f'{origin} is no {base.__name__} with name = "{point.name}".')
    _check_finished(found, origin)
    return point.module, point.attr


def _in_file(path: Path, base: type) -> Address | None:
    module = _import(path, path.read_bytes())
    for class_name, found in getmembers(module):
        if _is_method(found, Method, path.stem):
            _check_finished(found, str(path))
            return (module.__name__, class_name) if issubclass(found, base) else None
    raise UserError(f'{path} holds no Blocker or Matcher with name = "{path.stem}".')


@cache
def _import(path: Path, _source: bytes) -> ModuleType:
    """Once for each version of a file, though both registries may ask."""
    # Under a name of its own, so that `methods/torch.py` hides no library.
    spec = spec_from_file_location(f"erflow_method_{path.stem.replace('.', '_')}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)  # a fault in the user's code keeps its traceback
    return module


def _is_method(found: object, base: type, name: str) -> bool:
    return isclass(found) and issubclass(found, base) and getattr(found, "name", None) == name


def _check_finished(method: type[Method], origin: str) -> None:
    if isabstract(method):
        raise UserError(f"{origin}: {method.__name__} lacks {', '.join(sorted(method.__abstractmethods__))}.")
