"""A user's own methods: `methods/NAME.py` in the workspace holds the blocker or matcher called NAME."""

import sys
from collections.abc import Iterable
from importlib.util import module_from_spec, spec_from_file_location
from inspect import getmembers, isabstract, isclass
from pathlib import Path
from types import ModuleType
from typing import cast

from er_core.blocking.base import Blocker
from er_core.blocking.registry import BLOCKERS
from er_core.errors import UserError
from er_core.matching.base import Matcher
from er_core.matching.registry import MATCHERS
from er_core.method import Entry
from er_core.workspace import home


def register_own_methods(names: Iterable[str]) -> None:
    """Only the files of these names are run, and none replaces a method that is registered already."""
    wanted = set(names) - {*BLOCKERS.entries, *MATCHERS.entries}
    for path in sorted((home() / "methods").glob("*.py")):
        if path.stem in wanted:
            _register(path, _import(path))


def _import(path: Path) -> ModuleType:
    # Under a name of its own, so that `methods/torch.py` hides no library.
    spec = spec_from_file_location(f"erflow_method_{path.stem.replace('.', '_')}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)  # a fault in the user's code keeps its traceback
    return module


def _register(path: Path, module: ModuleType) -> None:
    for class_name, found in getmembers(module, isclass):
        if issubclass(found, Blocker | Matcher) and getattr(found, "name", None) == path.stem:
            if isabstract(found):
                raise UserError(f"{path}: {class_name} lacks {', '.join(sorted(found.__abstractmethods__))}.")
            registry = BLOCKERS if issubclass(found, Blocker) else MATCHERS
            cast(dict[str, Entry], registry.entries)[path.stem] = Entry(module.__name__, class_name)
            return
    raise UserError(f'{path} holds no Blocker or Matcher with name = "{path.stem}".')
