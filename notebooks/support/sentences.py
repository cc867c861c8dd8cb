"""The number formats and sentences that only this paper uses."""

import math

import pandas as pd

from crucible.analysis.bootstrap import Estimate
from crucible.analysis.differences import Difference
from crucible.analysis.pools import get_privileged_mask
from crucible.report.wording import (
    EstimateText,
    format_count,
    format_points,
    is_unbounded,
    join_items,
    percent,
    progress,
    round_stably,
)
from support.crossing import Crossing

NOT_RECORDED = "not recorded"


def format_decimal_estimate(estimate: float, low: float, high: float) -> EstimateText:
    """Format `estimate` and its interval (`low`, `high`) with two decimal places."""
    text = "{:.2f} ({:.2f} to {:.2f})".format(*(round_stably(value, 2) for value in (estimate, low, high)))
    return EstimateText(text, estimate, low, high)


def format_teraflops(flops: float) -> str:
    return f"{round_stably(flops / 1e12, 2):.2f}"


def format_rate(row: pd.Series) -> EstimateText:
    """Format a `row` of `estimate_exchange_rates` as percentage points."""
    if pd.isna(row["rate"]):
        return EstimateText("one budget")
    values = row["rate"], row["low"], row["high"]
    return EstimateText("{} ({} to {})".format(*map(format_points, values)), *values)


def format_multiple(estimate: float, low: float, high: float) -> EstimateText:
    """Format a cost multiple and its interval. Zero and infinity denote costs below and above the recorded range."""

    def format_value(value: float) -> str:
        return "under range" if value <= 0 else "over range" if math.isinf(value) else f"{round_stably(value, 2):.2f}"

    return EstimateText("{} ({} to {})".format(*map(format_value, (estimate, low, high))), estimate, low, high)


def describe_crossing(crossing: Crossing, first: str, second: str) -> str:
    """Describe `crossing`. `first` and `second` are the display names of its two curves."""
    if crossing.max_cost < crossing.min_cost:
        return "The curves share no range of compute."
    leader, trailer = (first, second) if crossing.first_starts_ahead else (second, first)
    cost_range = f"From {format_teraflops(crossing.min_cost)} to {format_teraflops(crossing.max_cost)} TFLOPs"
    resamples = f"The curves cross in {percent(crossing.crossing_fraction)}% of resamples"
    if pd.isna(crossing.cost):
        return f"{cost_range} there is no crossing point: the curve of {leader} is the higher throughout. {resamples}."
    final_leader = first if crossing.first_ends_ahead else second
    cost, low, high = map(format_teraflops, (crossing.cost, crossing.low, crossing.high))
    return (
        f"{cost_range}, {leader} starts ahead, {trailer} catches up at {cost}, and {final_leader} ends ahead. "
        f"{resamples}, there between {low} and {high}."
    )


def describe_cost_to_match(multiple: Estimate, vote: str, target: str) -> EstimateText:
    """Describe `multiple` from `estimate_cost_to_match`. `vote` and `target` are the display names of its sides."""
    if math.isinf(multiple.value):
        return EstimateText(f"At no recorded size is {vote} as accurate as {target}.", *multiple)
    text = f"To be as accurate as {target}, {vote} spends {format_multiple(*multiple)} times its FLOPs."
    return EstimateText(text, *multiple)


def describe_claim(claim: pd.Series, treatment: str, baseline: str) -> EstimateText:
    """State a row of `evaluate_claims` in one sentence, with the display names `treatment` and `baseline`."""
    if pd.isna(claim["difference"]):
        return EstimateText(f"Whether {treatment} beats {baseline} is open: {claim['reason']}.")
    verb = {"supported": "beats", "refuted": "loses to", "open": "is not shown to beat"}[claim["verdict"]]
    values = claim["difference"], claim["low"], claim["high"]
    effect = "{} points ({} to {})".format(*map(format_points, values))
    caveat = ", on an unfinished study" if claim["reason"] == "study unfinished" else ""
    return EstimateText(f"{treatment[0].upper()}{treatment[1:]} {verb} {baseline}: {effect}{caveat}.", *values)


def describe_difference(difference: Difference, treatment: str, baseline: str) -> EstimateText:
    """State a `difference` that is not a claim, in the format of `describe_claim`."""
    verdict = "supported" if difference.low > 0 else "refuted" if difference.high < 0 else "open"
    row = pd.Series(vars(difference) | {"verdict": verdict, "reason": "out of range"})
    return describe_claim(row, treatment, baseline)


def describe_extent(arms: pd.DataFrame, used_count: int, planned_count: int) -> str:
    """Describe the progress table `arms`, and that the figures use `used_count` of `planned_count` problems."""
    used, planned = format_count(used_count), format_count(planned_count)
    if arms["recorded"].equals(arms["planned"]):
        return f"The study is whole, with {used} problems."
    return f"{progress(arms)} These figures rest on {used} of its {planned} problems."


def describe_standings(differences: pd.DataFrame, baseline: str) -> str:
    """List the strategies and budgets in `differences` by whether their interval is above, below or includes zero."""
    is_unknown = differences["difference"].isna() | is_unbounded(differences)
    groups = {
        "Behind": differences["high"] < 0,
        "Not told apart": (differences["low"] <= 0) & (differences["high"] >= 0) & ~is_unknown,
        "At or beyond the end of its curve": is_unknown,
    }

    def list_arms(mask: pd.Series) -> str:
        budgets = differences[mask].groupby("strategy")["n"]
        return "; ".join(f"{strategy} at {join_items(list(map(str, n)))}" for strategy, n in budgets)

    sentences = [f"Ahead of {baseline}: {list_arms(differences['low'] > 0) or 'none'}."]
    return " ".join(sentences + [f"{title}: {list_arms(mask)}." for title, mask in groups.items() if mask.any()])


def select_competing_gains(gains: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Return the rows of `gains` that compare a non-privileged arm with `baseline`."""
    return gains[(gains["baseline"] == baseline) & ~get_privileged_mask(gains)]


def describe_harness_standings(gains: pd.DataFrame, baseline: str) -> str:
    """List the non-privileged arms in `gains` that are ahead of or behind `baseline`, and count the others."""
    gains = select_competing_gains(gains, baseline)
    is_unknown = gains["difference"].isna() | is_unbounded(gains)
    is_ahead, is_behind = gains["low"] > 0, gains["high"] < 0
    is_open = ~(is_ahead | is_behind | is_unknown)

    def describe_group(mask: pd.Series, title: str) -> str:
        return (
            f"{join_items(list(gains.loc[mask, 'strategy']) or ['none'])} {'are' if mask.sum() > 1 else 'is'} {title}"
        )

    clauses = [describe_group(is_ahead, "ahead")]
    for mask, title in ((is_behind, "behind"), (is_unknown, "out of range")):
        if mask.any():
            clauses.append(describe_group(mask, title))
    if is_open.any():
        detectable = percent(gains.loc[is_open, "detectable"].median())
        clauses.append(
            f"{is_open.sum()} cannot be told from it, where a typical gap would need {detectable} points to be detected"
        )
    return "; ".join(clauses)
