"""Recording, cost accounting and grading for studies on games."""

import json
import re
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from scripted import ScriptedEngines, build_toy_plan, record_plan

from crucible import api
from crucible.cassettes.cassette import Cassette
from crucible.core import CrucibleError, Generation, Segment, Trace, compute_digest
from crucible.core.requests import _KINDS_OMITTED_FROM_KEY, REQUEST_TYPES
from crucible.datasets import load_problems
from crucible.engines import open_engine
from crucible.games import compute_state, generate_problems
from crucible.recording.graders import open_problem_grader
from crucible.recording.regraded_calls import regrade_calls
from crucible.settings import load_params
from crucible.site.decisions import iter_decisions
from crucible.studies.study import ReplayedStudy
from support.study_tables import build_move_table

FRONTIER_DOC = (Path(__file__).parents[2] / "docs/frontier.md").read_text()


def choose_random_action(job):
    """Reply with a legal action. The prompt has one segment for the rules and one for the state."""
    action = Random(job.request.seed).choice(job.request.options)
    state = job.messages[-1].parts[-1].text
    prompt = Segment(compute_digest(job.question), 30), Segment(compute_digest([job.question, state]), 10)
    return Generation(action, "end", -0.5, prompt, Segment(compute_digest([prompt, action]), 4))


def build_game_plan(directory, **study_settings):
    study_settings |= {"seeds": [0], "program_flops": 1000}
    overrides = {f"studies__toy__{name}": value for name, value in study_settings.items()}
    return build_toy_plan(directory, models__uniform={"name": "uniform", "engine": "uniform"}, **overrides)


def record_game_study(directory, game, *arms, reply=choose_random_action, model="small"):
    """Record `arms`, each a strategy and its `n`, with `moves: true`. Return the study, and its problems by id."""
    plan = build_game_plan(
        directory,
        problems={"game": game, "size": 3, "count": 4},
        policy={
            "model": model,
            "moves": True,
            "user": "{question}",
            "temperature": 1,
            "max_tokens": 9,
            "separator": "\n",
        },
        verifiers={"checker": {"program": "checker", "combine": "last"}},
        arms=[{"strategy": name, "verifier": None if name == "majority" else "checker", "n": n} for name, n in arms],
    )
    problems = load_problems(plan.study.problems)
    record_plan(plan, open_engine if model == "uniform" else ScriptedEngines(reply=reply), problems)
    return ReplayedStudy.open(plan), {problem.id: problem for problem in problems}


@pytest.mark.parametrize("game", ["target", "floorplan"])
def test_searches_take_legal_actions_and_are_graded_by_game_feedback(tmp_path, game):
    study, problems = record_game_study(tmp_path, game, ("beam", 12), ("mcts", 12), ("best_of_n", 12))
    for run in study.outcomes:
        for trace, verdict in run.verdicts.items():
            state = problems[run.problem.id].game
            for action in trace.text.splitlines():
                assert action in state.actions()
                state = state.apply(action)
            assert not state.actions()
            assert verdict.correct == (state.feedback() == 1) == (run.scores[trace].score == 1)
        assert run.accuracy == any(verdict.correct for verdict in run.verdicts.values())
    assert 0 < study.runs["accuracy"].mean() < 1
    assert not regrade_calls(study.cassette, list(problems.values())).changes


def test_adaptive_is_charged_only_for_states_that_its_samples_reach(tmp_path):
    study, _ = record_game_study(tmp_path, "target", ("majority", 12))
    flops = study.sampling_runs.pivot_table("flops", "n", "strategy")
    # `adaptive` never stops before its second sample.
    assert flops.loc[[1, 2], "adaptive"].tolist() == pytest.approx(flops.loc[[1, 2], "majority"].tolist())
    assert flops.loc[2, "majority"] < flops.loc[12, "adaptive"] < flops.loc[12, "majority"]


def test_pool_cost_equals_metered_cost_including_program_flops(tmp_path):
    study, _ = record_game_study(tmp_path, "target", ("best_of_n", 6))
    pooled = study.sampling_runs.query("strategy == 'best_of_n' and n == 6").set_index("problem")
    for run in study.outcomes:
        assert run.compute.verifier.flops == 6000 == pytest.approx(pooled.loc[run.problem.id, "verifier_flops"])
        assert run.compute.total.flops == pytest.approx(pooled.loc[run.problem.id, "flops"])
        assert run.compute.total.flops_submitted == pytest.approx(pooled.loc[run.problem.id, "flops_submitted"])


