"""Accuracy and its confidence interval, with the problem as the sampling unit."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit  # The normal and Student's t quantiles. scipy.stats is slow to import.

from crucible.analysis.pools import COST_COLUMNS, RUN_KEYS, SERIES_KEYS, get_privileged_mask

MIN_PROBLEMS_FOR_VARIANCE = 20
"""With fewer problems the variance estimate is unreliable, so each problem counts as one Bernoulli trial."""


def compute_wilson_interval(
    accuracy: np.ndarray, trials: np.ndarray, confidence: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the elementwise Wilson bounds (low, high) of a proportion `accuracy` measured on `trials` trials."""
    weight = ndtri((1 + confidence) / 2) ** 2 / trials
    centre = (accuracy + weight / 2) / (1 + weight)
    half_width = np.sqrt(weight * accuracy * (1 - accuracy) + weight**2 / 4) / (1 + weight)
    return np.clip(centre - half_width, 0, accuracy), np.clip(centre + half_width, accuracy, 1)


def compute_effective_trials(by_problem: np.ndarray, confidence: float) -> np.ndarray:
    """Return the number of Bernoulli trials whose mean is as precise as that of `by_problem` along its last axis.

    The count is discounted by Student's t, because the variance is estimated. It is at least the problem count,
    because no variable in [0, 1] has a larger variance than a Bernoulli variable with the same mean.
    """
    problem_count, accuracy = by_problem.shape[-1], by_problem.mean(axis=-1)
    degrees_of_freedom, quantile = max(problem_count - 1, 1), (1 + confidence) / 2
    variance = ((by_problem - accuracy[..., None]) ** 2).sum(axis=-1) / degrees_of_freedom
    variance_ratio = accuracy * (1 - accuracy) / np.where(variance > 1e-18, variance, np.inf)
    discount = (ndtri(quantile) / stdtrit(degrees_of_freedom, quantile)) ** 2
    return problem_count * np.maximum(variance_ratio * (problem_count >= MIN_PROBLEMS_FOR_VARIANCE) * discount, 1)


def compute_problem_interval(by_problem: np.ndarray, confidence: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the Wilson bounds (low, high) of the mean of `by_problem`, on the effective sample size."""
    by_problem = np.clip(by_problem, 0, 1)
    trials = compute_effective_trials(by_problem, confidence)
    return compute_wilson_interval(by_problem.mean(axis=-1), trials, confidence)


def select_largest_pools(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `runs` that use the largest pool of their strategy and verifier."""
    return runs[runs["pool"] == runs.groupby(["strategy", "verifier"])["pool"].transform("max")]


def on_shared_problems(runs: pd.DataFrame) -> pd.DataFrame:
    """Restrict runs so that all their curves are comparable in one figure.

    Args:
        runs: A table of runs, such as `study.runs`.

    Returns:
        The rows whose problem and seed occur in every series at every budget.
    """
    return runs[runs.groupby(RUN_KEYS)["n"].transform("size") == len(runs.drop_duplicates([*SERIES_KEYS, "n"]))]


def curve(runs: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """Estimate the accuracy and mean cost of each strategy, verifier and budget, on its largest pool.

    Args:
        runs: A table of runs, such as `study.runs`.
        confidence: The level of the intervals, such as 0.95.

    Returns:
        One row per point, with `SERIES_KEYS`, n, accuracy, low, high, problems, runs, `COST_COLUMNS`, privileged and
        by_seed (a dictionary from seed to accuracy). A cost is NaN if it is unknown for any run.
    """
    runs, keys = select_largest_pools(runs), [*SERIES_KEYS, "n"]
    measures, is_privileged = runs[["accuracy", *COST_COLUMNS]].astype(float), get_privileged_mask(runs).to_numpy()
    problems, seeds = pd.factorize(runs["problem"], sort=True)[0], runs["seed"].to_numpy()
    rows = []
    for key, indices in runs.groupby(keys).indices.items():
        point = measures.take(indices)
        # Seeds are repeated measurements of a problem and not independent trials, so they are averaged first.
        by_problem = np.ascontiguousarray(point.groupby(problems[indices]).mean(skipna=False).to_numpy().T)
        accuracy, *costs = by_problem.mean(axis=1)
        low, high = map(float, compute_problem_interval(by_problem[0], confidence))
        counts, by_seed = (by_problem.shape[1], len(point)), point["accuracy"].groupby(seeds[indices]).mean().to_dict()
        rows.append((*key, accuracy, low, high, *counts, *costs, is_privileged[indices].any(), by_seed))
    columns = [*keys, "accuracy", "low", "high", "problems", "runs", *COST_COLUMNS, "privileged", "by_seed"]
    table = pd.DataFrame(rows, columns=columns)
    return table.sort_values(["privileged", "verifier", "strategy", "n"], ignore_index=True)
