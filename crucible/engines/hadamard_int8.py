"""The precision `int8-hadamard64` on any torch device. It multiplies the CPU kernels' integers in floating point."""

from typing import Any

import torch
from scipy.linalg import hadamard

BLOCK_SIZE = 64


class RotatedLinear(torch.nn.Module):
    """A linear layer that applies a block Hadamard rotation to inputs and weights, and rounds both to int8."""

    rotation: torch.Tensor
    quantised_weight: torch.Tensor

    def __init__(self, linear: torch.nn.Linear, *, keep_exact: bool) -> None:
        super().__init__()
        self.bias, self.exact_weight = linear.bias, linear.weight if keep_exact else None
        rotation = torch.tensor(
            hadamard(BLOCK_SIZE) / BLOCK_SIZE**0.5, dtype=torch.float32, device=linear.weight.device
        )
        self.register_buffer("rotation", rotation)
        self.register_buffer("quantised_weight", self._quantise_rows(linear.weight.detach()))

    def _quantise_rows(self, rows: torch.Tensor) -> torch.Tensor:
        rotated = (rows.unflatten(-1, (-1, BLOCK_SIZE)) @ self.rotation).flatten(-2)
        scale = rotated.abs().amax(-1, keepdim=True).clamp_min(1e-20) / 127
        return (rotated / scale).round() * scale

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(self._quantise_rows(x), self.quantised_weight, self.bias)


def quantise_network(network: Any) -> None:
    """Quantise every linear layer in place. The LM head also keeps its exact weight, for a judge's two logits."""
    for module in list(network.base_model.modules()):
        for name, child in module.named_children():
            if isinstance(child, torch.nn.Linear):
                module.add_module(name, RotatedLinear(child, keep_exact=False))
    if hasattr(network, "lm_head"):
        network.lm_head = RotatedLinear(network.lm_head, keep_exact=True)