def test_uniform_policy_costs_only_program_flops(tmp_path):
    study, _ = record_game_study(tmp_path, "target", ("best_of_n", 5), model="uniform")
    assert {run.compute.total.flops for run in study.outcomes} == {1000 * (1 + 5 * 2 + 5)}
    moves = build_move_table(study.outcomes)
    assert moves["probability"].max() < 0.51
    assert set(moves["solved"]) == {0, 1}


def test_reply_that_is_not_a_legal_action_is_graded_no_answer(tmp_path):
    study, _ = record_game_study(
        tmp_path, "target", ("beam", 2), reply=lambda job: replace(choose_random_action(job), text="Hm")
    )
    assert {verdict.status for run in study.outcomes for verdict in run.verdicts.values()} == {"no_answer"}


def test_illegal_free_text_answers_count_in_a_vote_and_fail_the_checker(tmp_path):
    """The first reply solves the game, and the other two place both blocks on one cell."""
    plan = build_game_plan(
        tmp_path,
        problems={"game": "floorplan", "size": 2, "count": 1},
        verifiers={"checker": {"program": "checker"}},
        arms=[{"strategy": "majority", "n": 3}, {"strategy": "best_of_n", "verifier": "checker", "n": 3}],
    )
    (problem,) = load_problems(plan.study.problems)
    game = problem.game
    rollouts = ((first, second) for first in game.actions() for second in game.apply(first).actions())
    solution = next("\n".join(actions) for actions in rollouts if compute_state(game, actions).feedback() == 1)

    def build_reply(job):
        text = "A: 1, 1\nB: 1, 1" if job.request.index else solution
        return Generation(text, "end", -0.5, (Segment("rules", 30),), Segment(compute_digest(text), 9))

    record_plan(plan, ScriptedEngines(reply=build_reply), [problem])
    majority, best_of_n = ReplayedStudy.open(plan).outcomes
    assert [verdict.status for verdict in majority.verdicts.values()] == ["right", "wrong", "wrong"]
    assert (majority.accuracy, best_of_n.accuracy) == (0, 1)


def test_decision_has_the_game_state_and_the_mean_outcome_of_its_children(tmp_path):
    study, problems = record_game_study(tmp_path, "target", ("mcts", 12))
    run = next(run for run in study.outcomes if run.accuracy)
    rows = list(iter_decisions("toy", run))
    assert len(rows) == len(run.choice.evidence)
    assert json.loads(json.dumps(rows)) == rows
    for root in (row for row in rows if row["parent"] is None):
        outcomes = [row["outcome"] for row in rows if row["parent"] == root["call"]]
        assert root["state"] == problems[run.problem.id].game.state()
        assert root["outcome"] == (pytest.approx(sum(outcomes) / len(outcomes), abs=1e-4) if outcomes else None)


def test_request_kinds_that_are_omitted_from_keys_have_distinct_fields():
    field_sets = [frozenset(REQUEST_TYPES[kind].__dataclass_fields__) for kind in _KINDS_OMITTED_FROM_KEY]
    assert len(set(field_sets)) == len(field_sets)


def test_checker_requires_program_flops(tmp_path):
    with pytest.raises(ValueError, match="program_flops"):
        build_toy_plan(
            tmp_path,
            studies__toy__problems={"game": "target", "size": 3},
            studies__toy__verifiers__judge={"program": "checker"},
        )


def test_documented_game_file_is_recorded_and_reported_by_plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (code,), (settings,) = (re.findall(rf"```{tag}\n(.*?)```", FRONTIER_DOC, re.S) for tag in ("python", "yaml"))
    assert len((code + settings).splitlines()) <= 50
    Path("coins.py").write_text(code)
    Path("params.yaml").write_text(f"models: {{smollm2-360m: {{name: small, revision: {'a' * 40}}}}}\n{settings}")
    plan = replace(build_toy_plan(Path("cassettes")), name="coins", params=load_params())
    record_plan(plan, ScriptedEngines(reply=choose_random_action), load_problems(plan.study.problems))
    assert Cassette(plan.directory).manifest.grader == "games-3"
    (domain,) = api.plan("coins").places
    assert domain["residual_search"]["value"] > 1
    assert "AUROC of 1.00" in domain["detail"]
    Path("coins.py").write_text("new = (")
    with pytest.raises(CrucibleError, match="defines new"):
        load_problems(plan.study.problems)


def test_action_inside_reasoning_is_not_an_answer():
    problem = generate_problems("target", 4, Path())[0]
    action = problem.game.actions()[0]

    def get_answer(text):
        trace = Trace(("key",), (Generation(text, "end", None, (), Segment("prefix", 1)),))
        with open_problem_grader([problem], None) as grader:
            return grader.canonicalise_trace(trace, problem).answer

    assert get_answer(f"Answer: {action}") == action
    assert get_answer(f"<think>Answer: {action}") is None
