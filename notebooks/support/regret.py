"""The regret test of the frontier's rule. docs/frontier.md defines it."""

from collections.abc import Mapping, Sequence
from math import nan, sqrt

import pandas as pd
from scipy.special import ndtri, stdtrit

from crucible.analysis.differences import POWER, Difference
from crucible.analysis.frontier import BIGGER_MODEL, CHOICES

RULE = "the rule"
PILOT_WINNER = "the pilot's winner"


def compute_pilot_cost(runs: pd.DataFrame, pilot: Sequence[str]) -> float:
    """Return the mean FLOPs of `runs` on the problems in `pilot`."""
    return runs.loc[runs["problem"].isin(pilot), "flops"].mean()


def select_within_budget(
    series_by_choice: Mapping[str, pd.DataFrame], pilot: Sequence[str], budget: float
) -> dict[str, pd.DataFrame]:
    """Return each choice's runs at its most expensive arm within `budget`, regardless of accuracy.

    `budget` is in answers of the bigger model, and costs are measured on `pilot`. A choice with no such arm is omitted.
    """
    max_cost, selected = budget * compute_pilot_cost(series_by_choice[BIGGER_MODEL], pilot), {}
    for choice, series in series_by_choice.items():
        arms = [runs for _, runs in series.groupby(["strategy", "verifier", "n"])]
        if affordable := [runs for runs in arms if compute_pilot_cost(runs, pilot) <= max_cost]:
            selected[choice] = max(affordable, key=lambda runs: compute_pilot_cost(runs, pilot))
    return selected


def tabulate_accuracies(runs_by_choice: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return accuracies with one column per choice, and one row for each problem that every choice ran."""
    columns = {choice: runs.groupby("problem")["accuracy"].mean() for choice, runs in runs_by_choice.items()}
    return pd.DataFrame(columns).dropna()


def compute_regrets(accuracies: pd.DataFrame, pilot: Sequence[str], predicted_choice: str) -> pd.Series:
    """Return the regret of each selection method on the problems outside `pilot`. Tied pilot winners are averaged."""
    is_pilot = accuracies.index.isin(pilot)
    on_pilot, held_out = accuracies[is_pilot].mean().round(9), accuracies[~is_pilot].mean()
    regrets = held_out.max() - held_out
    constants = {f"always {choice}": regrets[choice] for choice in CHOICES}
    pilot_regret = regrets[on_pilot == on_pilot.max()].mean()
    return pd.Series({RULE: regrets[predicted_choice], PILOT_WINNER: pilot_regret, **constants})


def estimate_gain_over_constant(regrets: pd.DataFrame, confidence: float) -> Difference:
    """Compare the rule with the best constant choice, by Student's t interval over the rows (domains) of `regrets`."""
    if (domain_count := len(regrets)) < 2:
        return Difference(problems=domain_count)
    gains = regrets[regrets.drop(columns=[RULE, PILOT_WINNER]).mean().idxmin()] - regrets[RULE]
    mean, standard_error = float(gains.mean()), gains.std() / sqrt(domain_count)
    t = stdtrit(domain_count - 1, (1 + confidence) / 2)
    detectable = (t + ndtri(POWER)) * standard_error or nan
    return Difference(mean, mean - t * standard_error, mean + t * standard_error, detectable, domain_count)
