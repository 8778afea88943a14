"""InfoNCE: pick the positive from among the negatives. Contriever, SPLADE and SimCLR all rank with it."""

import torch
from torch import Tensor

from er_core.blocking.neural.losses import in_float32


@in_float32
def info_nce_loss(queries: Tensor, keys: Tensor, left_out: Tensor, temperature: float) -> Tensor:
    """The mean of -log(exp(qᵢ·kᵢ / t) / Σⱼ exp(qᵢ·kⱼ / t)). There may be more keys than queries."""
    return diagonal_cross_entropy(queries @ keys.T / temperature, left_out)


def diagonal_cross_entropy(scores: Tensor, left_out: Tensor) -> Tensor:
    """Column i is row i's positive. It counts even where `left_out` names it."""
    own = torch.eye(*scores.shape, dtype=torch.bool, device=scores.device)
    return -scores.masked_fill(left_out & ~own, -torch.inf).log_softmax(dim=1).diagonal().mean()
