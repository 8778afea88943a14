"""Looking a blocker or a matcher up by name."""

import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from er_core.errors import UserError, import_extra
from er_core.method import Method
from er_core.own_methods import find_own_method, offered, warn_of_clash
from er_core.storage import read_json

M = TypeVar("M", bound=Method)

_REGISTERING = threading.RLock()


@dataclass(frozen=True)
class Entry:
    """Where a method lives, and the extra that installs what it imports."""

    module: str
    class_name: str
    extra: str = "neural"


class Registry(Generic[M]):
    """The methods of one base class. A method's module is imported only when it is asked for."""

    def __init__(self, kind: str, base: type, entries: dict[str, Entry]) -> None:
        self.kind, self.base, self.entries = kind, base, entries
        self._built_in = frozenset(entries)

    def names(self) -> list[str]:
        """Those registered so far, then those that installed packages offer."""
        return list(dict.fromkeys([*self.entries, *(point.name for point in offered(self.kind))]))

    def find(self, name: str) -> Entry | None:
        """A user's own method is registered as it is found. None replaces a built-in one."""
        with _REGISTERING:
            if name in self._built_in:
                warn_of_clash(name)
            elif not self._is_loaded(name) and (own := find_own_method(name, self.kind, self.base)):
                self.entries[name] = Entry(*own)
            return self.entries.get(name)

    def _is_loaded(self, name: str) -> bool:
        """An entry is not enough: a worker is sent a copy of the registry, and must run the file itself."""
        return name in self.entries and self.entries[name].module in sys.modules

    def unknown(self, name: str) -> UserError:
        return UserError(f"There is no {self.kind} {name!r}. Choose from: {', '.join(self.names())}.")

    def lookup(self, name: str) -> type[M]:
        if not (entry := self.find(name)):
            raise self.unknown(name)
        return getattr(import_extra(entry.module, entry.extra), entry.class_name)

    def create(self, name: str, settings: Mapping[str, Any] | None = None, profile: str = "cpu") -> M:
        return self.lookup(name).configured(settings or {}, profile)

    def load(self, folder: Path) -> M:
        saved = read_json(folder / "method.json")
        method = self.lookup(saved["name"])(**saved["settings"])
        method._load_state(folder)
        return method
