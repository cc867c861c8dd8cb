"""Estimates for harness arms: accuracy gains, termination statuses, and the rates of reviews and revisions."""

from dataclasses import asdict

import pandas as pd

from crucible.analysis.differences import estimate_difference, select_series
from crucible.analysis.intervals import select_largest_pools
from crucible.analysis.samples import estimate_proportion
from crucible.settings import Analysis
from crucible.strategies.harnesses.trajectory import GRADED_STATUSES, STATUS_NAMES, ReviewDecision

ARM_KEYS = ["strategy", "n"]


def estimate_gains(runs: pd.DataFrame, arms: pd.DataFrame, analysis: Analysis, axis: str = "flops") -> pd.DataFrame:
    """Compare each arm in `arms` with `direct` regardless of cost, and with `majority` at equal cost on `axis`."""
    direct, voting, rows = select_series(runs, "direct"), select_largest_pools(select_series(runs, "majority")), []
    for strategy, n in arms.loc[arms["strategy"] != "direct", ARM_KEYS].drop_duplicates().itertuples(index=False):
        series, gains = select_series(runs, strategy), {}
        arm = series[series["n"] == n]
        if len(direct):
            cap = n if n in set(direct["n"]) else direct["n"].max()
            gains["direct"] = estimate_difference(arm, direct[direct["n"] == cap], analysis, match=None, axis=axis)
        if len(voting):
            gains["voting"] = estimate_difference(arm, voting, analysis, match="baseline", axis=axis)
        rows += [{"strategy": strategy, "n": n, "baseline": name, **asdict(gain)} for name, gain in gains.items()]
    return pd.DataFrame(rows, columns=[*ARM_KEYS, "baseline", "difference", "low", "high", "detectable", "problems"])


def count_statuses(cells: pd.DataFrame) -> pd.DataFrame:
    """Count each arm's `cells` by termination status, and count those that are gradable but have no score."""
    masks = {status: cells["status"] == status for status in STATUS_NAMES}
    is_unjudged = cells["status"].isin(GRADED_STATUSES) & cells["score"].isna()
    return cells[ARM_KEYS].assign(**masks, unjudged=is_unjudged).groupby(ARM_KEYS, sort=False).sum().reset_index()


def estimate_review_rates(reviews: pd.DataFrame, analysis: Analysis) -> pd.DataFrame:
    """Return hits, cases and their ratio for each arm and measure in `reviews`, with an interval over problems."""
    rows = []
    for (strategy, n), group in reviews.groupby(ARM_KEYS, sort=False):
        is_correct, is_incorrect, is_revised = group["right"] == 1, group["right"] == 0, group["next_right"].notna()
        is_accepted, has_decision = group["ruling"] == ReviewDecision.CORRECT, group["ruling"].notna()
        measures = {
            "accepts_right": (is_accepted, has_decision & is_correct),
            "accepts_wrong": (is_accepted, has_decision & is_incorrect),
            "fixes": (group["next_right"] == 1, is_revised & is_incorrect),
            "breaks": (group["next_right"] == 0, is_revised & is_correct),
        }
        for name, (is_hit, is_case) in measures.items():
            proportion = estimate_proportion(group, is_hit, is_case, analysis)
            rows.append((strategy, n, name, int((is_hit & is_case).sum()), int(is_case.sum()), *proportion))
    return pd.DataFrame(rows, columns=[*ARM_KEYS, "measure", "hits", "cases", "share", "low", "high"])
