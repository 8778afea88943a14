"""What `--config FILE` and the flow's `config` parameter hold."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from er_core.blocking.base import MAX_K
from er_core.errors import UserError

Model = TypeVar("Model", bound=BaseModel)


class Search(BaseModel):
    """How a blocker is queried."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    k: int = Field(default=20, ge=1, le=MAX_K, description="Recall is measured from 1 to k candidates.")
    end_to_end_k: int = Field(
        default=5,
        ge=1,
        le=MAX_K,
        title="End-to-end k",
        description="How many of each query's candidates a matcher scores; at most k.",
    )
    query: Literal["A", "B"] = Field(default="A", description="The table whose records are the queries.")

    @property
    def matched_k(self) -> int:
        return min(self.k, self.end_to_end_k)


class Variant(BaseModel):
    """A method with other settings, compared under its own name."""

    model_config = ConfigDict(extra="allow")

    method: str


class SweepConfig(Search):
    """Settings for the sweep and its methods."""

    label_free: bool = Field(
        default=True,
        title="Label-free",
        description="Also run link or dedupe against the full truth, unless the sweep has no matcher.",
    )
    methods: dict[str, dict[str, Any]] = Field(
        default={}, description='Settings by method, such as {"cordel": {"epochs": 10}}.'
    )
    variants: dict[str, Variant] = Field(
        default={},
        description='Further methods by name, such as {"reversed": {"method": "bm25", "query": "B"}}.',
    )


def checked(model: type[Model], content: Mapping[str, Any], where: str) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        message = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        raise UserError(f"{where}: {'.'.join(map(str, problem['loc']))}: {message}.") from error


def read_config(path: Path, model: type[Model]) -> Model:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from error
    return checked(model, content, str(path))
