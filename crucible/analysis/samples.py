"""Statistics of individual samples, before a strategy selects among them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from crucible.analysis.bootstrap import Estimate
from crucible.analysis.intervals import compute_effective_trials, compute_wilson_interval
from crucible.settings import Analysis


def compute_auroc(samples: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    """Return the AUROC of the column score, for each group of `keys` that has correct and incorrect samples."""
    groups, correct = [samples[key] for key in keys], samples["correct"].astype(float)
    ranks = samples["score"].groupby(groups).rank()
    sums = pd.DataFrame({"correct": correct, "incorrect": 1 - correct, "ranks": ranks * correct}).groupby(groups).sum()
    wins, pair_count = sums["ranks"] - sums["correct"] * (sums["correct"] + 1) / 2, sums["correct"] * sums["incorrect"]
    return (wins / pair_count)[pair_count > 0]


def estimate_proportion(samples: pd.DataFrame, is_hit: pd.Series, is_case: pd.Series, analysis: Analysis) -> Estimate:
    """Return the fraction of the `samples` in `is_case` that are in `is_hit`, with a Wilson interval over problems."""
    if not is_case.any():
        return Estimate(np.nan, np.nan, np.nan)
    hits, cases = is_hit[is_case].groupby(samples["problem"]).agg(["sum", "size"]).to_numpy(float).T
    proportion = hits.sum() / cases.sum()
    # The ratio is linearised, so that each problem's influence on it takes the role of that problem's accuracy.
    trials = compute_effective_trials(proportion + (hits - proportion * cases) / cases.mean(), analysis.confidence)
    low, high = compute_wilson_interval(np.array(proportion), trials, analysis.confidence)
    return Estimate(float(proportion), float(low), float(high))
