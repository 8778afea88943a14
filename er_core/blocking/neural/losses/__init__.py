"""One loss to a file. Where a loss takes `left_out`, entry (i, j) says that j is no negative for i."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import torch

from er_core.neural.device import best_device

P = ParamSpec("P")


def in_float32(loss: Callable[P, torch.Tensor]) -> Callable[P, torch.Tensor]:
    """Turns autocast off: a low temperature would magnify half precision's rounding."""

    @wraps(loss)
    def precise(*args: P.args, **kwargs: P.kwargs) -> torch.Tensor:
        with torch.autocast(best_device().type, enabled=False):
            return loss(*args, **kwargs)

    return precise
