"""The number format that a transformer computes in."""

from typing import Literal

import torch

Precision = Literal["mixed", "float32"]


def compute_type(precision: Precision) -> torch.dtype:
    """Half precision only where the hardware has it: emulated, it is slower than float32."""
    if precision == "float32":
        return torch.float32
    if torch.cuda.is_available():
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32
