"""Paired differences between strategies, by a bootstrap over the problems that both ran."""

from dataclasses import astuple, dataclass, fields
from math import nan

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crucible.analysis.bootstrap import build_paired_matrices, interpolate_accuracy, resample_statistic
from crucible.analysis.intervals import compute_wilson_interval, select_largest_pools
from crucible.analysis.pools import SERIES_KEYS, get_privileged_mask
from crucible.settings import Analysis

POWER = 0.8
MIN_DIFFERING_PROBLEMS = 10
SAME_SAMPLES = "same samples"
MATCHED_COMPUTE = "matched compute"


@dataclass(frozen=True)
class Difference:
    """Treatment accuracy minus baseline accuracy. The values are NaN if they would require extrapolation."""

    difference: float = nan
    low: float = nan
    high: float = nan
    detectable: float = nan
    """The smallest true difference that the test detects with probability `POWER`."""
    problems: int = 0


def select_series(runs: pd.DataFrame, strategy: str, verifier: str = "") -> pd.DataFrame:
    """Return the rows of `runs` with this `strategy` and `verifier`."""
    return runs[(runs["strategy"] == strategy) & (runs["verifier"] == verifier)]


def estimate_difference(
    treatment: pd.DataFrame, baseline: pd.DataFrame, analysis: Analysis, *, match: str | None, axis: str = "flops"
) -> Difference:
    """Estimate the paired difference in accuracy between two sets of runs.

    Args:
        treatment: The runs of one budget, or of a complete series if `match` is "treatment".
        baseline: The runs of one budget, or of a complete series if `match` is "baseline".
        analysis: The confidence level, resample count and seed.
        match: The side to interpolate, inside each resample, at the other side's mean cost. None ignores cost.
        axis: The cost column.

    Returns:
        The difference on the problems that both sides ran.
    """
    if not (matrices := build_paired_matrices([treatment, baseline], axis)):
        return Difference()
    accuracies, costs = matrices[::2], matrices[1::2] if match else []

    def compute_effect(first: np.ndarray, second: np.ndarray, *costs: np.ndarray) -> np.ndarray:
        if match == "baseline":
            return first[:, 0] - interpolate_accuracy(second, costs[1], costs[0][:, 0])
        if match == "treatment":
            return interpolate_accuracy(first, costs[0], costs[1][:, 0]) - second[:, 0]
        return first[:, 0] - second[:, 0]

    differences = compute_effect(*accuracies, *(np.broadcast_to(cost.mean(axis=0), cost.shape) for cost in costs))
    if np.isnan(differences).any():
        return Difference(problems=len(differences))
    effects = resample_statistic(compute_effect, [*accuracies, *costs], analysis)
    return _summarise_resamples(differences, effects, analysis.confidence)


def _summarise_resamples(differences: np.ndarray, effects: np.ndarray, confidence: float) -> Difference:
    """`differences` has one value per problem, and `effects` one per resample."""
    tail, z = (1 - confidence) / 2, ndtri((1 + confidence) / 2)
    # A resample outside the measured costs could have any effect, so it widens both ends.
    low = np.quantile(np.nan_to_num(effects, nan=-1), tail)
    high = np.quantile(np.nan_to_num(effects, nan=1), 1 - tail)
    standard_error = np.nanstd(effects)
    if has_few_differences(differences) or standard_error < 1e-12:
        low, high = widen_interval(differences, low, high, confidence)
        standard_error = (high - low) / (2 * z)
    detectable = float((z + ndtri(POWER)) * standard_error)
    return Difference(float(differences.mean()), float(low), float(high), detectable, len(differences))


def has_few_differences(differences: np.ndarray) -> bool:
    return bool((np.abs(differences) > 1e-9).sum() < MIN_DIFFERING_PROBLEMS)


def widen_interval(differences: np.ndarray, low: float, high: float, confidence: float) -> tuple[float, float]:
    """Widen (`low`, `high`) to cover Wilson bounds on the mean gain and the mean loss.

    The percentile bootstrap undercovers when few of the per-problem `differences` are nonzero.
    """
    means = np.clip([differences, -differences], 0, 1).mean(axis=1)
    (min_gain, min_loss), (max_gain, max_loss) = compute_wilson_interval(means, np.array(len(differences)), confidence)
    return min(low, min_gain - max_loss), max(high, max_gain - min_loss)


def against(
    runs: pd.DataFrame, analysis: Analysis, baseline: tuple[str, str] = ("majority", ""), axis: str = "flops"
) -> pd.DataFrame:
    """Compare every non-privileged series with a baseline, at each of its budgets.

    Args:
        runs: A table of runs, such as `study.runs`.
        analysis: The confidence level, resample count and seed.
        baseline: The baseline's strategy and verifier.
        axis: The cost column to match on.

    Returns:
        One row per comparison, with basis (`SAME_SAMPLES` or `MATCHED_COMPUTE`), strategy, verifier, n and the fields
        of `Difference`.
    """
    is_baseline = (runs["strategy"] == baseline[0]) & (runs["verifier"] == baseline[1])
    baseline_runs, treatments = runs[is_baseline], select_largest_pools(runs[~get_privileged_mask(runs) & ~is_baseline])
    baseline_series = select_largest_pools(baseline_runs)
    rows = []
    for (strategy, verifier, pool, n), treatment in (
        treatments.groupby([*SERIES_KEYS, "n"]) if is_baseline.any() else ()
    ):
        # With n = 1, every pool strategy selects the same sample.
        if pool and n > 1:
            same_samples = baseline_runs[(baseline_runs["pool"] == pool) & (baseline_runs["n"] == n)]
            difference = estimate_difference(treatment, same_samples, analysis, match=None, axis=axis)
            rows.append((SAME_SAMPLES, strategy, verifier, n, *astuple(difference)))
        if treatment[axis].notna().all():
            difference = estimate_difference(treatment, baseline_series, analysis, match="baseline", axis=axis)
            rows.append((MATCHED_COMPUTE, strategy, verifier, n, *astuple(difference)))
    columns = ["basis", "strategy", "verifier", "n", *(field.name for field in fields(Difference))]
    table = pd.DataFrame(rows, columns=columns)
    return table.sort_values(["basis", "verifier", "strategy"], ascending=[False, True, True], ignore_index=True)
