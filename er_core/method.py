"""What blockers and matchers share: settings, saving, and look-up by name."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from er_core.errors import UserError, import_extra
from er_core.storage import read_json, write_json

TRAINING_LOG = "erflow.training"


@dataclass
class Method(ABC):
    """A dataclass whose fields are its settings. `__post_init__` checks them; `fit` does the work."""

    name: ClassVar[str]
    profiles: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Settings that a profile (`cpu`, `paper`) changes from the fields' defaults."""
    seeded: ClassVar[bool] = True
    """False if `fit` ignores its seed, so that a sweep can share one fit between seeds."""

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def require(self, condition: bool, message: str) -> None:
        """Refuse a bad setting."""
        if not condition:
            raise UserError(f"{self.name}: {message}")

    def resume_from(self, folder: Path) -> Self:
        """Offer `fit` a scratch folder that survives a crash, to keep its checkpoints in and resume from.

        Long training also reports its progress to the logger named `TRAINING_LOG`, at level INFO.
        """
        return self

    def save(self, folder: Path) -> None:
        write_json(folder / "method.json", {"name": self.name, "settings": self.settings()})
        self._save_state(folder)

    @abstractmethod
    def _save_state(self, folder: Path) -> None:
        """Write what `fit` learned."""

    @abstractmethod
    def _load_state(self, folder: Path) -> None:
        """Read what `_save_state` wrote."""

    @classmethod
    def configured(cls, settings: Mapping[str, Any], profile: str = "cpu") -> Self:
        """An unfitted method, with the names and types of its settings checked."""
        known = [field.name for field in fields(cls)]
        if unknown := sorted(set(settings) - set(known)):
            raise UserError(f"{cls.name} has no setting {unknown[0]!r}. Its settings: {', '.join(known)}.")
        chosen = {**cls.profiles.get(profile, {}), **settings}
        if not chosen:
            return cls()
        from pydantic import TypeAdapter, ValidationError  # slow to import, and defaults need no check

        try:
            return TypeAdapter(cls).validate_python(chosen)
        except ValidationError as error:
            problem = error.errors()[0]
            raise UserError(f"{cls.name}: {problem['loc'][0]}: {problem['msg']}") from error


M = TypeVar("M", bound=Method)


@dataclass(frozen=True)
class Entry:
    """Where a method lives, and the extra that installs what it imports."""

    module: str
    class_name: str
    extra: str = "neural"


@cache
def offered(kind: str) -> EntryPoints:
    """What installed packages declare in the entry point group `erflow.blockers` or `erflow.matchers`."""
    return entry_points(group=f"erflow.{kind}s")


@dataclass(frozen=True)
class Registry(Generic[M]):
    """Methods by name. A method's module is imported only when it is asked for."""

    kind: str
    entries: dict[str, Entry]

    def names(self) -> list[str]:
        """Those registered so far, then those that installed packages offer."""
        return list(dict.fromkeys([*self.entries, *(point.name for point in offered(self.kind))]))

    def lookup(self, name: str) -> type[M]:
        from er_core.sweep.own_methods import register_own_methods  # which imports the registries

        register_own_methods([name])
        if name not in self.entries:
            raise UserError(f"There is no {self.kind} {name!r}. Choose from: {', '.join(self.names())}.")
        entry = self.entries[name]
        return getattr(import_extra(entry.module, entry.extra), entry.class_name)

    def create(self, name: str, settings: Mapping[str, Any] | None = None, profile: str = "cpu") -> M:
        return self.lookup(name).configured(settings or {}, profile)

    def load(self, folder: Path) -> M:
        saved = read_json(folder / "method.json")
        method = self.lookup(saved["name"])(**saved["settings"])
        method._load_state(folder)
        return method
