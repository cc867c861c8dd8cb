"""Youden's J, calibration, and the sentence that ranks harness arms."""

import pandas as pd
import pytest

from crucible.settings import Analysis
from support.calibration import estimate_calibration, estimate_reliability, estimate_youden_j
from support.sentences import describe_harness_standings

ANALYSIS = Analysis(resamples=200)


def test_youden_j_is_positive_only_if_correct_candidates_are_accepted_more_often():
    reviews = pd.DataFrame({"problem": [index // 2 for index in range(80)], "right": [1.0, 1, 0, 0] * 20})
    informative, uninformative = (
        estimate_youden_j(reviews.assign(ruling=list(codes) * 10), ANALYSIS) for codes in ("ccxmccxc", "cccxcxcc")
    )
    assert informative.value == pytest.approx(0.75)
    assert informative.low > 0.5
    assert uninformative.low < uninformative.value == 0 < uninformative.high


def test_calibration_is_relative_to_the_base_rate():
    queries = pd.DataFrame({"problem": list("abcd") * 5, "solved": [1.0, 1, 1, 0] * 5, "strategy": "value_tool"})
    sharp = estimate_calibration(queries.assign(probability=0.05 + 0.9 * queries["solved"]), ANALYSIS)
    constant = estimate_calibration(queries.assign(probability=0.05), ANALYSIS)
    assert (sharp.brier, sharp.baseline_brier, sharp.excess_brier.value) == pytest.approx((0.0025, 0.1875, -0.185))
    assert constant.excess_brier.value == pytest.approx(0.7**2)
    assert constant.excess_brier.low > 0
    (row,) = estimate_reliability(queries.assign(probability=0.05), ANALYSIS).itertuples()
    assert (row.queries, row.solved) == (20, 0.75)
    assert row.low < 0.35


def test_standings_group_arms_by_interval_and_exclude_privileged_arms():
    rows = [("gvr", 0.1), ("gvr_reference", 0.3), ("value_tool", -0.2), ("gvr_subagents", 0.01)]
    gains = pd.DataFrame(rows, columns=["strategy", "difference"]).assign(baseline="direct", detectable=0.07)
    narrow = gains.assign(low=gains["difference"] - 0.05, high=gains["difference"] + 0.05)
    sentence = describe_harness_standings(narrow, "direct")
    assert sentence.startswith("gvr is ahead; value_tool is behind; 1 cannot be told from it")
    assert "7.0 points" in sentence
    wide = gains.assign(low=-0.5, high=0.5)
    assert describe_harness_standings(wide, "direct").startswith("none is ahead; 3 cannot be told")
