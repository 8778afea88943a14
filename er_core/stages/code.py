"""A fingerprint of the code that a module can reach, found by reading source and importing nothing."""

import ast
import platform
import sys
import threading
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from er_core.digest import digest_file
from er_core.stages.libraries import library_versions

# A stage names the one method that it runs, so registering another must not change its key.
METHOD_LISTS = frozenset({"er_core.blocking.registry", "er_core.matching.registry"})
IMPORTERS = frozenset({"import_extra", "import_module"})
# Stages side by side would each read the same files, and ast.parse is not thread-safe in early Python 3.11.
_READING = threading.RLock()


class Reach(NamedTuple):
    modules: dict[str, str]
    """The digest of each module in the given modules' packages, or in a package that nothing installed."""
    libraries: dict[str, str]
    """The version of Python, of each library imported, and of what those require."""


def code_fingerprint(modules: Iterable[str]) -> dict[str, str]:
    reached = reach(modules)
    return reached.libraries | reached.modules


def reach(modules: Iterable[str]) -> Reach:
    with _READING:
        return _reach(modules)


def _reach(modules: Iterable[str]) -> Reach:
    waiting = list(modules)
    own_packages = {_top_level(module) for module in waiting}
    found, seen = Reach({}, {"python": platform.python_version()}), set()
    while waiting:
        module = waiting.pop()
        package = _top_level(module)
        if module in seen or package in sys.stdlib_module_names:
            continue
        seen.add(module)
        if package not in {"er_core", *own_packages} and (versions := library_versions(package)):
            found.libraries.update(versions)
        elif source := _source_file(module):
            digest, imports = _read_module(module, source)
            if module not in METHOD_LISTS:
                found.modules[module] = digest
            waiting.extend(imports)
    return found


def _top_level(module: str) -> str:
    return module.partition(".")[0]


@cache
def _source_file(module: str) -> Path | None:
    """None for a name that `from package import name` finds to be no module."""
    package, *below = module.split(".")
    spec = find_spec(package)
    if spec is None:
        return None
    if not below:
        return Path(spec.origin) if spec.origin else None  # a namespace package has only folders
    bases = (Path(folder, *below) for folder in spec.submodule_search_locations or [])
    files = (path for base in bases for path in (base / "__init__.py", base.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


@cache
def _read_module(module: str, source: Path) -> tuple[str, frozenset[str]]:
    """The digest of a module with any JSON file of its name, and what it imports, inside functions too."""
    parent = module if source.name == "__init__.py" else module.rpartition(".")[0]
    imports: set[str] = set()
    for node in ast.walk(ast.parse(source.read_bytes() if source.suffix == ".py" else "")):
        match node:
            case ast.Import():
                imports.update(alias.name for alias in node.names)
            case ast.ImportFrom():
                origin = resolve_name("." * node.level + (node.module or ""), parent)
                imports.update([origin, *(f"{origin}.{alias.name}" for alias in node.names)])
            case ast.Call(ast.Name(call) | ast.Attribute(attr=call), [ast.Constant(str(name)), *_]):
                if call in IMPORTERS:
                    imports.add(resolve_name(name, parent))
    files = filter(Path.is_file, [source, source.with_suffix(".json")])
    return "".join(map(digest_file, files)), frozenset(imports)
