"""Kernels that process each token independently, so that a token's result never depends on its batch."""

import numpy as np
from numba import prange

from crucible.engines.cpu import simd
from crucible.engines.cpu.simd import LANE_COUNT, broadcast_scalar, compile_kernel, load_floats, store_floats

BLOCK_SIZE = 4 * LANE_COUNT


@compile_kernel
def apply_rms_norm(x: np.ndarray, weight: np.ndarray, epsilon: float, out: np.ndarray) -> None:
    width = x.shape[1]
    for row in prange(len(x)):
        start = np.int64(row) * width
        squares = broadcast_scalar(0)
        for i in range(start, start + width, LANE_COUNT):
            squares = simd.multiply_add(load_floats(x, i), load_floats(x, i), squares)
        scale = broadcast_scalar(1 / np.sqrt(simd.reduce_sum(squares) / width + epsilon))
        for i in range(0, width, LANE_COUNT):
            store_floats(out, start + i, load_floats(x, start + i) * scale * load_floats(weight, i))


@compile_kernel
def apply_swiglu(gate_up: np.ndarray, out: np.ndarray) -> None:
    """Multiply the SiLU of each row's first half by its second half."""
    width = out.shape[1]
    for row in prange(len(gate_up)):
        start = np.int64(row) * width
        for i in range(0, width, LANE_COUNT):
            gate, up = load_floats(gate_up, 2 * start + i), load_floats(gate_up, 2 * start + width + i)
            store_floats(
                out, start + i, gate * up / (broadcast_scalar(1) + simd.compute_exp(broadcast_scalar(0) - gate))
            )


@compile_kernel
def quantise_rows(x: np.ndarray, out: np.ndarray, scales: np.ndarray) -> None:
    """Apply a Hadamard rotation to `x` in place in blocks of 64, then round each row to bytes with its own scale.

    The rotation spreads an outlier over its block, so that it no longer sets the row's scale. Weights get
    the same rotation, which leaves the product unchanged.
    """
    width = x.shape[1]
    for row in prange(len(x)):
        start = np.int64(row) * width
        max_magnitude = broadcast_scalar(1e-20)
        for i in range(start, start + width, BLOCK_SIZE):
            a, b = simd.apply_hadamard(load_floats(x, i)), simd.apply_hadamard(load_floats(x, i + LANE_COUNT))
            c, d = (
                simd.apply_hadamard(load_floats(x, i + 2 * LANE_COUNT)),
                simd.apply_hadamard(load_floats(x, i + 3 * LANE_COUNT)),
            )
            a, b, c, d = a + b, a - b, c + d, c - d
            a, b, c, d = a + c, b + d, a - c, b - d
            store_floats(x, i, a)
            store_floats(x, i + LANE_COUNT, b)
            store_floats(x, i + 2 * LANE_COUNT, c)
            store_floats(x, i + 3 * LANE_COUNT, d)
            first = simd.compute_maximum(simd.compute_abs(a), simd.compute_abs(b))
            second = simd.compute_maximum(simd.compute_abs(c), simd.compute_abs(d))
            max_magnitude = simd.compute_maximum(max_magnitude, simd.compute_maximum(first, second))
        scale = simd.reduce_max(max_magnitude) / 127
        scales[row] = scale / np.sqrt(BLOCK_SIZE)
        inverse_scale = broadcast_scalar(1 / scale)
        for i in range(start, start + width, LANE_COUNT):
            simd.store_bytes(out, i, load_floats(x, i) * inverse_scale)
