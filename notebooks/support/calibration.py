"""The discrimination of a harness's verifier, and the calibration of stated probabilities."""

from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from crucible.analysis.bootstrap import Estimate, estimate_statistic
from crucible.analysis.samples import estimate_proportion
from crucible.settings import Analysis
from crucible.strategies.harnesses.trajectory import ReviewDecision

PROBABILITY_BIN_COUNT = 5


class Calibration(NamedTuple):
    mean_probability: float
    success_rate: float
    brier: float
    baseline_brier: float
    """The Brier score of always stating `success_rate`."""
    excess_brier: Estimate
    """`brier` minus `baseline_brier`. If it is positive, the probabilities are worse than that constant."""


def estimate_youden_j(reviews: pd.DataFrame, analysis: Analysis) -> Estimate:
    """Return the acceptance rate of correct candidates minus that of incorrect ones. It is 0 for random decisions."""
    is_correct, is_incorrect = reviews["right"] == 1, reviews["right"] == 0
    is_accepted = reviews["ruling"] == ReviewDecision.CORRECT
    masks = pd.concat([is_accepted & is_correct, is_correct, is_accepted & is_incorrect, is_incorrect], axis=1)

    def compute_youden_j(means: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return means[:, 0] / means[:, 1] - means[:, 2] / means[:, 3]

    return estimate_statistic(compute_youden_j, [masks.groupby(reviews["problem"]).sum().to_numpy(float)], analysis)


def select_value_queries(reviews: pd.DataFrame) -> pd.DataFrame:
    """Return the value tool's rows of `reviews`. Each states the probability that its trajectory ends correct."""
    return reviews[reviews["ruling"].isna()].dropna(subset="solved")


def estimate_reliability(queries: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    """Return the success rate of `queries` for each strategy and bin of stated probability."""
    bins = (queries["probability"] * PROBABILITY_BIN_COUNT).astype(int).clip(upper=PROBABILITY_BIN_COUNT - 1)
    rows = []
    for (strategy, bin_index), group in queries.groupby(["strategy", bins]):
        success_rate = estimate_proportion(group, group["solved"] == 1, group["solved"].notna(), analysis)
        rows.append((strategy, bin_index, group["probability"].mean(), len(group), *success_rate))
    return pd.DataFrame(rows, columns=["strategy", "band", "stated", "queries", "solved", "low", "high"])


def estimate_calibration(queries: pd.DataFrame, analysis: Analysis) -> Calibration:
    """Compare the Brier score of the column probability of `queries` with that of the base rate of solved."""
    if queries.empty:
        return Calibration(nan, nan, nan, nan, Estimate(nan, nan, nan))
    errors = (queries["probability"] - queries["solved"]) ** 2
    sums = queries.assign(error=errors, count=1.0).groupby("problem")[["error", "solved", "count"]].sum()

    def compute_excess(means: np.ndarray) -> np.ndarray:
        brier, rate = (means[:, :2] / means[:, 2:]).T
        return brier - rate * (1 - rate)

    rate, excess = queries["solved"].mean(), estimate_statistic(compute_excess, [sums.to_numpy()], analysis)
    return Calibration(queries["probability"].mean(), rate, errors.mean(), rate * (1 - rate), excess)
