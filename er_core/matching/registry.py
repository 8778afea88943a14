"""Every matcher, by name."""

from er_core.matching.base import Matcher
from er_core.method import Entry, Registry

MATCHERS: Registry[Matcher] = Registry(
    "matcher",
    {
        "contrast": Entry("er_core.matching.contrast", "ContrastMatcher"),
        "cordel": Entry("er_core.matching.cordel", "CordelMatcher"),
    },
)
