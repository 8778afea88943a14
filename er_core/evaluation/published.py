"""Figures from the literature, in percent. None of them was measured by erflow."""

MATCHING_SOURCES = (
    "Magellan",
    "DeepMatcher SIF",
    "DeepMatcher RNN",
    "DeepMatcher Attention",
    "DeepMatcher Hybrid",
    "CorDEL-Sum",
    "Ditto",
    "Highest seen",
)
_DBLP_SCHOLAR = (92.3, 90.9, 93.0, 93.3, 94.7, 94.0, 95.6, 98.5)
MATCHING_F1: dict[str, tuple[float | None, ...]] = {
    "beer": (78.8, 58.1, 72.2, 64.0, 72.7, 88.9, 94.4, 96.6),
    "itunes_amazon": (91.2, 81.4, 88.5, 80.8, 88.0, 100.0, 97.1, 100.0),
    "fodors_zagats": (100.0, 100.0, 100.0, 82.1, 100.0, 100.0, 100.0, 100.0),
    "dblp_acm": (98.4, 97.5, 98.3, 98.4, 98.4, 99.2, 99.0, 99.3),
    "dblp_scholar": _DBLP_SCHOLAR,
    "dblp_scholar_labelled": _DBLP_SCHOLAR,  # the same labelled pairs, over fewer unlabelled rows
    "amazon_google": (49.1, 60.6, 59.9, 61.1, 69.3, 70.2, 75.6, 81.7),
    "walmart_amazon": (71.9, 65.1, 67.6, 50.0, 66.9, 68.7, 86.8, 91.6),
    "abt_buy": (None, None, None, None, None, None, 89.3, 95.2),
}
MATCHING_NOTE = (
    "Magellan, DeepMatcher and CorDEL-Sum are from Table II of the CorDEL paper. Ditto and the highest seen "
    "are second-hand, from surveys and reproductions. Published matchers see one pair at a time, with no "
    "competition between candidates. The papers keep the class column of fodors_zagats, which is the answer; "
    "erflow drops it. The test splits of beer, itunes_amazon and fodors_zagats hold 14 to 27 matches, so one "
    "pair moves F1 by points."
)

SPARKLY_K = 10
SPARKLY_RECALL = {
    "abt_buy": 98.1,
    "amazon_google": 96.8,
    "dblp_acm": 99.8,
    "dblp_scholar": 99.9,
    "walmart_amazon": 98.4,
}
SPARKLY_NOTE = (
    "Sparkly's published recall has table B querying table A, so its number of candidates differs. "
    "Papers also differ in the truth that they count."
)
