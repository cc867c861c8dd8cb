"""Format numbers and estimates as text, so that a paper contains no hand-typed result."""

import math
from collections.abc import Sequence
from typing import Any, Self

import pandas as pd

from crucible.analysis.judges import Agreement

UNKNOWN = "\N{EN DASH}"


class EstimateText(str):
    """A formatted estimate that keeps its unrounded numbers. Proportions are fractions, not percentages."""

    estimate: float
    low: float
    high: float

    def __new__(cls, text: str, estimate: float = math.nan, low: float = math.nan, high: float = math.nan) -> Self:
        instance = super().__new__(cls, text)
        instance.estimate, instance.low, instance.high = float(estimate), float(low), float(high)
        return instance

    def to_dict(self) -> dict[str, float | None]:
        """Return `estimate`, `low` and `high` for JSON: rounded to six places, or None if not finite."""
        return {name: round_stably(value, 6) if math.isfinite(value) else None for name, value in vars(self).items()}


def round_stably(value: float, digits: int) -> float:
    """Round to 10 places and then to `digits`, so that last-bit differences between CPUs cannot change a tie."""
    return round(round(float(value), 10), digits) + 0.0


def percent(fraction: float) -> str:
    """Format a fraction as a percentage.

    Args:
        fraction: The value, such as 0.125, or NaN.

    Returns:
        One decimal place and no percent sign, such as "12.5", or a dash for NaN.
    """
    return UNKNOWN if pd.isna(fraction) else f"{round_stably(100 * fraction, 1):.1f}"


def format_points(fraction: float) -> str:
    """Format `fraction` as signed percentage points. A loss that rounds to zero keeps its sign."""
    sign = "\N{MINUS SIGN}" if fraction < -1e-10 else "+"
    return UNKNOWN if pd.isna(fraction) else f"{sign}{percent(abs(fraction))}"


def format_count(amount: float) -> str:
    """Format `amount` as an integer with thousands separators."""
    return UNKNOWN if pd.isna(amount) else f"{round_stably(round(amount, 6), 0):,.0f}"


def format_proportion(estimate: float, low: float, high: float) -> EstimateText:
    """Format the fraction `estimate` and its interval (`low`, `high`) as percentages."""
    return EstimateText(f"{percent(estimate)}% ({percent(low)} to {percent(high)})", estimate, low, high)


def accuracy(row: pd.Series) -> EstimateText:
    """Format the accuracy of one point of a curve.

    Args:
        row: A row with accuracy, low and high, as in a table from `intervals.curve`.

    Returns:
        Text such as "41.2% (36.9 to 45.6)".
    """
    return format_proportion(row["accuracy"], row["low"], row["high"])


def is_unbounded(differences: Any) -> Any:
    """Return whether the interval of a row, or of each row of a table, spans all possible differences.

    This happens near the end of a curve, where resamples fall outside the measured costs.
    """
    return differences["high"] - differences["low"] >= 2


def format_difference(row: pd.Series) -> EstimateText:
    """Format a `row` with difference, low and high as percentage points."""
    if pd.isna(row["difference"]):
        return EstimateText("out of range")
    bounds = f"{format_points(row['low'])} to {format_points(row['high'])}"
    interval = "at the curve's end" if is_unbounded(row) else bounds
    return EstimateText(f"{format_points(row['difference'])} ({interval})", row["difference"], row["low"], row["high"])


def join_items(items: Sequence[str]) -> str:
    """Join `items` as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def progress(arms: pd.DataFrame, study: str = "The study") -> str:
    """Describe how much of a study is recorded.

    Args:
        arms: The table `study.progress`, with the columns recorded and planned.
        study: The subject of the sentence.

    Returns:
        One sentence.
    """
    recorded, planned = arms["recorded"].sum(), arms["planned"].sum()
    if recorded == planned:
        return f"{study} is whole: all {format_count(planned)} runs are recorded."
    if not recorded:
        return f"{study} is not recorded: none of its {format_count(planned)} runs has been made."
    return f"{study} is unfinished: {format_count(recorded)} of its {format_count(planned)} runs are recorded."


def span(points: pd.DataFrame, policy: str) -> str:
    """Describe the accuracy at the smallest and largest budgets of `majority`, or else of the first strategy.

    Args:
        points: A table from `intervals.curve`.
        policy: The display name of the policy.

    Returns:
        One sentence.
    """
    strategy = "majority" if (points["strategy"] == "majority").any() else points["strategy"].iloc[0]
    series = points[points["strategy"] == strategy].drop_duplicates("n")
    ends = dict.fromkeys(f"{accuracy(row)} at n = {row['n']}" for row in (series.iloc[0], series.iloc[-1]))
    return f"On {series['problems'].max()} problems, {policy} under {strategy} is right {', and '.join(ends)}."


def describe_agreement(agreement: Agreement, *, is_complete: bool) -> str:
    """Describe a proof judge's `agreement` with the ratings. `is_complete` is whether its study is fully recorded."""
    counts = (
        f"It gave full marks to {agreement.passed_count} of {agreement.good_count} proofs that are rated so, and "
        f"withheld them from {agreement.failed_count} of {agreement.flawed_count} that are not; "
        f"{agreement.unjudged_count} more went unjudged."
    )
    if pd.isna(agreement.balanced_accuracy.value):
        return f"{counts} Balanced accuracy needs both kinds."
    verdict = "is above chance" if agreement.beats_chance else "is not shown to beat chance, so it may feed no claim"
    if not is_complete:
        verdict = "rests on an unfinished study, so it may feed no claim"
    return f"{counts} Its balanced accuracy, {format_proportion(*agreement.balanced_accuracy)}, {verdict}."
