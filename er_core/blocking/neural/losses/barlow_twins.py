"""The Barlow Twins loss (Zbontar et al., 2021), the smaller part of Sudowoodo's."""

from torch import Tensor

from er_core.blocking.neural.losses import in_float32

_EPSILON = 1e-5


@in_float32
def barlow_twins_loss(first: Tensor, second: Tensor, off_diagonal_weight: float) -> Tensor:
    """Σᵢ (1 - Cᵢᵢ)² + weight · Σᵢ≠ⱼ Cᵢⱼ², where C correlates the two views' dimensions over the batch."""
    correlation = _standardised(first).T @ _standardised(second) / len(first)
    diagonal = correlation.diagonal()
    off_diagonal = correlation.square().sum() - diagonal.square().sum()
    return (1 - diagonal).square().sum() + off_diagonal_weight * off_diagonal


def _standardised(views: Tensor) -> Tensor:
    return (views - views.mean(dim=0)) / (views.var(dim=0, correction=0) + _EPSILON).sqrt()
