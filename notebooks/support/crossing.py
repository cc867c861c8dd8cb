"""The cost at which two curves cross, within the range of costs that both cover."""

from dataclasses import dataclass
from math import nan

import numpy as np
import pandas as pd

from crucible.analysis.bootstrap import (
    build_paired_matrices,
    evaluate_statistic,
    interpolate_accuracy,
    resample_statistic,
)
from crucible.settings import Analysis
from support.exchange import interpolate_cost


@dataclass(frozen=True)
class Crossing:
    """The first crossing of two curves.

    Attributes:
        min_cost: The start of the shared cost range.
        max_cost: The end of that range. If it is below `min_cost`, the range is empty.
        first_starts_ahead: Whether the first curve is the higher at `min_cost`.
        first_ends_ahead: Whether the first curve is the higher at `max_cost`.
        cost: The first cost at which the lower curve reaches the higher, or NaN if it does not.
        crossing_fraction: The fraction of resamples that have a crossing.
        low: The lower bound of `cost` among those resamples.
        high: The upper bound of `cost` among those resamples.
    """

    min_cost: float
    max_cost: float
    first_starts_ahead: bool
    first_ends_ahead: bool
    cost: float
    crossing_fraction: float
    low: float
    high: float


def _compute_gaps(
    first: np.ndarray, first_cost: np.ndarray, second: np.ndarray, second_cost: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first accuracy minus the second, and the cost, at each vertex of either curve."""
    min_cost = np.maximum(first_cost.min(axis=1), second_cost.min(axis=1))[:, None]
    max_cost = np.minimum(first_cost.max(axis=1), second_cost.max(axis=1))[:, None]
    costs = np.sort(np.clip(np.hstack([first_cost, second_cost]), min_cost, max_cost), axis=1)
    gaps = [
        interpolate_accuracy(first, first_cost, cost) - interpolate_accuracy(second, second_cost, cost)
        for cost in costs.T
    ]
    return np.transpose(gaps), costs


def _find_first_crossing(*means: np.ndarray) -> np.ndarray:
    gaps, costs = _compute_gaps(*means)
    cost = interpolate_cost(-gaps * np.sign(gaps[:, :1]), costs, np.zeros(len(gaps)))
    return np.where(np.isfinite(cost), cost, nan)


def estimate_crossing(first: pd.DataFrame, second: pd.DataFrame, analysis: Analysis, axis: str = "flops") -> Crossing:
    """Estimate where the series `first` and `second` cross on the cost `axis`, with a bootstrap over problems."""
    matrices, tail = build_paired_matrices([first, second], axis), (1 - analysis.confidence) / 2
    means = [matrix.mean(axis=0, keepdims=True) for matrix in matrices]
    crossings = pd.Series(resample_statistic(_find_first_crossing, matrices, analysis))
    (gaps,), _ = _compute_gaps(*means)
    return Crossing(
        min_cost=float(max(cost.min() for cost in means[1::2])),
        max_cost=float(min(cost.max() for cost in means[1::2])),
        first_starts_ahead=bool(gaps[0] > 0),
        first_ends_ahead=bool(gaps[-1] > 0),
        cost=evaluate_statistic(_find_first_crossing, matrices),
        crossing_fraction=float(crossings.notna().mean()),
        low=float(crossings.quantile(tail)),
        high=float(crossings.quantile(1 - tail)),
    )
