"""The subset estimators, compared with running the strategies on every subset."""

import asyncio
from itertools import combinations, permutations
from statistics import fmean
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import build_toy_plan, record_plan

from crucible.analysis import stopping, subsets
from crucible.analysis.pools import COST_COLUMNS
from crucible.core import Generation, Segment, Trace
from crucible.strategies import STRATEGIES
from crucible.studies.study import ReplayedStudy
from crucible.studies.tables import build_run_row


class Sample(NamedTuple):
    answer: int
    correct: bool
    score: float


SAMPLES = st.builds(Sample, st.integers(-1, 3), st.booleans(), st.sampled_from([0.0, 0.1, 0.2, 0.3, 0.9]))


async def run_strategy(name, samples, n):
    """Run the strategy `name` on `samples` in order. Return its credit, and the number of samples that it used."""
    parts = (Generation("", "end", 0.0, (), Segment("", 1)),)
    by_trace = {Trace((str(index),), parts): sample for index, sample in enumerate(samples)}
    forms = {trace: None if sample.answer < 0 else str(sample.answer) for trace, sample in by_trace.items()}
    verdicts = {trace: sample.correct for trace, sample in by_trace.items()}
    scores = {trace: sample.score for trace, sample in by_trace.items()}
    unused = iter(by_trace)

    def build_tool(replies):
        async def get_replies(traces):
            return [replies[trace] for trace in traces]

        return get_replies

    async def take_samples(count):
        return [next(unused) for _ in range(count)]

    tools = SimpleNamespace(
        sample=take_samples, score=build_tool(scores), canonical=build_tool(forms), check=build_tool(verdicts)
    )
    choice = await STRATEGIES[name].function(tools, n)
    return choice.compute_credit(verdicts, forms), len(choice.evidence)


@settings(derandomize=True, database=None, max_examples=80, deadline=None)
@given(st.lists(SAMPLES, min_size=1, max_size=7))
def test_each_estimator_equals_its_strategy_averaged_over_subsets(pool):
    answers, correct, scores = (np.array([column]) for column in zip(*pool, strict=True))
    answers[answers >= 0] = np.unique(answers[answers >= 0], return_inverse=True)[1]
    budgets, correct = range(1, len(pool) + 1), correct.astype(float)
    estimates = {
        "majority": subsets.evaluate_majority(answers, correct, budgets),
        "oracle": subsets.evaluate_oracle(correct, budgets),
        "best_of_n": subsets.evaluate_best_of_n(answers, correct, scores, budgets),
        "weighted": subsets.evaluate_weighted(answers, correct, scores, budgets),
    }

    async def enumerate_subsets(name):
        return [fmean([(await run_strategy(name, subset, n))[0] for subset in combinations(pool, n)]) for n in budgets]

    for name, (accuracies,) in estimates.items():
        assert accuracies == pytest.approx(asyncio.run(enumerate_subsets(name))), name


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(st.lists(SAMPLES, min_size=1, max_size=6), st.sets(st.integers(1, 6), min_size=1, max_size=3))
def test_adaptive_estimator_equals_the_strategy_averaged_over_permutations(pool, caps):
    answers, correct, _ = (np.array([column]) for column in zip(*pool, strict=True))
    caps = sorted({min(cap, len(pool)) for cap in caps})

    async def enumerate_permutations(cap):
        return np.mean([await run_strategy("adaptive", order, cap) for order in permutations(pool)], axis=0)

    (accuracies,), (usage,) = stopping.evaluate_adaptive(answers, correct.astype(float), caps)
    for cap, accuracy, probabilities in zip(caps, accuracies, usage, strict=True):
        assert [accuracy, probabilities.sum()] == pytest.approx(asyncio.run(enumerate_permutations(cap)))


def test_weighted_tie_is_split_between_answers_and_not_between_traces():
    answers, correct, scores = np.array([[0, 0, 1]]), np.array([[1.0, 1.0, 0.0]]), np.array([[0.1, 0.2, 0.3]])
    assert subsets.evaluate_weighted(answers, correct, scores, [3]) == 0.5


def test_weighted_tie_tolerance_is_relative():
    assert subsets.evaluate_weighted(np.array([[0, 1]]), np.array([[1.0, 0.0]]), np.array([[1e-12, 1e-15]]), [2]) == 1


def test_sampled_subsets_agree_with_the_exact_vote_on_a_large_pool():
    answers = np.random.default_rng(0).integers(0, 6, (1, 160))
    correct, budgets = (answers == np.bincount(answers[0]).argmax()).astype(float), [1, 16, 64, 160]
    sampled = subsets.evaluate_weighted(answers, correct, np.ones((1, 160)), budgets)
    assert sampled == pytest.approx(subsets.evaluate_majority(answers, correct, budgets), abs=0.03)


@pytest.fixture(scope="module")
def cassette_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cassettes")
    record_plan(build_toy_plan(directory))
    return directory


@pytest.fixture
def study(cassette_directory):
    return ReplayedStudy.open(build_toy_plan(cassette_directory))


def test_adaptive_is_charged_only_for_the_samples_that_it_uses(study):
    costs = study.runs.query("pool == 8").groupby(["n", "strategy"])[COST_COLUMNS].mean()
    assert costs.loc[2, "adaptive"].tolist() == pytest.approx(costs.loc[2, "majority"].tolist())
    assert 20 < costs.loc[(8, "adaptive"), "policy_tokens"] < costs.loc[(8, "majority"), "policy_tokens"]


def test_complete_pool_has_the_accuracy_and_cost_of_the_metered_run(study):
    keys, columns = ["strategy", "verifier", "n", "problem", "seed"], ["accuracy", *COST_COLUMNS]
    runs = study.runs.query("n == pool").set_index(keys)
    for metered in map(build_run_row, study.outcomes):
        row = runs.loc[tuple(metered[key] for key in keys)]
        assert row[columns].tolist() == pytest.approx([metered[name] for name in columns])


def test_subset_is_charged_once_for_the_shared_prompt(study):
    single = study.runs.query("n == 1 and strategy == 'best_of_n' and verifier == 'judge'")
    assert single["policy_tokens"].tolist() == pytest.approx([10] * 8)
    assert single["verifier_tokens"].tolist() == pytest.approx([15] * 8)


def test_adaptive_options_apply_to_pools(study, cassette_directory):
    plan = build_toy_plan(cassette_directory, studies__toy__options={"adaptive": {"lead": 9}})
    default, large_lead = (
        runs.query("n == 8").groupby("strategy").mean(numeric_only=True)
        for runs in (study.runs, ReplayedStudy.open(plan).runs)
    )
    assert default.loc["adaptive", "tokens"] < large_lead.loc["adaptive", "tokens"]
    assert large_lead.loc["adaptive", "accuracy"] == pytest.approx(large_lead.loc["majority", "accuracy"])


def test_default_adaptive_rule_replays_a_cassette_recorded_with_a_lead_of_three(tmp_path):
    arms = {"studies__toy__arms": [{"strategy": "adaptive", "n": 40}]}
    record_plan(build_toy_plan(tmp_path, **arms, studies__toy__options={"adaptive": {"lead": 3, "patience": 40}}))
    assert len(ReplayedStudy.open(build_toy_plan(tmp_path, **arms)).outcomes) == 8
