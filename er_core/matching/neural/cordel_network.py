"""The network of CorDEL-Sum."""

import torch
from torch import nn

GROUP_WIDTH = 64
HIDDEN_WIDTH = 256


class CordelNetwork(nn.Module):
    """A one-layer network for each group of summed word vectors, then a two-layer classifier."""

    def __init__(self, groups: int, dimension: int, dropout: float = 0.0) -> None:
        super().__init__()
        bound = dimension**-0.5  # as in nn.Linear
        self.group_weights = nn.Parameter(torch.empty(groups, dimension, GROUP_WIDTH).uniform_(-bound, bound))
        self.group_biases = nn.Parameter(torch.zeros(groups, 1, GROUP_WIDTH))
        self.classifier = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(groups * GROUP_WIDTH, HIDDEN_WIDTH),
            nn.ReLU(),
            nn.Linear(HIDDEN_WIDTH, 2),
        )

    def forward(self, sums: torch.Tensor) -> torch.Tensor:
        """From pairs by groups by dimension to two logits a pair: non-match, match."""
        groups = torch.baddbmm(self.group_biases, sums.transpose(0, 1), self.group_weights).relu()
        return self.classifier(groups.transpose(0, 1).flatten(1))
