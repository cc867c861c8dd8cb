"""Properties of every strategy, on random trees."""

import random
import tempfile
from collections import Counter
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from scripted import record_plan, replay_plan
from scripted_trees import build_tree_engines, build_tree_plan, create_rng, get_path, run_arms

from crucible.core import GenerateRequest
from crucible.recording import recorder
from crucible.strategies.search.mcts import get_visit_counts

NAMES = ["beam", "dvts", "particles", "mcts", "adaptive", "best_of_n", "weighted"]
ARM = st.tuples(st.sampled_from(NAMES), st.integers(1, 7))
COMBINE = st.sampled_from(["min", "product", "mean", "last"])
TREE_SEED = st.integers(0, 1000)
seeded = settings(derandomize=True, database=None, max_examples=40, deadline=None)


def build_random_tree(tree_seed, order=0):
    def choose_step(path, request):
        rng = random.Random(create_rng(path, request).random() + tree_seed)
        return rng.randint(1, 3) if rng.random() < 0.2 * len(path) + 0.1 else rng.choice("abc"), -rng.random()

    return build_tree_engines(choose_step, lambda path: random.Random(f"{tree_seed} {path}").randint(0, 10) / 10, order)


@seeded
@given(TREE_SEED, ARM, COMBINE)
def test_the_cost_is_the_calls_made_and_the_evidence_is_the_complete_tree(tree_seed, arm, combine):
    engines = build_random_tree(tree_seed)
    (result,) = run_arms(engines, [arm], combine=combine)
    generate_requests = [request for request in engines.served_requests if isinstance(request, GenerateRequest)]
    tree, usage = result.choice.evidence, result.compute
    assert Counter(trace.keys[-1] for trace in tree) == Counter(request.key for request in generate_requests)
    assert (usage.policy.calls, usage.verifier.calls) == (
        len(generate_requests),
        len(engines.served_requests) - len(generate_requests),
    )
    assert usage.policy.completion_tokens == sum(trace.parts[-1].output.tokens for trace in tree)
    assert usage.policy.uncached_prompt_tokens == 5
    if arm[0] in NAMES[:4]:
        assert usage.verifier.calls == len(tree)
        assert usage.verifier.uncached_prompt_tokens == 5 + (3 + 2) * len({get_path(trace) for trace in tree})


@seeded
@given(TREE_SEED, st.lists(ARM, min_size=1, max_size=3, unique=True), COMBINE, st.integers(1, 30))
def test_live_equals_replay_and_batch_order_changes_nothing(tree_seed, arms, combine, max_pending_calls):
    live, count_result = [], recorder._Recorder._count_result

    def capture_result(self, result):
        live.append((result.arm, result.problem, result.seed, result.choice, result.compute, result.accuracy))
        count_result(self, result)

    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        plans = [build_tree_plan(directory, arms, problems=2, combine=combine) for directory in (first, second)]
        with patch.object(recorder._Recorder, "_count_result", capture_result):
            record_plan(plans[0], build_random_tree(tree_seed))
        with patch.object(recorder._Recorder, "_max_pending_calls", max_pending_calls):
            record_plan(plans[1], build_random_tree(tree_seed, order=max_pending_calls))
        assert Counter(live) == Counter(replay_plan(plans[0]))
        assert replay_plan(plans[0]) == replay_plan(plans[1])


@seeded
@given(TREE_SEED, ARM)
def test_no_round_is_wider_than_the_budget_and_none_follows_once_it_is_spent(tree_seed, arm):
    (name, n), (result,) = arm, run_arms(build_random_tree(tree_seed), [arm])
    tree = result.choice.evidence
    answers = sum(trace.finished for trace in tree)
    assert max(Counter(len(trace.keys) for trace in tree).values()) <= n
    if name == "mcts":
        assert sum(count for trace, count in get_visit_counts(result.choice).items() if trace.finished) == n
    elif name == "adaptive":
        assert answers <= n
    elif name != "dvts":
        assert answers == n


@seeded
@given(TREE_SEED, st.sampled_from(["mcts", "adaptive"]), st.integers(1, 8))
def test_a_budget_changes_no_request(tree_seed, name, n):
    smaller, larger = run_arms(build_random_tree(tree_seed), [(name, n), (name, n + 1)])
    assert larger.choice.evidence[: len(smaller.choice.evidence)] == smaller.choice.evidence
