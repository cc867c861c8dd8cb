"""Exchange rates, matching costs and crossings, on curves with known values."""

from math import inf, isnan, nan

import numpy as np
import pandas as pd
import pytest
from run_tables import build_runs

from crucible.settings import Analysis
from support.crossing import estimate_crossing
from support.exchange import estimate_cost_to_match, estimate_exchange_rates, rank_strategies

ANALYSIS = Analysis(resamples=500)


def build_series(strategy, accuracies, sample_cost=1.0, slope_offsets=(0,) * 12):
    """Budgets double from 1. There is one problem for each of `slope_offsets`, which is added to its slope."""
    return pd.concat(
        build_runs(accuracy + step * np.array(slope_offsets), sample_cost * 2**step, 2**step, strategy)
        for step, accuracy in enumerate(accuracies)
    )


VOTING = build_series("majority", [0.2, 0.3, 0.4, 0.5])


def test_rate_is_independent_of_sample_cost_and_undefined_for_one_budget():
    runs = pd.concat([VOTING, build_series("costly", [0.3, 0.35, 0.4], 7), build_series("single", [0.9])])
    rates = estimate_exchange_rates(runs, ANALYSIS).set_index("strategy")
    assert rates["rate"].to_dict() == pytest.approx({"majority": 0.1, "costly": 0.05, "single": nan}, nan_ok=True)
    assert list(rates.loc["costly", ["least", "most"]]) == [7, 28]


def test_constant_series_has_an_interval_of_nonzero_width():
    (row,) = estimate_exchange_rates(build_series("majority", [0, 0, 0]), ANALYSIS).itertuples()
    assert row.low < row.rate == 0 < row.high


def test_rate_interval_matches_that_of_the_mean_slope():
    offsets = np.random.default_rng(0).normal(0, 0.03, 200)
    series = build_series("majority", [0.3, 0.4, 0.5], slope_offsets=offsets)
    (row,) = estimate_exchange_rates(series, Analysis(resamples=4000)).itertuples()
    assert row.rate == pytest.approx(0.1 + offsets.mean())
    assert row.high - row.low == pytest.approx(2 * 1.96 * offsets.std() / 200**0.5, rel=0.08)


@pytest.mark.parametrize(("accuracy", "multiple"), [(0.35, 2**1.5 / 4), (0.2, 1 / 4), (0.5, 2), (0.1, 0), (0.6, inf)])
def test_cost_to_match_is_interpolated_and_not_extrapolated(accuracy, multiple):
    target = build_series("other", [accuracy], sample_cost=4)
    assert estimate_cost_to_match(VOTING, target, ANALYSIS).value == pytest.approx(multiple)


@pytest.mark.parametrize(("axis", "order"), [("n", ["judged", "majority"]), ("flops", ["majority", "judged"])])
def test_ranking_depends_on_the_cost_axis(axis, order):
    runs = pd.concat([VOTING, build_series("judged", [0.2, 0.35, 0.5, 0.6], 6), build_series("oracle", [0.2, 0.9])])
    ranks = rank_strategies(runs, ANALYSIS, axis).set_index("strategy")["rank"]
    assert ranks.to_dict() == {order[0]: 1, order[1]: 2}


def test_crossing_is_interpolated_within_the_shared_cost_range():
    crossing = estimate_crossing(VOTING, build_series("big", [0.35, 0.35, 0.35], 2), ANALYSIS)
    assert (crossing.min_cost, crossing.max_cost, crossing.crossing_fraction) == (2, 8, 1)
    assert (crossing.first_starts_ahead, crossing.first_ends_ahead) == (False, True)
    assert [crossing.low, crossing.cost, crossing.high] == pytest.approx([2**1.5] * 3)
    assert not estimate_crossing(VOTING, build_series("big", [0.35, 0.35, 0.6], 2), ANALYSIS).first_ends_ahead


@pytest.mark.parametrize(("accuracies", "sample_cost"), [([0.55] * 4, 2), ([0.1, 0.9], 100)])
def test_dominating_or_disjoint_curves_have_no_crossing(accuracies, sample_cost):
    crossing = estimate_crossing(VOTING, build_series("big", accuracies, sample_cost), ANALYSIS)
    assert isnan(crossing.cost)
    assert crossing.crossing_fraction == 0
