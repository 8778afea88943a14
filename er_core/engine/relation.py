"""How many partners a record of a link may have."""

from typing import Literal

Relation = Literal["auto", "one-to-one", "many-to-one", "one-to-many", "many-to-many"]
"""In `many-to-one`, many left records may share a right one."""

SEVERAL = 1.25
"""From this mean number of partners, a side counts as having many."""


def has_one_partner(relation: Relation) -> tuple[bool, bool]:
    """Whether a left record, and a right record, has one partner at most."""
    return relation.endswith("-to-one"), relation.startswith("one-to-")


def relation_of(left_has_one: bool, right_has_one: bool) -> Relation:
    if left_has_one:
        return "one-to-one" if right_has_one else "many-to-one"
    return "one-to-many" if right_has_one else "many-to-many"
