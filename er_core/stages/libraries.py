"""The versions of the installed libraries that an import can run."""

from functools import cache
from importlib import metadata
from importlib.util import find_spec

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# These spare the common cases a search through every installed file.
DISTRIBUTIONS = {"sklearn": ["scikit-learn"], "faiss": ["faiss-cpu", "faiss-gpu"]}

_installed_packages = cache(metadata.packages_distributions)


@cache
def library_versions(package: str) -> dict[str, str]:
    """The distribution that provides a top-level package, and all that it requires. Empty if none does."""
    waiting = [name for name in DISTRIBUTIONS.get(package, [package]) if _described(name)]
    if not waiting and find_spec(package):
        waiting = list(_installed_packages().get(package, []))
    versions: dict[str, str] = {}
    while waiting:
        name = canonicalize_name(waiting.pop())
        if name not in versions and (described := _described(name)):
            versions[name], required = described
            waiting.extend(required)
    return versions


@cache
def _described(distribution: str) -> tuple[str, list[str]] | None:
    """A distribution's version, and what it requires here with no extras."""
    try:
        fields = metadata.metadata(distribution)
    except metadata.PackageNotFoundError:
        return None
    required = (Requirement(line) for line in fields.get_all("Requires-Dist", []) if "extra ==" not in line)
    return fields["Version"], [each.name for each in required if not each.marker or each.marker.evaluate()]
