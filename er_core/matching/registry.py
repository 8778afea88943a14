"""Every matcher, by name."""

from er_core.matching.base import Matcher
from er_core.method import Entry, Registry

MATCHERS: Registry[Matcher] = Registry(
    "matcher",
    {
        "cordel": Entry("er_core.matching.cordel", "CordelMatcher"),
    },
)
