"""ColBERT's loss (Khattab and Zaharia, 2020): cross-entropy over late-interaction scores."""

from collections.abc import Sequence

import torch
from torch import Tensor

from er_core.blocking.neural.losses import in_float32
from er_core.blocking.neural.losses.info_nce import diagonal_cross_entropy


@in_float32
def max_sim_loss(
    queries: Sequence[Tensor], documents: Sequence[Tensor], left_out: Tensor, temperature: float
) -> Tensor:
    """A pair scores the mean, over the query's tokens, of their best cosine in the document.

    Each query and document is a matrix of unit vectors, one to a token. Document i is query i's positive.
    """
    tokens = torch.cat(list(queries))
    best = torch.stack([(tokens @ document.T).max(dim=1).values for document in documents], dim=1)
    scores = torch.stack([rows.mean(dim=0) for rows in best.split([len(query) for query in queries])])
    return diagonal_cross_entropy(scores / temperature, left_out)
