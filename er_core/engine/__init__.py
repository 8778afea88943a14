"""Linking and deduplicating with no labels: prepare, retrieve, learn, score, decide.

A *position* numbers the input records through the tables in the order given. A *row* numbers the distinct
records in an order that depends on their content alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from er_core.engine.candidates import Candidates, retrieve
    from er_core.engine.decision import Contradiction, Decision, decide
    from er_core.engine.explanation import explain, word_marks
    from er_core.engine.job import Job
    from er_core.engine.learning import learn
    from er_core.engine.model import Model
    from er_core.engine.questions import most_instructive, pairs_weighed
    from er_core.engine.scoring import Scores, score

__all__ = [
    "Candidates", "Contradiction", "Decision", "Job", "Model", "Scores",
    "decide", "explain", "learn", "most_instructive", "pairs_weighed", "retrieve", "score", "word_marks",
]  # fmt: skip

# Loaded on first use, so that the command line can name a relation without importing numba.
_HOMES = {
    "candidates": ("Candidates", "retrieve"),
    "decision": ("Contradiction", "Decision", "decide"),
    "explanation": ("explain", "word_marks"),
    "job": ("Job",),
    "learning": ("learn",),
    "model": ("Model",),
    "questions": ("most_instructive", "pairs_weighed"),
    "scoring": ("Scores", "score"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
