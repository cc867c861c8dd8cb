"""The agreement of a proof judge with reference ratings."""

from math import hypot, nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from crucible.analysis.bootstrap import Estimate
from crucible.analysis.intervals import compute_wilson_interval


class Agreement(NamedTuple):
    """The judge passed `passed_count` of the good proofs (rated full marks), and failed `failed_count` of the rest."""

    good_count: int
    passed_count: int
    flawed_count: int
    failed_count: int
    unjudged_count: int
    balanced_accuracy: Estimate

    @property
    def beats_chance(self) -> bool:
        return self.balanced_accuracy.low > 0.5


def estimate_agreement(ratings: pd.DataFrame, confidence: float) -> Agreement:
    """Estimate a judge's balanced accuracy, which is 0.5 for a judge that gives every proof the same mark.

    Args:
        ratings: One row per proof. deserved is 1 if it is rated full marks; passed is 1, 0, or NaN if unjudged.
        confidence: The level of the interval, which combines the Wilson intervals of the two classes.

    Returns:
        The counts and the balanced accuracy, which is NaN if either class is empty.
    """
    good, flawed = (ratings.loc[ratings["deserved"] == label, "passed"] for label in (1, 0))
    hits, totals = np.array([good.sum(), (1 - flawed).sum()]), np.array([len(good), len(flawed)])
    balanced = Estimate(nan, nan, nan)
    if totals.all():
        recalls = hits / totals
        low, high = compute_wilson_interval(recalls, totals, confidence)
        mean = float(recalls.mean())
        balanced = Estimate(mean, mean - hypot(*(recalls - low)) / 2, mean + hypot(*(high - recalls)) / 2)
    return Agreement(len(good), int(hits[0]), len(flawed), int(hits[1]), int(ratings["passed"].isna().sum()), balanced)
