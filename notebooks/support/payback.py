"""The number of queries after which a bigger model's inference savings repay its extra training."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np
import pandas as pd

from crucible.analysis.bootstrap import Estimate, build_paired_matrices, estimate_statistic, evaluate_statistic
from crucible.settings import Analysis
from support.exchange import interpolate_cost


@dataclass(frozen=True)
class Payback:
    queries: Estimate
    """Infinite if the small model matches the bigger one at no more cost."""
    is_upper_bound: bool
    """Whether no recorded search matches the bigger model, in which case fewer than `queries` are needed."""


def _compute_matching_cost(target: np.ndarray, matrices: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest cost at which any series reaches the accuracy `target`, and whether it is a lower bound."""
    accuracies, costs = matrices[::2], matrices[1::2]
    matching = np.array([interpolate_cost(*series, target[:, 0]) for series in zip(accuracies, costs, strict=True)])
    # A series that does not reach `target` might do so just above its largest cost.
    clipped = np.clip(matching, [cost.min(axis=1) for cost in costs], [cost.max(axis=1) for cost in costs])
    is_bound = np.isinf(matching).all(axis=0)
    return np.where(is_bound | ~np.isinf(matching), clipped, inf).min(axis=0), is_bound


def estimate_payback(
    small_series: Sequence[pd.DataFrame], bigger_runs: pd.DataFrame, training_flops: float, analysis: Analysis
) -> Payback:
    """Estimate when `bigger_runs` have saved `training_flops` over the cheapest equally accurate of `small_series`."""
    matrices = build_paired_matrices([bigger_runs, *small_series], "flops")

    def compute_query_count(accuracy: np.ndarray, cost: np.ndarray, *small: np.ndarray) -> np.ndarray:
        saving = _compute_matching_cost(accuracy, small)[0] - cost[:, 0]
        return np.where(saving > 0, training_flops / np.where(saving > 0, saving, 1), inf)

    is_bound = evaluate_statistic(lambda accuracy, _, *small: _compute_matching_cost(accuracy, small)[1], matrices)
    return Payback(estimate_statistic(compute_query_count, matrices, analysis), bool(is_bound))
