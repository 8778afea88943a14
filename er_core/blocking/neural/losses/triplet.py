"""The triplet loss of DeepBlocker (Thirumuruganathan et al., 2021)."""

from torch import Tensor

from er_core.blocking.neural.losses import in_float32


@in_float32
def triplet_loss(anchors: Tensor, positives: Tensor, left_out: Tensor, margin: float) -> Tensor:
    """max(0, |a - p|² - |a - n|² + margin), averaged over the triplets that break the margin.

    Rows are unit vectors. An anchor's negatives are the positives of the batch's other entities.
    """
    distances = 2 - 2 * anchors @ positives.T
    excess = (distances.diagonal()[:, None] - distances + margin).relu().masked_fill(left_out, 0)
    return excess.sum() / (excess > 0).sum().clamp(min=1)
