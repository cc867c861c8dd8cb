"""Each strategy, on scripted trees whose correct search is known."""

from collections import Counter, defaultdict
from statistics import fmean

import pytest
from scripted_trees import build_tree_engines, build_tree_plan, create_rng, get_path, get_paths, run_arms, run_search

from crucible.core import CrucibleError
from crucible.strategies.search.mcts import get_visit_counts
from support import tree_plot
from support.study_tables import summarise_leaves, tabulate_tree

TREE_STRATEGIES = ["beam", "dvts", "particles", "mcts"]
FORKED = {
    (): ["a", "b", "c", "d"],
    ("a",): [1, 2],
    ("b",): [3, 4, 7, 8],
    ("c",): [5, 5],
    ("d",): [6, 6],
}
FORK_SCORES = defaultdict(lambda: 0.5, {"a": 0.8, "b": 0.9, "c": 0.1, "d": 0.2, 1: 0.7})


def test_beam_expands_the_best_half_twice_each():
    result = run_search("beam", 4, FORKED, FORK_SCORES)
    assert get_paths(result.choice.evidence) == [("a",), ("b",), ("c",), ("d",), ("b", 3), ("a", 1), ("b", 4), ("a", 2)]
    assert (get_paths(result.choice.chosen), result.accuracy) == ([("a", 1)], 1)


def test_branching_is_an_option_of_the_study():
    result = run_search("beam", 4, FORKED, FORK_SCORES, studies__toy__options={"beam": {"branching": 4}})
    assert get_paths(result.choice.evidence)[4:] == [("b", 3), ("b", 4), ("b", 7), ("b", 8)]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"beam": {"width": 2}}, "Choose from: branching"), ({"beam": {"branching": 1.5}}, "whole"), ({"x": {}}, "'x'")],
)
def test_a_bad_option_is_rejected_by_name(tmp_path, options, message):
    with pytest.raises(CrucibleError, match=message):
        build_tree_plan(tmp_path, [("beam", 2)], studies__toy__options=options)


def test_dvts_follows_a_weak_subtree_that_beam_would_prune():
    result = run_search("dvts", 4, FORKED, FORK_SCORES)
    assert get_paths(result.choice.evidence)[4:] == [("b", 3), ("b", 4), ("d", 6), ("d", 6)]
    assert get_paths(run_search("dvts", 3, FORKED, FORK_SCORES).choice.evidence)[3:] == [("b", 3), ("b", 4), ("c", 5)]


def test_finished_beams_are_all_kept_once_each():
    children = {(): [7, "a", "b", "c"], ("a",): [9, "d"], ("b",): ["e"], ("a", "d"): [9, "long"]}
    scores = defaultdict(lambda: 0.4, {7: 0.7, "a": 0.9, "b": 0.8, "d": 0.6})
    result = run_search("beam", 4, children, scores)
    assert [path[-1] for path in get_paths(result.verdicts)] == [7, 9, 9, "long"]
    assert get_paths(result.choice.chosen) == [("a", 9), ("a", "d", 9)]


def test_an_unfinished_sibling_does_not_vote():
    """Both state 2 and continue, and together they outweigh the one that ends."""
    answer_step = "The answer is 2."
    scores, options = {1: 0.5, 2: 0.4}, {"dvts": {"branching": 3}}
    result = run_search("dvts", 3, {(): [answer_step, answer_step, 1]}, scores, studies__toy__options=options)
    assert get_paths(result.choice.evidence) == [(2,), (2,), (1,)]
    assert get_paths(result.choice.chosen) == [(1,)]


@pytest.mark.parametrize("strategy", TREE_STRATEGIES)
def test_a_trace_at_the_cap_is_kept_marked_and_charged_and_other_problems_continue(strategy):
    engines = build_tree_engines(lambda path, request: "long" if path else "a", lambda path: 0.9)
    results = run_arms(engines, [(strategy, 1)], problems=2)
    for result in results:
        assert [trace.finish_reason for trace in result.choice.evidence] == ["stop", "cap"]
        assert (result.compute.policy.completion_tokens, result.accuracy) == (6, 0)
    assert len(results) == 2


def test_mcts_leaves_a_branch_that_only_looks_good():
    children = {(): ["A", "B", *"CDEFG"], ("A",): [2] * 9, ("B",): [1] * 9} | {(name,): [3] * 9 for name in "CDEFG"}
    result = run_search("mcts", 16, children, defaultdict(float, {"A": 0.9, "B": 0.6, 2: 0.1, 1: 0.95}))
    visits = Counter()
    for trace, count in get_visit_counts(result.choice).items():
        visits[get_path(trace)] += count
    assert visits[()] == 16 == sum(count for path, count in visits.items() if len(path) == 1)
    assert visits["B",] > 3 * visits["A",] > 0
    assert set(get_paths(result.choice.chosen)) == {("B", 1)}


@pytest.mark.parametrize(("simulations", "children"), [(1, 1), (2, 2), (4, 2), (5, 3), (9, 3), (10, 4)])
def test_mcts_widens_with_the_square_root_of_visits(simulations, children):
    assert len(run_search("mcts", simulations, {(): [1, 2, 3, 4]}, defaultdict(float)).choice.evidence) == children


