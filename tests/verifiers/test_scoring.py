"""From a verifier's replies to a trace's score and cost."""

from dataclasses import replace

import pytest
from scripted import ScriptedEngines, build_scripted_reply, build_toy_plan, record_plan

from crucible.analysis.pools import COST_COLUMNS
from crucible.core import CrucibleError, GenerateRequest, JudgeScore, Segment, StepScores, split_steps
from crucible.recording.writer import DraftCassette
from crucible.studies.study import ReplayedStudy
from crucible.studies.tables import build_run_row

PRM = {"models__large__family": "skywork", "studies__toy__verifiers__judge": {"model": "large"}}
STEPS = (0.5, 0.2, 0.8)


def build_scoring_plan(directory, strategy="best_of_n", n=1, **changes):
    arms = [{"strategy": strategy, "verifier": "judge", "n": n}]
    return build_toy_plan(
        directory, studies__toy__arms=arms, studies__toy__problems__count=1, studies__toy__seeds=[0], **changes
    )


def record_scored_study(plan, score, texts=("First.\n\nSecond.\n\nThe answer is 1.",)):
    def build_reply(job):
        if isinstance(job.request, GenerateRequest):
            return replace(build_scripted_reply(job), text=texts[job.request.index], finish_reason="end")
        return score(job)

    record_plan(plan, ScriptedEngines(reply=build_reply))
    return ReplayedStudy.open(plan)


def score_each_step(job):
    if job.request.kind == "reward":
        return StepScores(STEPS, (Segment("whole", 30),))
    steps = job.request.steps or len(STEPS)
    return JudgeScore(STEPS[steps - 1], (*(Segment(f"step {k}", 10) for k in range(steps)), Segment(f"ask {steps}", 2)))


@pytest.mark.parametrize(("combine", "score"), [("min", 0.2), ("product", 0.08), ("mean", 0.5), ("last", 0.8)])
@pytest.mark.parametrize("kind", ["judge", "prm"])
def test_step_scores_are_combined_as_set_and_the_pool_costs_the_same_as_the_run(tmp_path, kind, combine, score):
    changes = (PRM if kind == "prm" else {}) | {"studies__toy__verifiers__judge__combine": combine}
    study = record_scored_study(build_scoring_plan(tmp_path, **changes), score_each_step)
    (result,) = study.outcomes
    assert study.get_samples("judge")["score"].tolist() == [score]
    expected = (1, 30, 30) if kind == "prm" else (1, 32, 32) if combine == "last" else (3, 66, 36)
    usage = result.compute.verifier
    assert (usage.calls, usage.prompt_tokens, usage.uncached_prompt_tokens) == expected
    pooled = study.runs.query("strategy == 'best_of_n'").iloc[0]
    assert pooled[COST_COLUMNS].tolist() == [build_run_row(result)[name] for name in COST_COLUMNS]


@pytest.mark.parametrize("scores", [STEPS[:2], (*STEPS, 0.5)])
def test_scores_are_never_padded_or_cut_to_fit_and_the_bad_reply_is_not_kept(tmp_path, scores):
    with pytest.raises(CrucibleError, match=f"{len(scores)} scores for 3 steps"):
        record_scored_study(build_scoring_plan(tmp_path, **PRM), lambda job: StepScores(scores))
    assert "reward" not in {record.request.kind for record in DraftCassette(tmp_path / "toy").records.values()}


@pytest.mark.parametrize("strategy", ["best_of_n", "weighted", "beam", "mcts"])
@pytest.mark.parametrize("kind", ["judge", "prm"])
def test_a_trace_that_is_too_long_for_its_verifier_abstains_and_is_counted(tmp_path, strategy, kind):
    def score_if_short(job):
        fits = "2" not in job.trace.text
        return StepScores((0.0,) if fits else None) if kind == "prm" else JudgeScore(0.0 if fits else None, ())

    plan = build_scoring_plan(tmp_path, strategy, 2, **PRM if kind == "prm" else {})
    study = record_scored_study(plan, score_if_short, ["The answer is 2.", "The answer is 1."])
    assert (study.overflow_count, study.outcomes[0].accuracy) == (1, 1)
    assert study.runs.query("strategy == @strategy and n == 2")["accuracy"].tolist() == [1]


def test_the_arithmetic_verifier_is_recorded_and_costs_calls_but_no_flops(tmp_path):
    plan = build_scoring_plan(tmp_path, n=2, studies__toy__verifiers__judge={"program": "arithmetic"})
    study = record_scored_study(plan, None, ["0 + 1 = 2\n\nThe answer is 2.", "0 + 1 = 1\n\nThe answer is 1."])
    (result,) = study.outcomes
    assert study.get_samples("judge")["step_scores"].tolist() == [(0, 1), (1, 1)]
    assert (result.accuracy, result.compute.verifier.calls, result.compute.verifier.flops) == (1, 2, 0)


@pytest.mark.parametrize(
    ("text", "separator", "steps"),
    [
        ("a\n\nb\n\nc", "\n\n", ["a\n\n", "b\n\n", "c"]),
        ("\n\na\nb\n\n\n\nc \n\n", "\n\n", ["\n\na\nb\n\n", "\n\nc"]),
        ("a.b.", ".", ["a.", "b."]),
        (" \n", "\n", []),
    ],
)
def test_steps_end_at_the_separator_and_are_never_blank(text, separator, steps):
    assert list(split_steps(text, separator)) == steps


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"studies__toy__verifiers__judge": {"model": "large"}}, "either a prompt"),
        ({"models__small__family": "qwen"}, "either a prompt"),
        ({"models__large__family": "trl"}, "needs a marker"),
        ({"models__large__family": "openai"}, "skywork"),
        ({"studies__toy__verifiers__judge__combine": "max"}, "product"),
        ({"studies__toy__verifiers__judge": {"program": "regex"}}, "'regex'; expected one of arithmetic, "),
        ({"studies__toy__verifiers__judge": {"kind": "oracle"}}, "kind is 'oracle'"),
    ],
)
def test_a_verifier_with_invalid_settings_is_rejected_by_name(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        build_scoring_plan(tmp_path, **changes)
