"""SimCLR's loss (Chen et al., 2020), the larger part of Sudowoodo's."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from er_core.blocking.neural.losses.info_nce import info_nce_loss


def simclr_loss(first: Tensor, second: Tensor, left_out: Tensor, temperature: float) -> Tensor:
    """InfoNCE on cosines, in which each of the 2n views picks its twin from the other 2n - 1."""
    views = normalize(torch.cat([first, second]))
    return info_nce_loss(views, views.roll(len(first), dims=0), left_out.repeat(2, 2), temperature)
