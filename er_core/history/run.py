"""What the history holds: runs with their scores and versions, and what the user accepted."""

from datetime import datetime
from statistics import fmean
from typing import Any, NamedTuple

from pydantic import AwareDatetime, BaseModel, Field, FiniteFloat


class Check(BaseModel, frozen=True):
    """One watched metric of one cell, followed from run to run. Higher is better."""

    dataset: str
    stage: str
    method: str
    blocker: str
    profile: str
    metric: str
    k: int | None

    @property
    def methods(self) -> list[str]:
        return [label for label in (self.blocker, self.method) if label]

    @property
    def cell(self) -> str:
        return f"{' + '.join(self.methods)} · {self.dataset}"

    @property
    def measure(self) -> str:
        return f"{self.stage.replace('_', '-')} {self.metric}{f'@{self.k}' if self.k else ''}"

    def __str__(self) -> str:
        return f"{self.cell} · {self.measure}"


class Score(BaseModel):
    check: Check
    values: list[FiniteFloat] = Field(min_length=1)
    """One for each fit, so only one if the cell ignores its seed."""
    seeded: bool
    computed: list[str]
    """The steps that this run computed, for any seed. Empty if it reused them all."""

    @property
    def mean(self) -> float:
        return fmean(self.values)


class MethodRecord(BaseModel):
    settings: dict[str, Any]
    files: dict[str, str]
    """By setting: the digest of a file or folder, or a revision on the model hub."""
    k: int


class Conditions(NamedTuple):
    data: dict[str, str]
    settings: list[dict[str, Any]]


class Run(BaseModel):
    number: int
    started: AwareDatetime
    parameters: dict[str, Any]
    report: str
    profile: str
    tolerance: float
    label_free: bool
    erflow: str
    code: dict[str, str]
    libraries: dict[str, str]
    data: dict[str, dict[str, str]]
    """The digest of each file, for every data set asked for. Empty for one that could not be read."""
    methods: dict[str, MethodRecord]
    scores: list[Score]
    failures: list[str]
    regressions: list[Check] = []
    """As judged at the time."""

    def asked_for(self, check: Check) -> bool:
        if check.profile != self.profile or check.dataset not in self.data:
            return False
        if check.stage == "label_free":
            return self.label_free
        known = all(label in self.methods for label in check.methods)
        return known and (check.k or 0) <= self.methods[check.method].k

    def records_of(self, check: Check) -> list[MethodRecord]:
        return [self.methods[label] for label in check.methods if label in self.methods]

    def conditions(self, check: Check) -> Conditions:
        """What the user chose, as against the code, libraries and checkpoints that do the work."""
        return Conditions(self.data[check.dataset], [record.settings for record in self.records_of(check)])


class Acceptance(BaseModel):
    time: datetime
    run: int
    baselines: list[Check]
    """The checks whose scores in that run are now their baselines."""
    retired: list[Check]
    """The checks that the run lacked, and that are not missed until they have been measured again."""
