"""`api.plan` and `crucible plan`."""

import json

import numpy as np
import pandas as pd
import pytest

from crucible import api
from crucible.analysis import bootstrap
from crucible.analysis.differences import estimate_difference
from crucible.api.planner import Planner
from crucible.settings import Analysis


def build_samples(problem_count=200, verifier_tokens=100):
    """Return samples of a weak policy whose wrong answers agree, scored by a perfect verifier."""
    is_correct = np.random.default_rng(0).random(problem_count * 8) < 0.3
    scores = (is_correct + np.random.default_rng(1).random(len(is_correct))) / 2
    columns = {"answer": is_correct * 1, "gold": 1, "score": scores, "tokens": 100, "verifier_tokens": verifier_tokens}
    return pd.DataFrame({"problem": np.repeat(range(problem_count), 8), **columns})


def build_runs(accuracies):
    """Return runs with one strategy for each column of `accuracies`, all at the same cost."""
    runs = pd.DataFrame(accuracies).melt(ignore_index=False, var_name="strategy", value_name="accuracy")
    return runs.reset_index(names="problem").assign(source="s", verifier="", n=1, cost=1.0)


def test_budget_includes_verifier_tokens():
    cheap, expensive = (api.plan(build_samples(verifier_tokens=cost), budget=800).advice[0] for cost in (100, 1000))
    assert (cheap.strategy, cheap.n, cheap.cost, cheap.against_rival is None) == ("best_of_n", 4, 800, False)
    assert cheap.low < 1 - 0.7**4 < cheap.high and expensive.verifier is None


def test_target_accuracy_selects_the_cheapest_option_that_reaches_it(crucible):
    build_samples().to_csv("s.csv")
    (advice,) = json.loads(crucible("plan", "s.csv", "--accuracy", "60%", "--price", "2,1", "--json").out)["advice"]
    assert (advice["n"], advice["cost"]) == (4, pytest.approx(4 * 300e-6))
    assert (advice["against_target"]["verdict"], advice["chosen_on"], advice["scored_on"]) == ("above", 100, 100)
    assert crucible("plan", "s.csv").out.count("Within") == 5


def test_strategy_within_subset_sampling_error_is_not_the_rival():
    exact = np.linspace(0.3, 0.9, 40)
    runs = build_runs({"best_of_n": exact, "weighted": exact - 0.005, "majority": exact - 0.2})
    assert Planner(runs, Analysis(resamples=100), "").plan_for_budget(1).rival.strategy == "majority"


def test_accuracy_has_no_selection_bias_among_equal_strategies():
    rng = np.random.default_rng(0)
    plans = (Planner(build_runs(rng.integers(0, 2, (20, 30))), Analysis(resamples=100), "") for _ in range(20))
    assert np.mean([planner.plan_for_budget(1).accuracy for planner in plans]) == pytest.approx(0.5, abs=0.1)


def test_problems_to_settle_matches_the_power_calculation():
    def build_advice(repeat_count):
        rows = np.tile([[1, 0]] * 12 + [[0, 1]] * 8 + [[1, 1]] * 20, (repeat_count, 1))
        return Planner(build_runs(rows), Analysis(), "").plan_for_budget(1)

    comparison = build_advice(3).against_rival
    variance = 0.5 - comparison.difference**2
    assert comparison.verdict == "open"
    assert comparison.problems_to_settle == pytest.approx(2.8**2 * variance / comparison.difference**2, rel=0.4)
    assert build_advice(60).against_rival.verdict == "above"


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("--budget 1601", "outside the recorded range, 100 to 1600"),
        ("--budget 99", "outside the recorded range"),
        ("--budget nan", "outside the recorded range"),
        ("--accuracy 1", "beyond the recorded range"),
        ("--accuracy 60", "such as 0.6"),
        ("--budget 1 --accuracy 0.1", "not both"),
        ("--price -1", "above zero"),
        ("--axis flops", "does not state its FLOPs"),
        ("other.csv", "same ids for different problems"),
    ],
)
def test_invalid_or_out_of_range_options_exit_2(crucible, arguments, expected_message):
    build_samples().to_csv("s.csv")
    build_samples().assign(gold=0).to_csv("other.csv")
    result = crucible("plan", "s.csv", *arguments.split())
    assert (result.code, result.out) == (2, "") and expected_message in result.err


def test_unknown_cost_is_not_treated_as_zero():
    plans = api.plan(build_samples().drop(columns="verifier_tokens"), budget=800)
    assert plans.advice[0].verifier is None and "best_of_n and weighted is unknown" in plans.remarks[-1]


def test_normal_approximation_for_many_problems_matches_the_bootstrap(monkeypatch):
    rng = np.random.default_rng(0)
    treatment, baseline = (
        pd.DataFrame({"problem": range(500), "seed": 0, "n": 1, "accuracy": rng.random(500)}) for _ in "ab"
    )
    resampled = estimate_difference(treatment, baseline, Analysis(), match=None, axis="n")
    monkeypatch.setattr(bootstrap, "MAX_RESAMPLED_PROBLEMS", 100)
    normal = estimate_difference(treatment, baseline, Analysis(), match=None, axis="n")
    assert normal != resampled
    assert (normal.low, normal.high) == pytest.approx((resampled.low, resampled.high), abs=0.002)
