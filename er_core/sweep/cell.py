"""A cell of a sweep: one method, fitted once, on one data set."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from er_core.stages.store import Facts, Output, StageStore
from er_core.sweep.config import Search
from er_core.sweep.snapshot import Snapshot


@dataclass(frozen=True)
class MethodSpec:
    """All that a sweep needs to know about a method without importing it."""

    label: str
    """Its name in the results, which for a variant is not `name`."""
    name: str
    module: str
    settings: dict[str, Any]
    files: dict[str, str]
    """The digest of each file or folder that a setting names, and the revision of a model on the hub."""
    seeded: bool
    uses_labels: bool
    search: Search

    @property
    def transfers(self) -> bool:
        return transfers(self.settings)


def transfers(settings: Iterable[str]) -> bool:
    """A blocker that trains in `steps` carries a model to other data; any other is fitted per table."""
    return "steps" in settings


@dataclass(frozen=True)
class Cell:
    store: StageStore
    data: Snapshot
    method: MethodSpec
    seeds: tuple[int, ...]
    """The seeds that this fit stands for: all of them, if the method ignores its seed."""
    trained_elsewhere: Snapshot | None = None
    """The data set that the method was fitted to, if that is not `data`."""

    def __str__(self) -> str:
        origin = f" · trained on {self.trained_elsewhere.name}" if self.trained_elsewhere else ""
        seed = f" · seed {self.seeds[0]}" if self.method.seeded else ""
        return f"{self.method.label} · {self.data.name}{origin}{seed}"

    @property
    def trained_on(self) -> Snapshot:
        return self.trained_elsewhere or self.data

    def applied_to(self, data: Snapshot) -> "Cell":
        """The same fit, measured on another data set."""
        return self if data.name == self.data.name else replace(self, data=data, trained_elsewhere=self.data)

    def compute(
        self, stage: str, make: Callable[[Path], Facts], parts: Iterable[str], **inputs: Any
    ) -> Output:
        """Run a stage that uses the method, and reads the named parts of the data set."""
        method = self.method
        inputs |= {"data": self.data.digest(*parts), "method": [method.name, method.settings, method.files]}
        return self.store.compute(stage, make, inputs, code=[method.module])


def cells(store: StageStore, data: Snapshot, methods: Iterable[MethodSpec], seeds: int) -> list[Cell]:
    every_seed = tuple(range(seeds))
    return [
        Cell(store, data, method, group)
        for method in methods
        for group in ([(seed,) for seed in every_seed] if method.seeded else [every_seed])
    ]
