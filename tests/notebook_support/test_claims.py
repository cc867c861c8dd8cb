"""Verdicts on claims, and the simulated coverage of intervals."""

import pandas as pd
import pytest
from run_tables import BASE_ACCURACIES, build_runs, sample_accuracies

from crucible.settings import Analysis, Claim, Coverage
from support.claims import evaluate_claims
from support.coverage import simulate_coverage
from support.sentences import describe_claim

ANALYSIS = Analysis(resamples=2000)


def evaluate_claim(gain, complete_studies=("toy",), other_claim_count=0, strategy="rival"):
    """Evaluate the claim that `strategy` beats majority, where the strategy rival has a mean gain of exactly `gain`."""
    treatment, baseline = ({"study": "toy", "strategy": name, "n": 1} for name in (strategy, "majority"))
    claims = {"tested": Claim.model_validate({"statement": "x", "treatment": treatment, "baseline": baseline})}
    claims |= {f"other{index}": Claim(statement="unrecorded") for index in range(other_claim_count)}
    accuracies = sample_accuracies(0) - sample_accuracies(0).mean() + BASE_ACCURACIES.mean() + gain
    runs = pd.concat([build_runs(BASE_ACCURACIES), build_runs(accuracies, strategy="rival")])
    return evaluate_claims(claims, {"toy": runs}, complete_studies, ANALYSIS).loc["tested"]


@pytest.mark.parametrize(
    ("gain", "verdict", "prefix"),
    [(0.05, "supported", "A beats b"), (-0.05, "refuted", "A loses to b"), (0.0, "open", "A is not shown to beat b")],
)
def test_verdict_and_sentence_follow_the_interval(gain, verdict, prefix):
    row = evaluate_claim(gain)
    sentence = describe_claim(row, "a", "b")
    assert row["verdict"] == verdict
    assert sentence.startswith(prefix)
    assert (sentence.estimate, sentence.low, sentence.high) == (pytest.approx(gain), row["low"], row["high"])


def test_confidence_is_adjusted_for_the_number_of_claims():
    assert evaluate_claim(0.0045)["verdict"] == "supported"
    assert evaluate_claim(0.0045, other_claim_count=7)["verdict"] == "open"


def test_claims_on_incomplete_or_unrecorded_studies_are_open():
    assert evaluate_claim(0.05, complete_studies=())[["verdict", "reason"]].tolist() == ["open", "study unfinished"]
    assert evaluate_claim(0.05, strategy="beam")[["verdict", "reason"]].tolist() == ["open", "not recorded"]


def test_claim_rejects_a_privileged_strategy():
    with pytest.raises(ValueError, match="the reference"):
        evaluate_claim(0.05, strategy="oracle")


def test_problem_intervals_have_nominal_coverage_and_seed_intervals_undercover():
    design = Coverage(problems=[200], accuracies=[0.2], correlations=[0.5], seeds=3, trials=3000)
    coverage = simulate_coverage(design, ANALYSIS).set_index("unit")["coverage"]
    assert 0.93 < coverage["problems"] < 0.97
    assert coverage["seeds as trials"] < 0.88
