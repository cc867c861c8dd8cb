"""The accuracy gained per doubling of compute, and the cost at which voting matches another strategy."""

from math import nan

import numpy as np
import pandas as pd

from crucible.analysis.bootstrap import Estimate, build_paired_matrices, estimate_statistic
from crucible.analysis.differences import has_few_differences, select_series, widen_interval
from crucible.analysis.intervals import select_largest_pools
from crucible.settings import Analysis
from crucible.strategies import get_strategy_spec, select_strategies


def _fit_slope(accuracy: np.ndarray, cost: np.ndarray) -> np.ndarray:
    doublings = np.log2(cost) - np.log2(cost).mean(axis=1, keepdims=True)
    sum_of_squares = (doublings**2).sum(axis=1)
    return (doublings * accuracy).sum(axis=1) / np.where(sum_of_squares > 1e-18, sum_of_squares, nan)


def _estimate_rate(accuracy: np.ndarray, cost: np.ndarray, analysis: Analysis) -> Estimate:
    if cost.shape[1] == 1:
        return Estimate(nan, nan, nan)
    rate, low, high = estimate_statistic(_fit_slope, [accuracy, cost], analysis)
    slopes = _fit_slope(accuracy, np.broadcast_to(cost.mean(axis=0), cost.shape))
    if has_few_differences(slopes):
        low, high = widen_interval(slopes, low, high, analysis.confidence)
    return Estimate(rate, low, high)


def estimate_exchange_rates(runs: pd.DataFrame, analysis: Analysis, axis: str = "flops") -> pd.DataFrame:
    """Return each series' least-squares slope of accuracy on log2 of the cost `axis`, or NaN if it has one budget.

    The columns least and most hold the series' smallest and largest mean cost.
    """
    rows = []
    for (strategy, verifier), series in select_largest_pools(runs).groupby(["strategy", "verifier"]):
        if matrices := build_paired_matrices([series], axis):
            accuracy, cost = matrices
            rate, mean_costs = _estimate_rate(accuracy, cost, analysis), cost.mean(axis=0)
            is_privileged = get_strategy_spec(str(strategy)).is_privileged
            rows.append((strategy, verifier, *rate, mean_costs.min(), mean_costs.max(), len(cost), is_privileged))
    columns = ["strategy", "verifier", "rate", "low", "high", "least", "most", "problems", "privileged"]
    return pd.DataFrame(rows, columns=columns).sort_values(["privileged", "verifier", "strategy"], ignore_index=True)


def interpolate_cost(accuracy: np.ndarray, cost: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the cost at which each row first reaches `target`: 0 if it starts above, infinity if it never does."""
    gaps, rows = np.round(accuracy - target[:, None], 12), np.arange(len(accuracy))
    after = (gaps >= 0).argmax(axis=1)
    before = np.maximum(after - 1, 0)
    rise = gaps[rows, after] - gaps[rows, before]
    fraction = -gaps[rows, before] / np.where(rise > 0, rise, np.inf)
    interpolated = cost[rows, before] * (cost[rows, after] / cost[rows, before]) ** fraction
    return np.where(gaps[:, 0] > 0, 0, np.where((gaps >= 0).any(axis=1), interpolated, np.inf))


def estimate_cost_to_match(
    series: pd.DataFrame, target_runs: pd.DataFrame, analysis: Analysis, axis: str = "flops"
) -> Estimate:
    """Return the cost at which `series` is as accurate as `target_runs` (one budget), as a multiple of their cost."""

    def compute_multiple(
        accuracy: np.ndarray, cost: np.ndarray, target_accuracy: np.ndarray, target_cost: np.ndarray
    ) -> np.ndarray:
        return interpolate_cost(accuracy, cost, target_accuracy[:, 0]) / target_cost[:, 0]

    return estimate_statistic(compute_multiple, build_paired_matrices([series, target_runs], axis), analysis)


def rank_strategies(runs: pd.DataFrame, analysis: Analysis, axis: str) -> pd.DataFrame:
    """Rank the non-privileged series by the multiple of their cost on `axis` at which voting matches them.

    Each is taken at its largest budget up to `analysis.ranking_budget`. The multiple is 0 for a series that is less
    accurate than one sample, and infinite for one that is more accurate than every vote.
    """
    runs = select_largest_pools(runs)
    voting, rows = select_series(runs, "majority"), []
    is_privileged = runs["strategy"].isin(select_strategies(is_privileged=True))
    competitors = runs[~is_privileged & (runs["n"] <= analysis.ranking_budget)]
    for (strategy, verifier), series in competitors.groupby(["strategy", "verifier"]):
        n = series["n"].max()
        rows.append((strategy, verifier, n, *estimate_cost_to_match(voting, series[series["n"] == n], analysis, axis)))
    table = pd.DataFrame(rows, columns=["strategy", "verifier", "n", "multiple", "low", "high"])
    return table.assign(axis=axis, rank=table["multiple"].round(9).rank(method="min", ascending=False).astype(int))
