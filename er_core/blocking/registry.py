"""Every blocker, by name."""

from er_core.blocking.base import Blocker
from er_core.method import Entry, Registry

DEFAULT_BLOCKER = "ngram"

BLOCKERS: Registry[Blocker] = Registry(
    "blocker",
    {
        "ngram": Entry("er_core.blocking.ngram", "NgramBlocker"),
        "bm25": Entry("er_core.blocking.bm25", "Bm25Blocker"),
    },
)
