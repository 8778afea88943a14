"""SPLADE's FLOPS penalty (Formal et al., 2022), which makes vectors sparse."""

from torch import Tensor

RAMP = 1 / 3


def flops_penalty(weights: Tensor, progress: float) -> Tensor:
    """Σⱼ (the batch's mean weight of term j)², ramped up quadratically over the first third of training."""
    return min(progress / RAMP, 1) ** 2 * weights.mean(dim=0).square().sum()
