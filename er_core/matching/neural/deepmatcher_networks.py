"""DeepMatcher's four networks. Each summarises a column's two cells, compares them, and classifies."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from er_core.matching.neural.deepmatcher_layers import (
    BiGru,
    Comparison,
    ContextPooling,
    Highway,
    SoftAlignment,
    both,
    both_and_difference,
    difference,
    parts_of,
    two_highways,
)

MAX_CONDENSING = 6
PROJECTION_GAIN = 2.0
"""Long vectors make a word attend to its own copy from the first step."""


class Head(nn.Module):
    """From each column's summaries, the left cells' and then the right cells', to two logits a pair."""

    def __init__(self, columns: int, given: int, width: int, dropout: float, compare: Comparison) -> None:
        super().__init__()
        condensed = given if columns == 1 else max(width // min(columns, MAX_CONDENSING), 1)
        self.condensers = nn.ModuleList(
            nn.Identity() if columns == 1 else Highway(given, condensed, linear=True) for _ in range(columns)
        )
        self.compare = compare
        compared = columns * condensed * parts_of(compare)
        self.classifier = nn.Sequential(
            nn.Dropout(dropout), two_highways(compared, width), nn.Linear(width, 2)
        )

    def forward(self, summaries: Iterable[Tensor]) -> Tensor:
        compared = []
        for condense, summary in zip(self.condensers, summaries, strict=True):
            compared += self.compare(*condense(summary).chunk(2))
        return self.classifier(torch.cat(compared, dim=1))


class SifNetwork(nn.Module):
    """Its summaries have no parameters, so they come ready made."""

    def __init__(self, columns: int, dimension: int, width: int, dropout: float) -> None:
        super().__init__()
        self.head = Head(columns, dimension, width, dropout, difference)

    def forward(self, sums: Tensor) -> Tensor:
        return self.head(torch.cat(sums.chunk(2, dim=1)).unbind(dim=1))


class RnnSummary(nn.Module):
    def __init__(self, given: int, width: int, compare_words: Comparison) -> None:
        super().__init__()
        self.gru = BiGru(given, width)

    def forward(self, words: Tensor, real: Tensor) -> Tensor:
        return self.gru(words, real)[1]


class AttentionSummary(nn.Module):
    def __init__(self, given: int, width: int, compare_words: Comparison) -> None:
        super().__init__()
        self.alignment = SoftAlignment(given, given, width, compare_words)

    def forward(self, words: Tensor, real: Tensor) -> Tensor:
        return self.alignment(words, words, real).sum(dim=1) / real.sum(dim=1, keepdim=True).to(words).sqrt()


class HybridSummary(nn.Module):
    def __init__(self, given: int, width: int, compare_words: Comparison) -> None:
        super().__init__()
        self.gru = BiGru(given, width)
        self.alignment = SoftAlignment(given, width, width, compare_words)
        self.pooling = ContextPooling(given, width)

    def forward(self, words: Tensor, real: Tensor) -> Tensor:
        return self.pooling(words, self.alignment(words, self.gru(words, real)[0], real), real)


DESIGNS: dict[str, tuple[Callable[[int, int, Comparison], nn.Module], Comparison]] = {
    "rnn": (RnnSummary, difference),
    "attention": (AttentionSummary, both),
    "hybrid": (HybridSummary, both_and_difference),
}


class SequenceNetwork(nn.Module):
    """Takes the arrays of `word_sequences`. Each column has its own summariser, which both cells share."""

    def __init__(
        self,
        design: str,
        columns: int,
        dimension: int,
        word_size: int,
        summary_size: int,
        width: int,
        dropout: float,
        word_difference: bool,
    ) -> None:
        super().__init__()
        summarizer, compare = DESIGNS[design]
        compare_words = both_and_difference if word_difference else both
        self.projection: nn.Module = nn.Identity()
        if word_size:
            self.projection = nn.Linear(dimension, word_size, bias=False)
            nn.init.orthogonal_(self.projection.weight, PROJECTION_GAIN)
        self.summarizers = nn.ModuleList(
            summarizer(word_size or dimension, summary_size, compare_words) for _ in range(columns)
        )
        self.head = Head(columns, summary_size, width, dropout, compare)

    def forward(self, vectors: Tensor, *columns: Tensor) -> Tensor:
        vectors = self.projection(vectors)
        summaries = []
        for summarize, cells in zip(self.summarizers, columns, strict=True):
            real = torch.arange(cells.shape[1], device=cells.device) <= cells.count_nonzero(dim=1)[:, None]
            summaries.append(summarize(nn.functional.embedding(cells, vectors), real))
        return self.head(summaries)
