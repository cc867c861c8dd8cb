"""Recommend a strategy and its size from several sources, on one cost axis."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from crucible.analysis.frontier import estimate_pool_terms
from crucible.analysis.intervals import select_largest_pools
from crucible.analysis.pools import get_privileged_mask
from crucible.api.planner import Advice, Comparison, Option, Planner
from crucible.api.source import Source
from crucible.api.source_loading import SourceSpec, open_sources
from crucible.core import CrucibleError
from crucible.importers.options import ImportOptions
from crucible.report import frontier, tables, wording

Price = tuple[float, float | None]
"""The price of a million tokens that the policy generates, and of a million that the verifier reads."""
_UNITS = {"flops": "FLOPs", "flops_submitted": "FLOPs submitted", "tokens": "tokens", "price": "in price"}


@dataclass(frozen=True)
class Plans:
    """Recommendations, whose fields are those of `crucible plan --json`. `str` gives them as sentences.

    Attributes:
        axis: The unit of every cost: `flops`, `flops_submitted`, `tokens` or `price`.
        confidence: The level of every interval, such as 0.95.
        advice: For each budget, or for the target accuracy: the chosen source, strategy and `n`, its cost, its accuracy
            on held-out problems, and its comparison with the best other strategy.
        remarks: Warnings about the sources and their costs.
        places: For each source and verifier, its position on the frontier map.
    """

    axis: str
    confidence: float
    advice: list[Advice]
    remarks: list[str]
    places: list[dict[str, Any]]

    def __str__(self) -> str:
        paragraphs = [self._format_advice(advice) for advice in self.advice]
        paragraphs.append(
            f"Chosen on {self.advice[0].chosen_on} problems, and scored on {self.advice[0].scored_on} others, with "
            f"{100 * self.confidence:g}% intervals. Costs are means: a hard problem may take more."
        )
        if self.places:
            lines = ["On the frontier map, whose rule is a hypothesis and not measured advice:"]
            for position in self.places:
                name = ", ".join(filter(None, [position["source"], position["verifier"]]))
                lines.append(f"  {name}: {position['detail']}")
            paragraphs.append("\n".join(lines))
        return "\n\n".join(paragraphs)

    def _format_advice(self, advice: Advice) -> str:
        if advice.target:
            goal = f"To reach {wording.percent(advice.target)}%"
        else:
            goal = f"Within {self._format_cost(advice.budget or 0)}"
        accuracy = wording.format_proportion(advice.accuracy, advice.low, advice.high)
        lines = [f"{goal}: {self._format_option(advice)}.", f"  It is right {accuracy} of the time."]
        if advice.against_target:
            lines.append(f"  Against the target: {_format_comparison(advice.against_target)}")
        if advice.rival and advice.against_rival:
            lines.append(f"  Against {self._format_option(advice.rival)}: {_format_comparison(advice.against_rival)}")
        return "\n".join(lines)

    def _format_option(self, option: Option) -> str:
        series_name = tables.format_series_name(option.strategy, option.verifier or "")
        return f"{series_name}, n = {option.n}, in {option.source}, at {self._format_cost(option.cost)}"

    def _format_cost(self, cost: float) -> str:
        amount = wording.format_count(cost) if self.axis == "tokens" else f"{cost:.3g}"
        return f"{amount} {_UNITS[self.axis]} a problem"


def _format_comparison(comparison: Comparison) -> str:
    effect = f"{wording.format_difference(pd.Series(asdict(comparison)))} points"
    if comparison.verdict != "open":
        return f"{effect}, so it is {comparison.verdict}."
    if comparison.problems_to_settle is None:
        return f"{effect}. That is open, and with no gap seen, no number of problems is sure to settle it."
    sample_size = f"about {comparison.problems_to_settle:,} scored problems"
    return f"{effect}. That is open; if the gap is real, {sample_size} would settle it."


def plan(
    *sources: SourceSpec,
    budget: float | None = None,
    accuracy: float | None = None,
    axis: str | None = None,
    prices: Sequence[Price] = (),
    **options: Any,
) -> Plans:
    """Recommend a source, a strategy and its size, as `crucible plan` does.

    It chooses on half of the problems, and reports accuracy on the other half. With neither `budget` nor `accuracy`,
    it recommends for each doubling of the recorded range of costs.

    Args:
        *sources: Study names, paths of sample files or of directories, or frames. They must share their problems.
        budget: Choose the most accurate option whose mean cost per problem is at most this.
        accuracy: Choose the cheapest option that reaches this fraction.
        axis: `flops`, `flops_submitted` or `tokens`. The default is `flops` if every source has them.
        prices: Count money in place of `axis`. Each is `(generated, read)`: the price of a million tokens that the
            policy generates, and of a million that the verifier reads. Give one, or one for each source.
        **options: How to read the sources, as for `curve`.

    Returns:
        The recommendations, with any warnings.

    Raises:
        CrucibleError: If a source cannot be read, no strategy has a known cost, both `budget` and `accuracy` are given,
            or either is outside the recorded range.
    """
    return build_plans(open_sources(sources, ImportOptions(**options)), budget, accuracy, axis, prices)


def build_plans(
    sources: Sequence[Source], budget: float | None, accuracy: float | None, axis: str | None, prices: Sequence[Price]
) -> Plans:
    """Do the work of `plan` for open `sources`. The result's `remarks` start with the sources' own warnings."""
    if budget is not None and accuracy is not None:
        raise CrucibleError(f"Give a budget or an accuracy, and not both; got {budget=:g} and {accuracy=:g}.")
    if accuracy is not None and not 0 < accuracy <= 1:
        raise CrucibleError(f"accuracy must be a fraction such as 0.6, or a percentage such as 60%; got {accuracy:g}.")
    _validate_prices(prices, len(sources), axis)
    _require_same_problems(sources)
    axis = "price" if prices else axis or ("flops" if all(source.has_flops for source in sources) else "tokens")
    runs, cost_warnings = _collect_runs_with_costs(sources, axis, prices)
    analysis = sources[0].analysis
    planner = Planner(runs, analysis, _UNITS[axis])
    warnings = [
        *(f"{source.name}: {warning}" for source in sources for warning in source.warnings),
        *cost_warnings,
        *_describe_pairing(sources, runs["problem"].nunique(), planner.problem_count),
    ]
    if accuracy:
        advice = [planner.plan_for_target(accuracy)]
    else:
        advice = list(map(planner.plan_for_budget, planner.list_budgets() if budget is None else [budget]))
    positions = [position for source in sources for position in _iter_frontier_positions(source)]
    return Plans(axis, analysis.confidence, advice, warnings, positions)


def _collect_runs_with_costs(
    sources: Sequence[Source], axis: str, prices: Sequence[Price]
) -> tuple[pd.DataFrame, list[str]]:
    """Return the unprivileged runs whose cost is known, with the columns `source` and `cost`, and any warnings."""
    frames, warnings = [], []
    for index, source in enumerate(sources):
        runs = select_largest_pools(source.runs[~get_privileged_mask(source.runs)]).assign(source=source.name)
        runs["cost"] = _compute_prices(runs, prices[index % len(prices)]) if prices else runs[source.resolve_axis(axis)]
        is_unknown = runs["cost"].isna().groupby([runs["strategy"], runs["verifier"]]).transform("any")
        if is_unknown.any():
            names = wording.join_items(list(runs.loc[is_unknown, "strategy"].unique()))
            warnings.append(f"{source.name}: the cost of {names} is unknown, so the plan leaves that out.")
        frames.append(runs[~is_unknown])
    if (runs := pd.concat(frames, ignore_index=True)).empty:
        raise CrucibleError(f"No strategy has a known cost on the axis {axis}. A plan needs token counts.")
    if prices:
        warnings.append("The policy's prompts are not priced: only what it generates, and what the verifier reads.")
    elif axis == "tokens" and len(sources) > 1:
        warnings.append("Every source's token counts the same here. If their models differ, give each a --price.")
    return runs, warnings


def _iter_frontier_positions(source: Source) -> Iterator[dict[str, Any]]:
    for verifier in sorted(set(source.pools) - {""}) or source.pools:
        terms = estimate_pool_terms(source.pools, source.runs, verifier, source.resolve_axis(None), source.analysis)
        yield {
            "source": source.name,
            "verifier": verifier,
            "residual_search": _round_finite_values(terms.residual_search._asdict()),
            "verification_advantage": _round_finite_values(terms.verification_advantage._asdict()),
            "is_lower_bound": bool(terms.unsolved_count),
            "predicted": terms.predicted_choice,
            "detail": frontier.describe_terms(terms),
        }


def _round_finite_values(values: dict[str, float]) -> dict[str, float | None]:
    return {name: round(value, 6) if math.isfinite(value) else None for name, value in values.items()}


def _describe_pairing(sources: Sequence[Source], problem_count: int, shared_count: int) -> Iterator[str]:
    if shared_count < problem_count:
        yield f"Only {shared_count} of the {problem_count} problems were run by every strategy, and count."
    mixes_studies_and_files = len({source.is_study for source in sources}) > 1
    lacks_fingerprints = any(source.fingerprints.isna().all() for source in sources)
    if len(sources) > 1 and (mixes_studies_and_files or lacks_fingerprints):
        yield "Problems are paired by id alone. Nothing here shows that the sources mean the same ones."


def _compute_prices(runs: pd.DataFrame, price: Price) -> pd.Series:
    """Return each run's price. It is NaN where a verifier reads tokens whose count or price is unknown."""
    generated_price, read_price = price
    read_tokens = runs["verifier_tokens"]
    read_cost = read_tokens.where(read_tokens == 0, read_tokens * (math.nan if read_price is None else read_price))
    return (generated_price * runs["policy_tokens"] + (0 if read_price == 0 else read_cost)) / 1e6


def _validate_prices(prices: Sequence[Price], source_count: int, axis: str | None) -> None:
    if prices and axis:
        raise CrucibleError(f"--price sets the cost axis, so omit --axis; got --axis {axis}.")
    if len(prices) not in (0, 1, source_count):
        raise CrucibleError(f"Give one price, or one for each of the {source_count} sources; got {len(prices)}.")
    for generated_price, read_price in prices:
        if not (0 < generated_price < math.inf and 0 <= (read_price or 0) < math.inf):
            raise CrucibleError(
                "A price must be finite, above zero for generated tokens, and at least zero for read tokens; "
                f"got {generated_price} and {read_price}."
            )


def _require_same_problems(sources: Sequence[Source]) -> None:
    for first, second in combinations(sources, 2):
        fingerprints = pd.concat([first.fingerprints, second.fingerprints], axis=1, ignore_index=True).dropna()
        if first.is_study == second.is_study and (fingerprints[0] != fingerprints[1]).sum() > len(fingerprints) / 4:
            raise CrucibleError(f"{first.name} and {second.name} use the same ids for different problems.")
