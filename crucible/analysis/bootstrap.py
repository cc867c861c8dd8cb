"""The bootstrap over problems. Input matrices have shape (problems, budgets)."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from crucible.analysis.pools import RUN_KEYS
from crucible.settings import Analysis

RESAMPLE_BATCH_SIZE = 1000
MAX_RESAMPLED_PROBLEMS = 2000
"""Above this problem count, the resample means are sampled from their limiting normal distribution."""

type Statistic = Callable[..., np.ndarray]
"""Maps matrices of means, with one row per resample, to one value per row."""

_get_thread_controller = cache(ThreadpoolController)


class Estimate(NamedTuple):
    """A point estimate and its confidence interval."""

    value: float
    low: float
    high: float


def build_paired_matrices(series: Sequence[pd.DataFrame], axis: str) -> list[np.ndarray]:
    """Return an accuracy matrix and a matrix of the cost `axis` for each of `series`, averaged over seeds.

    Only runs that every series has at every budget are used. The list is empty if there are none.
    """
    if not all(map(len, series)):
        return []
    problem, seed = (
        pd.concat([runs[key] for runs in series], ignore_index=True).factorize(sort=True)[0] for key in RUN_KEYS
    )
    seed_count = seed.max() + 1
    run_ids, row = np.unique(problem * seed_count + seed, return_inverse=True)
    matrices = []
    for runs, (start, end) in zip(series, pairwise(np.cumsum([0, *map(len, series)])), strict=True):
        budgets, column = np.unique(runs["n"].to_numpy(), return_inverse=True)
        for name in ("accuracy", axis):
            matrices.append(np.full((len(run_ids), len(budgets)), nan))
            matrices[-1][row[start:end], column] = runs[name].to_numpy(float)
    if not (is_shared := ~np.isnan(np.hstack(matrices[::2])).any(axis=1)).any():
        return []
    _, starts, run_counts = np.unique(run_ids[is_shared] // seed_count, return_index=True, return_counts=True)
    return [np.add.reduceat(matrix[is_shared], starts) / run_counts[:, None] for matrix in matrices]


@lru_cache(maxsize=16)
def _sample_problem_counts(problem_count: int, resample_count: int, seed: int) -> list[np.ndarray]:
    """Return how often each resample includes each problem, in batches."""
    rng, probabilities = np.random.default_rng(seed), np.full(problem_count, 1 / problem_count)
    batch_sizes = np.diff([*range(0, resample_count, RESAMPLE_BATCH_SIZE), resample_count])
    return [rng.multinomial(problem_count, probabilities, size).astype(np.uint8) for size in batch_sizes]


def resample_statistic(statistic: Statistic, matrices: Sequence[np.ndarray], analysis: Analysis) -> np.ndarray:
    """Return the value of `statistic` on each of `analysis.resamples` resamples of the rows of `matrices`."""
    problem_count = len(matrices[0])
    if problem_count > MAX_RESAMPLED_PROBLEMS:
        return statistic(*_sample_normal_means(matrices, analysis))
    # Column-major order vectorises a statistic's reductions over the short budget axis.
    means = [np.empty((analysis.resamples, matrix.shape[1]), order="F") for matrix in matrices]
    # These products are small: several BLAS threads take up to five times the CPU time of one.
    with _get_thread_controller().limit(limits=1, user_api="blas"):
        for batch, counts in enumerate(_sample_problem_counts(problem_count, analysis.resamples, analysis.seed)):
            weights, start = counts / problem_count, batch * RESAMPLE_BATCH_SIZE
            for output, matrix in zip(means, matrices, strict=True):
                output[start : start + len(counts)] = weights @ matrix
    return statistic(*means)


def _sample_normal_means(matrices: Sequence[np.ndarray], analysis: Analysis) -> list[np.ndarray]:
    stacked = np.hstack(matrices)
    means = stacked.mean(axis=0)
    # The R factor reproduces the covariance of the columns, and keeps equal columns equal.
    factor = np.asarray(np.linalg.qr(np.nan_to_num(stacked - means), mode="r")) / len(stacked)
    sampled = means + np.random.default_rng(analysis.seed).normal(size=(analysis.resamples, len(factor))) @ factor
    return np.hsplit(sampled, np.cumsum([matrix.shape[1] for matrix in matrices])[:-1])


def evaluate_statistic(statistic: Statistic, matrices: Sequence[np.ndarray]) -> float:
    """Return the value of `statistic` on the observed means."""
    return float(statistic(*(matrix.mean(axis=0, keepdims=True) for matrix in matrices))[0])


def estimate_statistic(statistic: Statistic, matrices: Sequence[np.ndarray], analysis: Analysis) -> Estimate:
    """Return `statistic` with a percentile interval. A NaN resample could have any value, so it widens both ends."""
    values, tail = resample_statistic(statistic, matrices, analysis), (1 - analysis.confidence) / 2
    low = np.quantile(np.where(np.isnan(values), -np.inf, values), tail, method="lower")
    high = np.quantile(np.where(np.isnan(values), np.inf, values), 1 - tail, method="higher")
    return Estimate(evaluate_statistic(statistic, matrices), float(low), float(high))


def interpolate_accuracy(accuracy: np.ndarray, cost: np.ndarray, target_cost: np.ndarray) -> np.ndarray:
    """Return each row's accuracy at `target_cost`, linear in log cost, or NaN outside the measured costs."""
    with np.errstate(divide="ignore", invalid="ignore"):
        offsets = np.round(np.log(cost / target_cost[:, None]), 12)
        rows = np.arange(len(offsets))
        below, above = np.where(offsets <= 0, offsets, -np.inf), np.where(offsets >= 0, offsets, np.inf)
        left, right = below.max(axis=1), above.min(axis=1)
        fraction = np.where(right > left, -left / (right - left), 0)
        start, end = accuracy[rows, below.argmax(axis=1)], accuracy[rows, above.argmin(axis=1)]
        return np.where(np.isfinite(right - left), start + fraction * (end - start), nan)
