"""A fingerprint of the code that a module can reach, found by reading source and importing nothing."""

import ast
import sys
from collections.abc import Iterable
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

from er_core.stages.digest import digest_file

# A stage names the one method that it runs, so registering another must not change its key.
METHOD_LISTS = frozenset({"er_core.blocking.registry", "er_core.matching.registry"})
DISTRIBUTIONS = {"sklearn": "scikit-learn"}


def code_fingerprint(modules: Iterable[str]) -> dict[str, str]:
    """A digest for each module reached within the given modules' packages; a version for each library."""
    waiting = list(modules)
    own_packages = {_top_level(module) for module in waiting}
    found: dict[str, str] = {}
    while waiting:
        module = waiting.pop()
        package = _top_level(module)
        if module in found or module in METHOD_LISTS or package in sys.stdlib_module_names:
            continue
        if package not in own_packages:
            found[package] = _version(package)
        elif source := _source_file(module):
            found[module], imports = _read_module(module, source)
            waiting.extend(imports)
    return found


def _top_level(module: str) -> str:
    return module.partition(".")[0]


@cache
def _version(package: str) -> str:
    try:
        return metadata.version(DISTRIBUTIONS.get(package, package))
    except metadata.PackageNotFoundError:
        return "not installed"


@cache
def _source_file(module: str) -> Path | None:
    """None for a name that `from package import name` finds to be no module."""
    package, *below = module.split(".")
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return None
    if not below:
        return Path(spec.origin)
    base = Path(spec.origin).parent.joinpath(*below)
    return next((path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()), None)


@cache
def _read_module(module: str, source: Path) -> tuple[str, frozenset[str]]:
    """A module's digest, and what it imports anywhere, inside functions too."""
    parent = module if source.name == "__init__.py" else module.rpartition(".")[0]
    imports: set[str] = set()
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            imports.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), parent)
            imports.update([origin, *(f"{origin}.{alias.name}" for alias in node.names)])
    return digest_file(source), frozenset(imports)
