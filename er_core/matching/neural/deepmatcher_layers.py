"""The layers that DeepMatcher's networks are made of.

A column's batch has the left cells and then the right cells, so one call serves both. `real` is true for a
cell's words and its end mark, and false for the padding after them.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

GATE_BIAS = -2.0

Comparison = Callable[[Tensor, Tensor], list[Tensor]]


def difference(left: Tensor, right: Tensor) -> list[Tensor]:
    return [(left - right).abs()]


def both(left: Tensor, right: Tensor) -> list[Tensor]:
    return [left, right]


def both_and_difference(left: Tensor, right: Tensor) -> list[Tensor]:
    return both(left, right) + difference(left, right)


def parts_of(compare: Comparison) -> int:
    return len(compare(torch.zeros(0), torch.zeros(0)))


class Highway(nn.Module):
    """A gate mixes a one-layer network's output with its input, and at first lets mostly the input by."""

    def __init__(self, given: int, width: int, linear: bool = False) -> None:
        super().__init__()
        self.transform_and_gate = nn.Linear(given, 2 * width)
        self.activation = nn.Identity() if linear else nn.LeakyReLU()
        self.width = width

    def forward(self, given: Tensor) -> Tensor:
        transformed, gate = self.transform_and_gate(given).chunk(2, dim=-1)
        carried = self._resized(given).to(gate.dtype)
        return carried.lerp(self.activation(transformed), (gate + GATE_BIAS).sigmoid())

    def _resized(self, given: Tensor) -> Tensor:
        """A wider input is cut into pieces that are added up, and a narrower one is repeated."""
        size = given.shape[-1]
        if size == self.width:
            return given
        if size < self.width:
            return given[..., torch.arange(self.width, device=given.device) % size]
        if spare := -size % self.width:
            given = nn.functional.pad(given, (0, spare))
        return given.unflatten(-1, (-1, self.width)).sum(dim=-2) * (self.width / size) ** 0.5


def two_highways(given: int, width: int) -> nn.Module:
    return nn.Sequential(Highway(given, width), Highway(width, width))


def partners(cells: Tensor) -> Tensor:
    """For each cell, the other one of its pair."""
    return cells.roll(len(cells) // 2, dims=0)


class BiGru(nn.Module):
    """Two one-way GRUs, since packed sequences are slow to differentiate on a CPU."""

    def __init__(self, given: int, width: int) -> None:
        super().__init__()
        self.onward = nn.GRU(given, width // 2, batch_first=True)
        self.back = nn.GRU(given, width // 2, batch_first=True)

    def forward(self, words: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's two states, and each direction's last state."""
        count, longest = real.shape
        first = torch.arange(count, device=real.device) * longest
        last = real.sum(dim=1) - 1
        mirror = (
            first[:, None] + (last[:, None] - torch.arange(longest, device=real.device)) % longest
        ).ravel()

        def mirrored(sequences: Tensor) -> Tensor:
            return sequences.flatten(0, 1).index_select(0, mirror).unflatten(0, real.shape)

        onward, back = self.onward(words)[0], self.back(mirrored(words))[0]
        ends = [states.flatten(0, 1).index_select(0, first + last) for states in (onward, back)]
        return torch.cat([onward, mirrored(back)], dim=2), torch.cat(ends, dim=1)


class SoftAlignment(nn.Module):
    """Decomposable attention: each word is compared with the mean of the partner's words that suit it."""

    def __init__(self, given: int, values: int, width: int, compare: Comparison) -> None:
        super().__init__()
        self.keys = two_highways(given, width)
        self.compare = compare
        self.comparison = two_highways(parts_of(compare) * values, width)

    def forward(self, words: Tensor, values: Tensor, real: Tensor) -> Tensor:
        """`words` decide the alignment, and `values` are compared. Padding gives zeros."""
        keys = _where_real(self.keys, words, real)
        suits = (keys @ partners(keys).mT).masked_fill(~partners(real)[:, None], -torch.inf)
        aligned = suits.softmax(dim=2) @ partners(values)
        return _where_real(self.comparison, torch.cat(self.compare(values, aligned), dim=2), real)


class ContextPooling(nn.Module):
    """A mean of a cell's vectors, weighted by their bearing on a GRU's summary of the partner."""

    def __init__(self, given: int, width: int) -> None:
        super().__init__()
        self.context = BiGru(given, width)
        self.weight = nn.Sequential(Highway(2 * width, width), nn.Linear(width, 1), nn.LeakyReLU())

    def forward(self, words: Tensor, values: Tensor, real: Tensor) -> Tensor:
        context = partners(self.context(words, real)[1])[:, None].expand_as(values)
        weights = _where_real(self.weight, torch.cat([values, context], dim=2), real)
        return (weights.masked_fill(~real[..., None], -torch.inf).softmax(dim=1) * values).sum(dim=1)


def _where_real(layer: nn.Module, vectors: Tensor, real: Tensor) -> Tensor:
    """A layer applied to each word, with no work spent on padding."""
    places = real.ravel().nonzero()[:, 0]
    results = layer(vectors.flatten(0, 1).index_select(0, places))
    padded = results.new_zeros(real.numel(), results.shape[1]).index_copy_(0, places, results)
    return padded.unflatten(0, real.shape)
