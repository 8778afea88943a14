"""A user's own methods: an installed package's entry points, or `methods/NAME.py` in the workspace.

Only the code of a name that is asked for is run, so a broken method stops no other.
"""

import logging
import sys
import threading
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint
from importlib.util import module_from_spec, spec_from_file_location
from inspect import getmembers, isabstract, isclass
from pathlib import Path
from types import ModuleType

from er_core.blocking.base import Blocker
from er_core.blocking.registry import BLOCKERS
from er_core.errors import UserError
from er_core.matching.base import Matcher
from er_core.matching.registry import MATCHERS
from er_core.method import Entry, offered
from er_core.workspace import home

_BUILT_IN = frozenset([*BLOCKERS.entries, *MATCHERS.entries])
_BASES = {"erflow.blockers": Blocker, "erflow.matchers": Matcher}
_REGISTERING = threading.RLock()


def register_own_methods(names: Iterable[str]) -> None:
    """Register those of these names that a package or a file offers. None replaces a built-in method."""
    with _REGISTERING:
        for name in names:
            if name in _BUILT_IN:
                _warn_of_clash(name)
            elif name not in BLOCKERS.entries | MATCHERS.entries:
                _register(name)


def _offers(name: str) -> list[EntryPoint | Path]:
    points = [point for kind in ("blocker", "matcher") for point in offered(kind).select(name=name)]
    return [*points, *(path for path in (home() / "methods").glob("*.py") if path.stem == name)]


def _origin(offer: EntryPoint | Path) -> str:
    if isinstance(offer, Path):
        return str(offer)
    assert offer.dist
    return f"{offer.value} of the package {offer.dist.name}"


@cache
def _warn_of_clash(name: str) -> None:
    for offer in _offers(name):
        logging.getLogger("erflow.progress").warning(
            f"Using erflow's own {name}. {_origin(offer)} has the same name, and needs another."
        )


def _register(name: str) -> None:
    match _offers(name):
        case [Path() as path]:
            _register_file(path)
        case [EntryPoint() as point]:
            _register_entry_point(point)
        case [_, *_] as several:
            origins = " and ".join(sorted(map(_origin, several)))
            raise UserError(f"The name {name!r} is taken by {origins}. Rename or remove all but one.")


def _register_entry_point(point: EntryPoint) -> None:
    origin, base = _origin(point), _BASES[point.group]
    try:
        found = point.load()
    except (Exception, SystemExit) as error:  # another package's import can raise anything
        raise UserError(f"Cannot load {origin}: {type(error).__name__}: {error}") from error
    if not _is_method(found, base, point.name):
        raise UserError(f'{origin} is no {base.__name__} with name = "{point.name}".')
    _add(found, Entry(point.module, point.attr), origin)


def _register_file(path: Path) -> None:
    module = _import(path)
    for class_name, found in getmembers(module):
        if _is_method(found, (Blocker, Matcher), path.stem):
            return _add(found, Entry(module.__name__, class_name), str(path))
    raise UserError(f'{path} holds no Blocker or Matcher with name = "{path.stem}".')


def _import(path: Path) -> ModuleType:
    # Under a name of its own, so that `methods/torch.py` hides no library.
    spec = spec_from_file_location(f"erflow_method_{path.stem.replace('.', '_')}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)  # a fault in the user's code keeps its traceback
    return module


def _is_method(found: object, base: type | tuple[type, ...], name: str) -> bool:
    return isclass(found) and issubclass(found, base) and getattr(found, "name", None) == name


def _add(method: type[Blocker | Matcher], entry: Entry, origin: str) -> None:
    if isabstract(method):
        raise UserError(f"{origin}: {method.__name__} lacks {', '.join(sorted(method.__abstractmethods__))}.")
    (BLOCKERS if issubclass(method, Blocker) else MATCHERS).entries[method.name] = entry
