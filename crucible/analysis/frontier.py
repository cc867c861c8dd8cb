"""The two terms that are hypothesised to predict where search pays, and the rule that maps them to a choice.

docs/frontier.md has the definitions, which are fixed independently of any domain's score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, nan

import numpy as np
import pandas as pd

from crucible.analysis.bootstrap import Estimate, estimate_statistic
from crucible.analysis.differences import select_series
from crucible.analysis.intervals import select_largest_pools
from crucible.analysis.pools import Pools
from crucible.analysis.samples import compute_auroc
from crucible.settings import Analysis

BIGGER_MODEL, VOTING, BEST_OF_N, STEP_SEARCH = CHOICES = "bigger model", "voting", "best-of-N", "step search"
SEARCH_THRESHOLD_BITS = 2
"""One correct sample in four."""
ADVANTAGE_THRESHOLD_BITS = 1
"""A verifier whose cost, adjusted for its errors, equals that of one sample."""
_UNKNOWN = Estimate(nan, nan, nan)


@dataclass(frozen=True)
class FrontierTerms:
    """The two terms in bits, and the measurements that they are computed from."""

    residual_search: Estimate
    verification_advantage: Estimate
    problem_count: int
    samples_per_problem: float
    unsolved_count: int
    """The number of problems with no correct sample. If it is nonzero, `residual_search` is a lower bound."""
    auroc: float
    cost_ratio: float

    @property
    def predicted_choice(self) -> str:
        """The element of `CHOICES` that the rule selects. An unknown advantage counts as zero."""
        needs_search = self.residual_search.value > SEARCH_THRESHOLD_BITS
        if self.verification_advantage.value >= ADVANTAGE_THRESHOLD_BITS:
            return STEP_SEARCH if needs_search else BEST_OF_N
        return BIGGER_MODEL if needs_search else VOTING


def estimate_terms(
    samples: pd.DataFrame, scored_samples: pd.DataFrame | None, costs: pd.DataFrame, analysis: Analysis
) -> FrontierTerms:
    """Estimate residual search from `samples`, and verification advantage from `scored_samples`, if there are any.

    `costs` is indexed by problem. Its columns generate and judge hold the cost of each for one sample.
    """
    correct_counts, sizes = samples.groupby("problem")["correct"].agg(["sum", "size"]).astype(float).T.to_numpy()
    # The ratio is the expected position of the first correct sample in a random order, or size + 1 if there is none.
    bits = np.log2((sizes + 1) / (correct_counts + 1))
    search = estimate_statistic(lambda means: means[:, 0], [bits[:, None]], analysis)
    counts = len(bits), float(sizes.mean()), int((correct_counts == 0).sum())
    if scored_samples is None:
        return FrontierTerms(search, _UNKNOWN, *counts, nan, nan)
    # A sample that exceeds the verifier's context has no score, and ranks last.
    aurocs = compute_auroc(scored_samples.fillna({"score": -inf}), ["problem"]).reindex(costs.index)
    matrix = np.column_stack([aurocs.fillna(0), aurocs.notna(), costs["generate"], costs["judge"]]).astype(float)
    value, low, high = estimate_statistic(_compute_advantage, [matrix], analysis)
    advantage = _UNKNOWN if np.isnan(value) else Estimate(value, max(low, 0), high)
    (auroc,), (cost_ratio,) = _compute_auroc_and_cost_ratio(matrix.mean(axis=0, keepdims=True))
    return FrontierTerms(search, advantage, *counts, float(auroc), float(cost_ratio))


def _compute_auroc_and_cost_ratio(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    auroc, has_auroc, generation_cost, judging_cost = means.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return auroc / has_auroc, np.where(judging_cost > 0, generation_cost / judging_cost, nan)


def _compute_advantage(means: np.ndarray) -> np.ndarray:
    auroc, cost_ratio = _compute_auroc_and_cost_ratio(means)
    return np.log2(1 + np.maximum(2 * auroc - 1, 0) * cost_ratio)


def estimate_pool_terms(
    pools: Mapping[str, Pools],
    runs: pd.DataFrame,
    verifier: str,
    axis: str,
    analysis: Analysis,
    problems: Sequence[str] = (),
) -> FrontierTerms:
    """Estimate the two terms of a source.

    Args:
        pools: The source's pools by verifier. Residual search uses the largest, so it is independent of `verifier`.
        runs: The source's table of runs, which supplies the costs.
        verifier: The verifier whose advantage is estimated, or an empty string.
        axis: The cost column: flops or tokens.
        analysis: The confidence level, resample count and seed.
        problems: The ids of the problems to use. If empty, all are used.

    Returns:
        The terms.
    """

    def select_problems(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["problem"].isin(problems)] if problems else table

    samples = max((select_problems(pool.samples) for pool in pools.values()), key=len)
    single = select_problems(select_largest_pools(select_series(runs, "best_of_n", verifier))).query("n == 1")
    total, judging = (single.groupby("problem")[name].mean() for name in (axis, f"verifier_{axis}"))
    costs = pd.DataFrame({"generate": total - judging, "judge": judging})
    return estimate_terms(samples, select_problems(pools[verifier].samples) if verifier else None, costs, analysis)
