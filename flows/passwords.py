"""Keeping database passwords out of a flow's parameters, which Prefect stores and shows."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar

from prefect import Flow
from pydantic import Field

from er_core.errors import UserError

P = ParamSpec("P")
R = TypeVar("R")

WITH_PASSWORD = r"(?is)://(?:[^:/]*:.*@|.*(?:password|passwd|pwd|secret|token)\w*(?:=|%3D))"
ADVICE = "Prefect would store this password. Put the address in an environment variable, and give env:NAME."

# The server checks a deployment's parameters against this schema before it creates the run, and quotes it.
Location = Annotated[str, Field(json_schema_extra={"not": {"description": ADVICE, "pattern": WITH_PASSWORD}})]


class PasswordFreeFlow(Flow[P, R]):
    """Refuses a password in a direct call too, where Prefect stores the parameters before it checks them."""

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        serialized = super().serialize_parameters(parameters)
        for name, value in serialized.items():
            if any(re.search(WITH_PASSWORD, json.dumps(item, default=str)) for item in _items(value)):
                raise UserError(f"{name}: {ADVICE}")
        return serialized


def password_free_flow(name: str, description: str) -> Callable[[Callable[P, R]], Flow[P, R]]:
    return lambda function: PasswordFreeFlow(function, name, description=description, persist_result=False)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
