"""The frontier's two terms and its rule, on cases with known values."""

from math import inf, isnan, log2

import pandas as pd
import pytest

from crucible.analysis.frontier import BEST_OF_N, BIGGER_MODEL, STEP_SEARCH, VOTING, estimate_terms
from crucible.settings import Analysis


def build_terms(correct_counts, score=lambda correct: correct, judging_cost=1.0):
    """Each problem has 15 samples, which cost 7 each. `score` maps the column correct to the verifier's scores."""
    rows = [(problem, index < count) for problem, count in enumerate(correct_counts) for index in range(15)]
    samples = pd.DataFrame(rows, columns=["problem", "correct"])
    costs = pd.DataFrame({"generate": 7.0, "judge": judging_cost}, index=range(len(correct_counts)))
    scored = samples.assign(score=score(samples["correct"]).astype(float))
    return estimate_terms(samples, scored, costs, Analysis(resamples=200))


def test_residual_search_is_log2_of_the_expected_position_of_a_correct_sample():
    solved, unsolved = build_terms([7, 1]), build_terms([7, 0])
    assert build_terms([15, 15]).residual_search == (0, 0, 0)
    assert (solved.residual_search, solved.unsolved_count) == ((2, 1, 3), 0)
    assert (unsolved.residual_search.value, unsolved.unsolved_count) == (2.5, 1)


def test_advantage_is_the_cost_ratio_discounted_by_the_auroc():
    assert build_terms([3, 5]).verification_advantage.value == 3
    assert build_terms([3, 5], lambda correct: correct * 0).verification_advantage.value == 0
    assert build_terms([3, 5], lambda correct: ~correct).verification_advantage.value == 0
    first_problem_only = build_terms([3, 5], lambda correct: correct & (correct.index < 15))
    assert (first_problem_only.auroc, first_problem_only.verification_advantage.value) == (0.75, log2(4.5))


def test_advantage_is_unknown_for_a_free_verifier_or_with_no_mixed_problem():
    assert isnan(build_terms([3], judging_cost=0.0).verification_advantage.value)
    assert isnan(build_terms([0, 15]).verification_advantage.value)
    assert build_terms([3, 0, 0]).verification_advantage[1:] == (0, inf)


@pytest.mark.parametrize(
    ("correct_count", "judging_cost", "expected"),
    [(1, 70.0, BIGGER_MODEL), (7, 70.0, VOTING), (1, 1.0, STEP_SEARCH), (7, 1.0, BEST_OF_N)],
)
def test_each_quadrant_predicts_its_choice(correct_count, judging_cost, expected):
    assert build_terms([correct_count], judging_cost=judging_cost).predicted_choice == expected