def test_mcts_prefers_the_likelier_of_two_equal_steps():
    result = run_search("mcts", 4, {(): [(1, -3.0), (2, -0.1)]}, defaultdict(lambda: 0.5))
    assert {get_path(trace): count for trace, count in get_visit_counts(result.choice).items()} == {
        (): 4,
        (1,): 1,
        (2,): 3,
    }


def test_particles_are_resampled_in_proportion_and_only_against_their_own_depth():
    """The finished particle outscores the rest, as short ones do under a product, and does not displace them."""
    children = {(): [9, "a", "b", "c", "d"], ("a",): [1] * 4, ("b",): [2] * 4}
    scores = defaultdict(float, {9: 1.0, "a": 0.03, "b": 0.01})
    result = run_search("particles", 5, children, scores, combine="product")
    assert Counter(get_paths(result.verdicts)) == {(9,): 1, ("a", 1): 3, ("b", 2): 1}


def test_particles_that_all_score_zero_all_continue():
    assert get_paths(run_search("particles", 4, FORKED, defaultdict(float)).verdicts) == [
        ("a", 1),
        ("b", 3),
        ("c", 5),
        ("d", 6),
    ]


@pytest.mark.parametrize(
    ("answers", "max_samples", "sample_count"),
    [([1] * 9, 9, 2), ([1, 2, 1, 1, 1], 9, 4), ([1, 2] * 4, 8, 8), ([1, 2] * 16, 32, 17), ([1], 1, 1)],
)
def test_adaptive_stops_when_the_vote_is_decided(answers, max_samples, sample_count):
    assert get_paths(run_search("adaptive", max_samples, {(): answers}, {}).choice.evidence) == [
        (answer,) for answer in answers[:sample_count]
    ]


def measure_accuracy_and_cost(choose_step, score_path, arms):
    results = run_arms(build_tree_engines(choose_step, score_path), arms, seeds=range(40))
    by_arm = [[result for result in results if result.arm.strategy == name] for name, _ in arms]
    return [
        (fmean(result.accuracy for result in runs), fmean(result.compute.total.flops for result in runs))
        for runs in by_arm
    ]


@pytest.mark.parametrize(
    ("strategy", "n", "samples", "margin"),
    [("beam", 8, 12, 0.2), ("dvts", 8, 12, 0.2), ("particles", 8, 12, 0.2), ("mcts", 48, 48, 0.1)],
)
def test_step_search_beats_best_of_n_where_one_error_in_six_steps_is_fatal(strategy, n, samples, margin):
    def choose_step(path, request):
        return create_rng(path, request).choice(["good", "error"]) if len(path) < 6 else 2 if "error" in path else 1

    def score_path(path):
        return 0.01 if "error" in path else 0.9

    (search_accuracy, search_flops), (sampling_accuracy, sampling_flops) = measure_accuracy_and_cost(
        choose_step, score_path, [(strategy, n), ("best_of_n", samples)]
    )
    assert search_flops < sampling_flops
    assert search_accuracy > sampling_accuracy + margin


@pytest.mark.parametrize(("strategy", "n"), [("beam", 4), ("dvts", 4), ("particles", 4)])
def test_step_search_loses_where_the_verifier_prefers_an_error_until_the_end(strategy, n):
    def choose_step(path, request):
        return (
            create_rng(path, request).choice(["good"] * 3 + ["error"]) if len(path) < 3 else 2 if "error" in path else 1
        )

    def score_path(path):
        return {1: 0.9, 2: 0.1}.get(path[-1], 0.9 if "error" in path else 0.1)

    (search_accuracy, search_flops), (sampling_accuracy, sampling_flops) = measure_accuracy_and_cost(
        choose_step, score_path, [(strategy, n), ("best_of_n", 3)]
    )
    assert search_flops > sampling_flops
    assert search_accuracy < sampling_accuracy - 0.2


def test_a_plotted_tree_has_every_step_under_its_parent_as_plain_text():
    children = {(): ["$a$", "b"], ("$a$",): [1, 2]}
    nodes = tabulate_tree(run_search("beam", 2, children, defaultdict(lambda: 0.25, {"$a$": 0.5, 1: 0.75})))
    assert nodes[["score", "chosen"]].to_numpy().tolist() == [[0.5, False], [0.25, False], [0.75, True], [0.25, False]]
    labels = sorted(
        (t for t in tree_plot.plot_tree(nodes).axes[0].texts if t.get_position()[0] > 0),
        key=lambda t: t.get_position()[1],
    )
    assert [label.get_text() for label in labels] == ["$a$", "The answer is 1.", "The answer is 2.", "b"]
    assert not labels[0].get_parse_math()


def test_a_runs_leaves_are_its_finished_answers():
    results = [run_search("beam", 3, {(): [1, 2, 2]}, {1: 0.5, 2: 0.5})]
    assert summarise_leaves(results).iloc[0].tolist() == [3, pytest.approx(1 / 3), 2, True, 0]
    assert summarise_leaves(results, leaf_limits=summarise_leaves(results)["answers"] - 2).iloc[0].tolist() == [
        1,
        1,
        1,
        True,
        0,
    ]
