"""The frontier's regret test and payback, on cases with known values."""

from math import inf

import pandas as pd
import pytest
from run_tables import build_runs

from crucible.analysis.frontier import BIGGER_MODEL, CHOICES, STEP_SEARCH, VOTING
from crucible.settings import Analysis, Claim
from support.claims import evaluate_claims
from support.payback import estimate_payback
from support.regret import PILOT_WINNER, RULE, compute_regrets, select_within_budget

ANALYSIS = Analysis(resamples=200)


def build_series(accuracy_by_cost):
    points = enumerate(accuracy_by_cost.items(), 1)
    return pd.concat(build_runs([accuracy] * 12, cost, n) for n, (cost, accuracy) in points)


def test_choice_uses_its_most_expensive_arm_within_the_budget_regardless_of_accuracy():
    series = {
        BIGGER_MODEL: build_series({10: 0.5}),
        VOTING: build_series({5: 0.9, 20: 0.1, 21: 1}),
        STEP_SEARCH: build_series({30: 1}),
    }
    selected = select_within_budget(series, [0, 1], 2)
    assert {choice: set(runs["flops"]) for choice, runs in selected.items()} == {BIGGER_MODEL: {10}, VOTING: {20}}


def test_regret_excludes_the_pilot_problems():
    accuracies = pd.DataFrame([[1, 1, 0, 0], [0, 0.2, 1, 0.5], [0, 0.2, 0.6, 0.5]], ["pilot", "a", "b"], CHOICES)
    assert list(compute_regrets(accuracies, ["pilot"], STEP_SEARCH)) == pytest.approx([0.3, 0.7, 0.8, 0.6, 0, 0.3])


@pytest.mark.parametrize(
    ("rule_regrets", "verdict"),
    [([0] * 4, "supported"), ([0.4] * 4, "refuted"), ([0, 0.4, 0, 0.4], "open"), ([0.2, 0.21, 0.2, 0.19], "open")],
)
def test_frontier_claim_compares_the_rule_with_the_best_constant_choice(rule_regrets, verdict):
    regrets = pd.DataFrame({RULE: rule_regrets, PILOT_WINNER: 0.0, "always a": 0.5, "always b": [0.2, 0.21, 0.2, 0.19]})
    claims = {"map": Claim(statement="It predicts.", frontier=True)}
    assert evaluate_claims(claims, {}, [], ANALYSIS, regrets=regrets).loc["map", "verdict"] == verdict
    assert evaluate_claims(claims, {}, [], ANALYSIS).loc["map", "reason"] == "not recorded"


@pytest.mark.parametrize(
    ("accuracy_by_cost", "query_count", "is_upper_bound"),
    [
        ({10: 0.2, 160: 0.8}, 1000 / (40 - 15), False),
        ({10: 0.2, 160: 0.4}, 1000 / (160 - 15), True),
        ({10: 0.6, 160: 0.8}, inf, False),
    ],
)
def test_payback_is_the_training_cost_over_the_saving_per_query(accuracy_by_cost, query_count, is_upper_bound):
    payback = estimate_payback([build_series(accuracy_by_cost)], build_series({15: 0.5}), 1000, ANALYSIS)
    assert (payback.queries.value, payback.is_upper_bound) == (pytest.approx(query_count), is_upper_bound)
