"""Pages of entities and of answers, and one entity with the pairs that hold it together."""

from collections.abc import Mapping, Sequence

import numpy as np

from er_core.review.display import Display, Shown
from er_core.review.grouping import Grouping, Order
from er_core.review.ledger import Ledger, Pair, ordered

PAGE_ROWS = 50
MOST_MEMBERS = 100
MOST_LINKS = 300


def entity_page(display: Display, grouping: Grouping, query: str, order: Order, offset: int) -> Shown:
    """The entities with a record that the query finds; with no query, those of several records."""
    entities, leaders = grouping.orders[order], grouping.by_entity[grouping.starts[:-1]]
    if query := query.strip():
        exact = np.flatnonzero(display.records.text_ids == query)
        found = np.flatnonzero(display.search(query))
        leaders = np.full(len(leaders), -1)
        for positions in (found, exact):
            leaders[grouping.entity[positions]] = positions
        entities = entities[leaders[entities] >= 0]
        entities = entities[np.argsort(~np.isin(entities, grouping.entity[exact]), kind="stable")]
    else:
        entities = entities[grouping.sizes[entities] > 1]
    page = _page(len(entities), offset)
    shown = entities[page["offset"] :][:PAGE_ROWS]
    page["rows"] = [
        {
            "record": record,
            "entity_id": str(grouping.entity_ids[leaders[entity]]),
            "size": int(grouping.sizes[entity]),
            "weakest": None if np.isnan(grouping.weakest[entity]) else float(grouping.weakest[entity]),
        }
        for entity, record in zip(shown, display.named(leaders[shown].tolist()), strict=True)
    ]
    return page


def entity_of(display: Display, grouping: Grouping, labels: Mapping[Pair, int], position: int) -> Shown:
    """Of a large entity, the record itself is shown, and those on its weakest pairs."""
    entity = grouping.entity[position]
    members, links = grouping.members(entity), grouping.links(entity)
    weakest = links[["left", "right"]].head(MOST_MEMBERS).to_numpy().ravel().tolist()
    shown = sorted([*dict.fromkeys([position, *weakest, *members[:MOST_MEMBERS].tolist()])][:MOST_MEMBERS])
    place = {member: at for at, member in enumerate(shown)}
    among = links[links["left"].isin(shown) & links["right"].isin(shown)].head(MOST_LINKS)
    rows = zip(*(among[name].tolist() for name in ("left", "right", "score", "holds")), strict=True)

    def is_leaving(member: int) -> bool:
        """Split off, though the model has yet to learn it."""
        return len(shown) > 1 and all(labels.get(ordered(member, m)) == 0 for m in shown if m != member)

    return {
        "entity_id": str(grouping.entity_ids[position]),
        "size": len(members),
        "connected": int(links["holds"].sum()) == len(members) - 1,
        "columns": display.column_names,
        "members": [
            {"record": record, "leaving": is_leaving(member)}
            for member, record in zip(shown, display.named(shown), strict=True)
        ],
        "links": [
            {
                "left": min(place[a], place[b]),
                "right": max(place[a], place[b]),
                "score": score,
                "holds": holds,
            }
            | {"label": labels.get(ordered(a, b))}
            for a, b, score, holds in rows
        ],
    }


def answer_page(display: Display, ledger: Ledger, offset: int) -> Shown:
    page, newest_first = _page(len(ledger.labels), offset), list(reversed(ledger.labels))
    return page | {"rows": answer_rows(display, ledger, newest_first[page["offset"] :][:PAGE_ROWS])}


def answer_rows(display: Display, ledger: Ledger, pairs: Sequence[Pair]) -> list[Shown]:
    named = display.named([position for pair in pairs for position in pair])
    return [
        {"left": left, "right": right, "label": ledger.labels[pair], "place": ledger.places[pair]}
        for pair, left, right in zip(pairs, named[::2], named[1::2], strict=True)
    ]


def _page(total: int, offset: int) -> Shown:
    last = max(total - 1, 0) // PAGE_ROWS * PAGE_ROWS
    return {"total": total, "offset": min(max(offset, 0), last), "step": PAGE_ROWS}
