"""Accuracy intervals and paired differences."""

import numpy as np
import pandas as pd
import pytest
from run_tables import BASE_ACCURACIES, build_runs, sample_accuracies
from scipy.stats import binomtest
from scripted import build_toy_plan, record_plan

from crucible.analysis.differences import against, estimate_difference
from crucible.analysis.intervals import compute_problem_interval, curve, on_shared_problems
from crucible.analysis.samples import estimate_proportion
from crucible.settings import Analysis
from crucible.studies.study import ReplayedStudy

ANALYSIS = Analysis(resamples=2000)
BASELINE = build_runs(BASE_ACCURACIES)
VOTING = pd.concat([build_runs(BASE_ACCURACIES, 100.0, 1), build_runs(BASE_ACCURACIES + 0.2, 400.0, 4)])


@pytest.mark.parametrize("correct_count", [0, 7, 40])
def test_binary_accuracies_get_the_standard_wilson_interval(correct_count):
    expected = binomtest(correct_count, 40).proportion_ci(method="wilson")
    assert compute_problem_interval((np.arange(40) < correct_count) * 1.0, 0.95) == pytest.approx(expected)


def test_identical_seeds_do_not_narrow_the_interval():
    one, three = (curve(build_runs(BASE_ACCURACIES, seeds=seeds), 0.95) for seeds in ((0,), (0, 1, 2)))
    assert three[["low", "high", "problems"]].values == pytest.approx(one[["low", "high", "problems"]].values)


def test_proportion_interval_counts_problems_and_is_nonempty_at_zero():
    samples = pd.DataFrame({"problem": np.repeat(range(20), 50)})
    is_case = samples["problem"] < 10
    proportion = estimate_proportion(samples, samples["problem"] % 2 == 0, is_case, ANALYSIS)
    assert proportion.value == 0.5
    assert proportion.high - proportion.low > 0.5
    assert estimate_proportion(samples, samples["problem"] < 0, is_case, ANALYSIS).high > 0.2


def test_arm_with_fewer_problems_is_complete_and_limits_the_shared_problems(tmp_path):
    arms = [{"strategy": "majority", "n": 2}, {"strategy": "beam", "verifier": "judge", "n": 2, "problems": 3}]
    plan = build_toy_plan(tmp_path, studies__toy__arms=arms)
    record_plan(plan)
    study = ReplayedStudy.open(plan)
    assert study.is_complete
    assert study.progress["planned"].tolist() == [8, 6]
    assert set(curve(study.runs, 0.95)["problems"]) == {3, 4}
    assert set(curve(on_shared_problems(study.runs), 0.95)["problems"]) == {3}
    with pytest.raises(ValueError, match="same problems"):
        build_toy_plan(tmp_path, studies__toy__arms=[*arms, {"strategy": "beam", "verifier": "judge", "n": 4}])


def test_pairing_detects_a_gain_smaller_than_the_variation_between_problems():
    result = estimate_difference(build_runs(sample_accuracies(0.02)), BASELINE, ANALYSIS, match=None)
    assert 0.01 < result.low < 0.02 < result.high < 0.03
    assert result.detectable == pytest.approx(2.8 * 0.02 / 80**0.5, rel=0.2)


def test_bootstrap_is_determined_by_its_seed():
    def estimate_low(seed):
        analysis = Analysis(resamples=500, seed=seed)
        return estimate_difference(build_runs(sample_accuracies(0)), BASELINE, analysis, match=None).low

    assert estimate_low(1) == estimate_low(1) != estimate_low(2)


@pytest.mark.parametrize("gains", [[1.0, 1.0], [1.0, 0.9], [0.01] + [0.0] * 59, [1.0] * 4 + [0.0] * 56])
def test_interval_includes_zero_when_few_problems_differ(gains):
    assert estimate_difference(build_runs(gains), build_runs([0.0] * len(gains)), ANALYSIS, match=None).low < -0.02


def test_matched_compute_interpolates_in_log_cost_on_either_side():
    between, at_end = build_runs(BASE_ACCURACIES + 0.15, 200.0), build_runs(BASE_ACCURACIES, 400.0)
    assert estimate_difference(between, VOTING, ANALYSIS, match="baseline").difference == pytest.approx(0.05)
    assert estimate_difference(VOTING, between, ANALYSIS, match="treatment").difference == pytest.approx(-0.05)
    assert estimate_difference(at_end, VOTING, ANALYSIS, match="baseline").difference == pytest.approx(-0.2)


@pytest.mark.parametrize("cost", [99.0, 401.0])
def test_matched_compute_does_not_extrapolate(cost):
    result = estimate_difference(build_runs(BASE_ACCURACIES, cost), VOTING, ANALYSIS, match="baseline")
    assert np.isnan(result.difference)


def test_resamples_outside_the_cost_range_widen_the_interval():
    treatment = build_runs(sample_accuracies(0.3), np.linspace(198, 598, 80))
    result = estimate_difference(treatment, VOTING, ANALYSIS, match="baseline")
    assert result.difference > 0.05
    assert result.low < 0


def test_difference_uses_only_the_problems_that_both_sides_ran():
    result = estimate_difference(build_runs(sample_accuracies(0.1)[:30]), BASELINE, ANALYSIS, match=None)
    assert (result.problems, result.difference) == (30, pytest.approx(0.1, abs=0.01))


def test_verifier_can_win_on_the_same_samples_and_lose_at_matched_compute():
    runs = pd.concat(
        [
            build_runs(BASE_ACCURACIES - 0.05, 200.0, 2, pool=2),
            build_runs(BASE_ACCURACIES, 200.0, 2),
            build_runs(BASE_ACCURACIES + 0.2, 800.0, 8),
            build_runs(BASE_ACCURACIES + 0.1, 800.0, 2, "weighted", pool=2),
            build_runs(BASE_ACCURACIES + 0.4, 200.0, 2, "oracle"),
        ]
    )
    differences = against(runs, ANALYSIS).set_index("basis")["difference"]
    assert differences.to_dict() == pytest.approx({"same samples": 0.15, "matched compute": -0.1})
