"""Format the tables of the frontier section."""

import math
from collections.abc import Mapping

import pandas as pd

from crucible.analysis.frontier import BIGGER_MODEL, CHOICES
from crucible.analysis.intervals import curve
from crucible.report import wording
from crucible.report.frontier import format_bits, format_residual_search
from support.frontier_domains import RecordedDomain
from support.payback import Payback
from support.regret import compute_pilot_cost, tabulate_accuracies
from support.sentences import NOT_RECORDED


def format_domain_table(domains: Mapping[str, RecordedDomain]) -> pd.DataFrame:
    """Return the two terms of each of `domains`, with the predicted and the observed best choice."""
    columns = ["Domain", "Residual search", "Verification advantage", "Feedback", "Predicted", "Observed best"]
    return pd.DataFrame([(name, *_format_domain(recorded)) for name, recorded in domains.items()], columns=columns)


def _format_domain(recorded: RecordedDomain) -> tuple[str, ...]:
    feedback = recorded.domain.feedback
    if not (terms := recorded.terms):
        return NOT_RECORDED, wording.UNKNOWN, feedback, wording.UNKNOWN, wording.UNKNOWN
    regrets = recorded.regrets
    best = [choice for choice in CHOICES if regrets is not None and regrets[f"always {choice}"] < 1e-9]
    search, advantage = format_residual_search(terms), format_bits(terms.verification_advantage)
    return search, advantage, feedback, terms.predicted_choice, " or ".join(best) or wording.UNKNOWN


def format_size_table(domains: Mapping[str, RecordedDomain]) -> pd.DataFrame:
    """Return the arm that each choice uses in each scored domain, and its cost as a percentage of the budget."""
    rows = []
    for name, recorded in domains.items():
        if recorded.regrets is not None and (budget := recorded.domain.budget):
            max_cost = budget * compute_pilot_cost(recorded.choices[BIGGER_MODEL], recorded.pilot)
            cells = []
            for runs in (recorded.choices[choice] for choice in CHOICES[1:]):
                percentage = wording.format_count(100 * compute_pilot_cost(runs, recorded.pilot) / max_cost)
                cells.append(f"{runs['strategy'].iloc[0]}@{runs['n'].iloc[0]}, {percentage}%")
            rows.append((name, f"{budget:g}", *cells))
    return pd.DataFrame(rows, columns=["Domain", "Budget", *CHOICES[1:]])


def format_accuracy_table(domains: Mapping[str, RecordedDomain], confidence: float) -> pd.DataFrame:
    """Return the accuracy of each choice in each scored domain, on the problems that its regret uses."""
    rows = []
    for name, recorded in domains.items():
        if recorded.regrets is not None:
            held_out = tabulate_accuracies(recorded.choices).index.difference(recorded.pilot)
            choices = (recorded.choices[choice] for choice in CHOICES)
            points = (curve(runs[runs["problem"].isin(held_out)], confidence).iloc[0] for runs in choices)
            rows.append((name, str(len(held_out)), *map(wording.accuracy, points)))
    return pd.DataFrame(rows, columns=["Domain", "Problems", *CHOICES])


def format_regret_table(regrets: pd.DataFrame) -> pd.DataFrame:
    """Format `regrets` from `collect_regrets`, with one row per selection method."""
    table = regrets.T.assign(Mean=regrets.mean()) if len(regrets) > 1 else regrets.T
    return table.map(wording.percent).rename_axis("Choosing by").reset_index()


def format_payback(payback: Payback) -> str:
    value, low, high = ("never" if math.isinf(count) else f"{count:.1e}" for count in payback.queries)
    if payback.is_upper_bound:
        return "unknown" if value == "never" else f"at most {value} (up to {high})"
    return value if low == "never" else f"{value} ({low} to {high})"
