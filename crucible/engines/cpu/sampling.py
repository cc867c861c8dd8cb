"""The CPU sampler. It inverts the cumulative distribution, which takes one random number per token."""

from collections.abc import Sequence

import numpy as np
from numba import njit, prange
from scipy.special import softmax

from crucible.engines.cpu import simd
from crucible.engines.cpu.simd import LANE_COUNT, broadcast_scalar, compile_kernel, load_floats
from crucible.engines.decoding import SequenceState
from crucible.engines.scores import require_finite


@njit(cache=True)
def _sample_row(logits: np.ndarray, temperature: float, uniform: float) -> tuple[int, float]:
    block_count = len(logits) // LANE_COUNT
    lane_maxima, nan_detector = broadcast_scalar(-np.inf), broadcast_scalar(0)
    for i in range(0, len(logits), LANE_COUNT):
        lane_maxima = simd.compute_maximum(lane_maxima, load_floats(logits, i))
        # Stays zero unless a logit is NaN, which the clamped exponential would hide.
        nan_detector = simd.multiply_add(
            simd.compute_maximum(broadcast_scalar(-1e30), load_floats(logits, i)), broadcast_scalar(0), nan_detector
        )
    max_logit = simd.reduce_max(lane_maxima)
    inverse_temperature = 1 / temperature if temperature else 1.0
    cumulative, untempered_mass, mass = np.empty(block_count), broadcast_scalar(0), 0.0
    for block in range(block_count):
        shifted_logits = load_floats(logits, block * LANE_COUNT) - broadcast_scalar(max_logit)
        untempered_mass = untempered_mass + simd.compute_exp(shifted_logits)
        mass += simd.reduce_sum(simd.compute_exp(shifted_logits * broadcast_scalar(inverse_temperature)))
        cumulative[block] = mass
    normaliser = max_logit + np.log(simd.reduce_sum(untempered_mass + nan_detector))
    if not temperature:
        return int(np.argmax(logits)), normaliser
    block = min(int(np.searchsorted(cumulative, uniform * mass, side="right")), block_count - 1)
    remaining_mass = uniform * mass - (cumulative[block - 1] if block else 0.0)
    for token in range(block * LANE_COUNT, (block + 1) * LANE_COUNT):
        remaining_mass -= np.exp((logits[token] - max_logit) * inverse_temperature)
        if remaining_mass < 0:
            return token, normaliser
    # Rounding left a small part of the block's probability mass unassigned.
    return block * LANE_COUNT + int(np.argmax(logits[block * LANE_COUNT : (block + 1) * LANE_COUNT])), normaliser


@compile_kernel
def _sample_rows(
    logits: np.ndarray, temperatures: np.ndarray, uniforms: np.ndarray, tokens: np.ndarray, normalisers: np.ndarray
) -> None:
    for row in prange(len(logits)):
        tokens[row], normalisers[row] = _sample_row(logits[row], temperatures[row], uniforms[row])


def sample_tokens(logits: np.ndarray, temperatures: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's sampled token, and its log-sum-exp before the temperature is applied."""
    if padding := -logits.shape[1] % LANE_COUNT:
        logits = np.pad(logits, ((0, 0), (0, padding)), constant_values=-np.inf)
    tokens, normalisers = np.empty(len(logits), np.int64), np.empty(len(logits))
    _sample_rows(np.ascontiguousarray(logits, np.float32), temperatures, uniforms, tokens, normalisers)
    return tokens, normalisers


def sample_from_nucleus(logits: np.ndarray, temperature: float, top_p: float, uniform: float) -> int:
    order = np.argsort(-logits)
    cumulative = np.cumsum(softmax(logits[order].astype(np.float64) / temperature))
    nucleus_cumulative = cumulative[: np.searchsorted(cumulative, top_p) + 1]
    return int(order[np.searchsorted(nucleus_cumulative, uniform * nucleus_cumulative[-1], side="right")])


def sample_next_tokens(sequences: Sequence[SequenceState], logits: np.ndarray) -> None:
    """Append one token to each sequence, sampled from its row of `logits`."""
    temperatures = np.array([sequence.request.temperature for sequence in sequences], np.float64)
    uniforms = np.array([sequence.rng.random() for sequence in sequences])
    tokens, normalisers = sample_tokens(logits, temperatures, uniforms)
    require_finite(normalisers)
    for sequence, row, token, normaliser, uniform in zip(sequences, logits, tokens, normalisers, uniforms, strict=True):
        if allowed_tokens := sequence.allowed_tokens:
            sequence.sample_allowed_token(row[list(allowed_tokens)])
            continue
        if sequence.request.top_p is not None and sequence.request.temperature:
            token = sample_from_nucleus(row, sequence.request.temperature, sequence.request.top_p, uniform)
        sequence.append_token(int(token), float(row[token] - normaliser))
