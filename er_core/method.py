"""What blockers and matchers share: settings and saving."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from er_core.errors import UserError
from er_core.storage import write_json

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
