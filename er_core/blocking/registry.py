"""Every blocker, by name."""

from er_core.blocking.base import Blocker
from er_core.method_registry import Entry, Registry

DEFAULT_BLOCKER = "ngram"

BLOCKERS: Registry[Blocker] = Registry(
    "blocker",
    Blocker,
    {
        "ngram": Entry("er_core.blocking.ngram", "NgramBlocker"),
        "bm25": Entry("er_core.blocking.bm25", "Bm25Blocker"),
        "sparkly": Entry("er_core.blocking.sparkly", "SparklyBlocker"),
        "deepblocker": Entry("er_core.blocking.deepblocker", "DeepBlocker"),
        "sudowoodo": Entry("er_core.blocking.sudowoodo", "SudowoodoBlocker"),
        "contriever": Entry("er_core.blocking.contriever", "ContrieverBlocker"),
        "splade": Entry("er_core.blocking.splade", "SpladeBlocker"),
        "colbert": Entry("er_core.blocking.colbert", "ColbertBlocker"),
    },
)
