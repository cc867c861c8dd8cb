"""Select a recorded strategy and budget on half of the problems, and score the selection on the other half."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from crucible.analysis.differences import POWER, estimate_difference
from crucible.analysis.intervals import compute_problem_interval
from crucible.core import CrucibleError, compute_digest
from crucible.settings import Analysis

_SERIES_KEYS = ["source", "strategy", "verifier"]
OPTION_KEYS = [*_SERIES_KEYS, "n"]
MIN_PROBLEMS = 10
MIN_DIFFERENCE = 0.0005
"""A smaller difference is displayed as zero."""
SUBSET_TOLERANCE = 0.04
"""The Monte Carlo error that is tolerated in a problem's accuracy, for pools whose subsets are sampled."""


@dataclass(frozen=True)
class Option:
    """One strategy and budget of one source, with its mean cost per problem."""

    source: str
    strategy: str
    verifier: str | None
    n: int
    cost: float


@dataclass(frozen=True)
class Comparison:
    """The selected option's accuracy minus that of a rival, or minus the target."""

    difference: float
    low: float
    high: float
    verdict: str
    problems_to_settle: int | None
    """For an open verdict, the number of scored problems that detects the measured difference with `POWER`."""


@dataclass(frozen=True)
class Advice(Option):
    """The selected option and its held-out accuracy. `chosen_on` and `scored_on` count the problems of each half."""

    accuracy: float
    low: float
    high: float
    chosen_on: int
    scored_on: int
    budget: float | None = None
    target: float | None = None
    against_target: Comparison | None = None
    rival: Option | None = None
    """The option that would be selected if the selected strategy were unavailable."""
    against_rival: Comparison | None = None


class Planner:
    """Selects among the options in `runs`, using the problems that all of them ran.

    Args:
        runs: A table with the columns `OPTION_KEYS`, problem, accuracy and cost.
        analysis: The confidence level, resample count and seed.
        unit: The unit of cost, for error messages.

    Raises:
        CrucibleError: If there are fewer than `MIN_PROBLEMS` such problems.
    """

    def __init__(self, runs: pd.DataFrame, analysis: Analysis, unit: str) -> None:
        means = runs.groupby([*OPTION_KEYS, "problem"])[["accuracy", "cost"]].mean().unstack(OPTION_KEYS).dropna()
        if len(means) < MIN_PROBLEMS:
            raise CrucibleError(f"A plan needs {MIN_PROBLEMS} problems that every strategy has run; got {len(means)}.")
        order = sorted(means.index, key=lambda problem: compute_digest([analysis.seed, "plan", problem]))
        self._held_out, self._analysis, self._unit = means["accuracy"].loc[order[::2]], analysis, unit
        self.problem_count, self._max_accuracy = len(order), means["accuracy"].mean().max()
        # Rounding makes equal options tie, and the stable sort resolves a tie in favour of `majority`.
        accuracy = means["accuracy"].loc[order[1::2]].mean().round(10)
        cost = means["cost"].mean().map("{:.10g}".format).astype(float)
        options = pd.DataFrame({"accuracy": accuracy, "cost": cost}).reset_index()
        self._options = options.sort_values("strategy", key=lambda name: name != "majority", kind="stable")
        self._min_cost, self._max_cost = cost.min(), cost.max()

    def list_budgets(self) -> list[float]:
        """Return the doublings of the smallest recorded cost, followed by the largest recorded cost."""
        count = math.ceil(math.log2(self._max_cost / self._min_cost) - 1e-9)
        return [*(float(self._min_cost * 2**power) for power in range(count)), float(self._max_cost)]

    def plan_for_budget(self, budget: float) -> Advice:
        """Return the most accurate option that costs at most `budget`, which must be within the recorded costs."""
        if not self._min_cost <= budget <= self._max_cost:
            raise CrucibleError(
                f"budget={budget:.6g} is outside the recorded range, {self._min_cost:.6g} to {self._max_cost:.6g} "
                f"{self._unit} per problem. Pass a budget in that range, or record more."
            )
        affordable = self._options[self._options["cost"] <= budget]
        return replace(self._build_advice(_sort_by_accuracy(affordable)), budget=budget)

    def plan_for_target(self, target: float) -> Advice:
        """Return the cheapest option with an accuracy of `target`, which must not exceed every recorded accuracy."""
        sufficient = self._options[self._options["accuracy"] >= target]
        if sufficient.empty and target > self._max_accuracy:
            raise CrucibleError(
                f"accuracy={target:.1%} is beyond the recorded range, which ends at {self._max_accuracy:.1%}."
            )
        ranked = sufficient.sort_values(["cost", "accuracy"], ascending=[True, False])
        advice = self._build_advice(ranked if len(ranked) else _sort_by_accuracy(self._options))
        difference, low, high = (value - target for value in (advice.accuracy, advice.low, advice.high))
        z = ndtri((1 + self._analysis.confidence) / 2)
        detectable = (difference - low if difference > 0 else high - difference) * (1 + ndtri(POWER) / z)
        return replace(advice, target=target, against_target=self._build_comparison(difference, low, high, detectable))

    def _build_advice(self, ranked: pd.DataFrame) -> Advice:
        best = ranked.iloc[0]
        scores = self._held_out[tuple(best[OPTION_KEYS])]
        low, high = compute_problem_interval(scores.to_numpy(), self._analysis.confidence)
        advice = Advice(
            **vars(_build_option(best)),
            accuracy=float(scores.mean()),
            low=float(low),
            high=float(high),
            chosen_on=self.problem_count - len(scores),
            scored_on=len(scores),
        )
        equivalent_series = {tuple(best[_SERIES_KEYS])}
        for _, rival in ranked.iterrows():
            rival_scores, series = self._held_out[tuple(rival[OPTION_KEYS])], tuple(rival[_SERIES_KEYS])
            # At the smallest budgets, or with an exact checker, several strategies are equivalent.
            is_same_budget = rival[["source", "n"]].equals(best[["source", "n"]])
            if is_same_budget and np.allclose(rival_scores, scores, atol=SUBSET_TOLERANCE):
                equivalent_series.add(series)
            if series not in equivalent_series:
                sides = _convert_to_runs(scores), _convert_to_runs(rival_scores)
                result = estimate_difference(*sides, self._analysis, match=None, axis="n")
                comparison = self._build_comparison(result.difference, result.low, result.high, result.detectable)
                return replace(advice, rival=_build_option(rival), against_rival=comparison)
        return advice

    def _build_comparison(self, difference: float, low: float, high: float, detectable: float) -> Comparison:
        verdict = "above" if low > 0 else "below" if high < 0 else "open"
        required_count, scored_count = None, len(self._held_out)
        if verdict == "open" and abs(difference) >= MIN_DIFFERENCE:
            required_count = max(round(float(f"{scored_count * (detectable / difference) ** 2:.2g}")), scored_count + 1)
        return Comparison(difference, low, high, verdict, required_count)


def _sort_by_accuracy(options: pd.DataFrame) -> pd.DataFrame:
    return options.sort_values(["accuracy", "cost"], ascending=[False, True])


def _build_option(row: pd.Series) -> Option:
    return Option(row["source"], row["strategy"], row["verifier"] or None, int(row["n"]), float(row["cost"]))


def _convert_to_runs(scores: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"problem": scores.index, "seed": 0, "n": 1, "accuracy": scores.to_numpy()})
