"""The CPU kernels for int8 products and sampling, compared with NumPy."""

import numpy as np
import pytest
import torch
from scipy.special import logsumexp, softmax

from crucible.engines.cpu import int8_matmul
from crucible.engines.cpu.linear import EmulatedInt8Linear, Int8Linear, ScratchBuffers
from crucible.engines.cpu.sampling import sample_from_nucleus, sample_tokens
from crucible.engines.hadamard_int8 import RotatedLinear

UNIFORMS = (np.arange(20_000) + 0.5) / 20_000


def compute_product(linear_type, x, weight, add=False):
    scratch = ScratchBuffers()
    out = scratch.get_buffer("out", len(x), len(weight))
    out[:] = 1
    linear_type(torch.from_numpy(weight), scratch)(x.copy(), out, add=add)
    return out


@pytest.fixture
def operands():
    rng = np.random.default_rng(0)
    return rng.normal(size=(13, 256)).astype("f"), rng.normal(size=(128, 256)).astype("f")


@pytest.mark.skipif(not int8_matmul.IS_AVAILABLE, reason="this CPU has no AVX2")
@pytest.mark.parametrize("row_count", [1, 6, 13])
@pytest.mark.parametrize("add", [False, True])
def test_int8_product_matches_its_floating_point_emulation(operands, row_count, add):
    x, weight = operands
    exact, emulated = (
        compute_product(linear_type, x[:row_count], weight, add) for linear_type in (Int8Linear, EmulatedInt8Linear)
    )
    np.testing.assert_allclose(exact, emulated, atol=1e-3)


def test_outlier_channel_does_not_round_the_others_to_zero(operands):
    """Without rotation, a scale of 300 / 127 would round most other channels to zero, for an error of about 11."""
    x, weight = operands
    x[:, 7], weight[:, 7] = 300, 0
    assert np.std(compute_product(EmulatedInt8Linear, x, weight) - x @ weight.T) < 4


@pytest.mark.parametrize("temperature", [0.6, 1.0, 2.0])
def test_tokens_follow_the_tempered_distribution(temperature):
    logits = np.random.default_rng(1).normal(0, 2, 41).astype("f")
    tokens, normalisers = sample_tokens(
        np.tile(logits, (len(UNIFORMS), 1)), np.full(len(UNIFORMS), temperature), UNIFORMS
    )
    np.testing.assert_allclose(
        np.bincount(tokens, minlength=41) / len(tokens), softmax(logits / temperature), atol=1e-4
    )
    assert normalisers[0] == pytest.approx(logsumexp(logits), abs=1e-5)


@pytest.mark.parametrize("non_finite", [np.nan, np.inf])
def test_non_finite_logit_gives_a_non_finite_normaliser(non_finite):
    logits = np.zeros((1, 64), "f")
    logits[0, 20] = non_finite
    assert not np.isfinite(sample_tokens(logits, np.ones(1), np.full(1, 0.5))[1][0])


def test_the_nucleus_keeps_the_fewest_tokens_that_reach_top_p():
    tokens = [sample_from_nucleus(np.log([0.1, 0.5, 0.1, 0.3]), 1.0, 0.7, uniform) for uniform in UNIFORMS[::20]]
    np.testing.assert_allclose(np.bincount(tokens) / len(tokens), [0, 0.625, 0, 0.375], atol=2e-3)


def test_torch_int8_layer_matches_the_cpu_kernels(operands):
    x, weight = operands
    linear = torch.nn.Linear(weight.shape[1], len(weight), bias=False).requires_grad_(False)
    linear.weight.copy_(torch.from_numpy(weight))
    actual = RotatedLinear(linear, keep_exact=False)(torch.from_numpy(x.copy())).numpy()
    expected = compute_product(EmulatedInt8Linear, x, weight)
    assert np.median(np.abs(actual - expected)) < np.median(np.abs(actual - x @ weight.T)) / 100
