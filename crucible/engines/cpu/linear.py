"""Linear layers for each precision. The manifest stores their class names, under `products`."""

from typing import Protocol

import numpy as np
import torch

from crucible.engines.cpu import int8_matmul, rowwise

BLOCK_ROWS = 192
"""Each panel of weights rereads every input row, so long prompts are split into blocks that fit the CPU's cache."""


class ScratchBuffers:
    """Reusable buffers, because new ones cost a page fault every 4 kB. Each has spare rows for a partial last tile."""

    def __init__(self) -> None:
        self._buffers: dict[tuple[str, int], np.ndarray] = {}

    def get_buffer(self, name: str, row_count: int, width: int, dtype: type = np.float32) -> np.ndarray:
        buffer = self._buffers.get((name, width))
        if buffer is None or len(buffer) < row_count + int8_matmul.TILE_ROWS:
            memory = torch.zeros(
                (2 * row_count + int8_matmul.TILE_ROWS, width * np.dtype(dtype).itemsize), dtype=torch.uint8
            )
            buffer = self._buffers[name, width] = memory.numpy().view(dtype)
        return buffer[:row_count]


class Linear(Protocol):
    out_features: int

    def __call__(self, x: np.ndarray, out: np.ndarray, *, add: bool = False) -> None:
        """Write or add the product to `out`, which must come from `ScratchBuffers`. May overwrite `x`."""


class FloatLinear:
    def __init__(self, weight: torch.Tensor, scratch: ScratchBuffers) -> None:
        self.out_features = len(weight)
        self._weight = weight.float().T

    def __call__(self, x: np.ndarray, out: np.ndarray, *, add: bool = False) -> None:
        torch.from_numpy(out).addmm_(torch.from_numpy(x), self._weight, beta=float(add))


def _quantise_activations(x: np.ndarray, scratch: ScratchBuffers) -> tuple[np.ndarray, np.ndarray]:
    unsigned, scales = (
        scratch.get_buffer("bytes", len(x), x.shape[1], np.uint8),
        scratch.get_buffer("scales", len(x), 1)[:, 0],
    )
    rowwise.quantise_rows(x, unsigned, scales)
    return unsigned, scales


def _quantise_weight(weight: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    unsigned, scales = np.empty(weight.shape, np.uint8), np.empty(len(weight), np.float32)
    rowwise.quantise_rows(weight.to(torch.float32, copy=True).numpy(), unsigned, scales)
    return (unsigned ^ 128).view(np.int8), scales


class Int8Linear:
    def __init__(self, weight: torch.Tensor, scratch: ScratchBuffers) -> None:
        self.out_features, self._scratch = len(weight), scratch
        integers, self._scales = _quantise_weight(weight)
        self._weight = int8_matmul.pack_weights(integers)
        # Cancels the zero point of 128 that is added to each activation.
        self._zero_point_offsets = -128 * integers.sum(axis=1, dtype=np.int32)

    def __call__(self, x: np.ndarray, out: np.ndarray, *, add: bool = False) -> None:
        for start in range(0, len(x), BLOCK_ROWS):
            self._multiply_block(x[start : start + BLOCK_ROWS], out[start : start + BLOCK_ROWS], add)

    def _multiply_block(self, x: np.ndarray, out: np.ndarray, add: bool) -> None:
        unsigned, scales = _quantise_activations(x, self._scratch)
        if unsigned.dtype != int8_matmul.ACTIVATION_DTYPE:
            narrow_unsigned, unsigned = (
                unsigned,
                self._scratch.get_buffer("wide", len(x), x.shape[1], int8_matmul.ACTIVATION_DTYPE),
            )
            unsigned[:] = narrow_unsigned
        int8_matmul.multiply_matrices(unsigned, scales, self._weight, self._scales, self._zero_point_offsets, out, add)


class EmulatedInt8Linear:
    """Multiplies the same integers in floating point, so that the precision means the same on every CPU."""

    def __init__(self, weight: torch.Tensor, scratch: ScratchBuffers) -> None:
        self.out_features, self._scratch = len(weight), scratch
        integers, scales = _quantise_weight(weight)
        self._float_linear = FloatLinear(torch.from_numpy(integers * scales[:, None]), scratch)

    def __call__(self, x: np.ndarray, out: np.ndarray, *, add: bool = False) -> None:
        unsigned, scales = _quantise_activations(x, self._scratch)
        np.multiply((unsigned ^ 128).view(np.int8), scales[:, None], out=x)
        self._float_linear(x, out, add=add)


INT8_LINEAR = Int8Linear if int8_matmul.IS_AVAILABLE else EmulatedInt8Linear
