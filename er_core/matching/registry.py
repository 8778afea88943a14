"""Every matcher, by name."""

from er_core.matching.base import Matcher
from er_core.method_registry import Entry, Registry

MATCHERS: Registry[Matcher] = Registry(
    "matcher",
    Matcher,
    {
        "contrast": Entry("er_core.matching.contrast", "ContrastMatcher"),
        "cordel": Entry("er_core.matching.cordel", "CordelMatcher"),
        "magellan": Entry("er_core.matching.magellan", "MagellanMatcher"),
        "deepmatcher-sif": Entry("er_core.matching.deepmatcher", "SifMatcher"),
        "deepmatcher-rnn": Entry("er_core.matching.deepmatcher", "RnnMatcher"),
        "deepmatcher-attention": Entry("er_core.matching.deepmatcher", "AttentionMatcher"),
        "deepmatcher-hybrid": Entry("er_core.matching.deepmatcher", "HybridMatcher"),
    },
)
