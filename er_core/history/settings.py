"""When the nightly runs, and what it measures: what `erflow serve` is told, checked before it starts."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ConfigDict, Field

from er_core.errors import UserError
from er_core.history.margin import DEFAULT_TOLERANCE
from er_core.sweep.config import SweepConfig, read_config
from er_core.sweep.plan import (
    DEFAULT_BLOCKERS,
    DEFAULT_DATASETS,
    DEFAULT_MATCHERS,
    DEFAULT_SEEDS,
    Profile,
    plan_sweep,
)

Tolerance = Annotated[float, Field(ge=0, lt=1)]
BlockName = Annotated[str, Field(pattern="^[a-z0-9-]+/[a-z0-9-]+$")]
DEFAULT_CRON = "0 2 * * *"
OFF = "off"


class NightlyParameters(BaseModel):
    """The file that sets the parameters of `nightly-reevaluation`."""

    model_config = ConfigDict(extra="forbid")

    datasets: list[str] = DEFAULT_DATASETS
    blockers: list[str] = DEFAULT_BLOCKERS
    matchers: list[str] = DEFAULT_MATCHERS
    seeds: int = DEFAULT_SEEDS
    profile: Profile = "cpu"
    config: SweepConfig | None = None
    tolerance: Tolerance = DEFAULT_TOLERANCE
    notify: BlockName | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class NightlySettings:
    cron: str = DEFAULT_CRON
    timezone: str = "UTC"
    parameters: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.timezone not in available_timezones() - {"localtime", "Factory"}:
            raise UserError(f"There is no time zone {self.timezone!r}. Give a name such as Europe/Berlin.")
        if self.cron != OFF and (fault := _fault_in(self.cron)):
            raise UserError(
                f"Cannot use the schedule {self.cron!r}: {fault}. Give minute, hour, day, month and weekday, "
                f"such as '30 1 * * 1-5', or {OFF}."
            )


def _fault_in(cron: str) -> str | None:
    if len(cron.split()) != 5:
        return "it needs five fields"
    if unknown := re.search(r"\dL|LW", cron.upper()):  # cronsim alone reads these
        return f"Prefect does not know {unknown[0]}"
    try:
        return None if next(CronSim(cron, datetime.now()), None) else "it never comes due"
    except CronSimError as error:
        return str(error).lower()


def nightly_settings(cron: str | None, timezone: str | None, file: Path | None) -> NightlySettings:
    """The defaults, but for what is given."""
    given = {name: value for name, value in (("cron", cron), ("timezone", timezone)) if value is not None}
    return NightlySettings(**given, parameters=_read_parameters(file) if file else {})


def _read_parameters(path: Path) -> dict[str, Any]:
    """Those that the file sets. A slip is refused now, not in the night."""
    asked = read_config(path, NightlyParameters)
    plan_sweep(asked.datasets, asked.blockers, asked.matchers, asked.seeds, asked.profile, asked.config)
    return asked.model_dump(mode="json", exclude_unset=True)
