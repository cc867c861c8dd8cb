"""The crux, on a scripted tree where one known step decides each trace."""

import json
from random import Random

import pytest
from scripted import TOY_PROBLEMS, ScriptedEngines, build_toy_plan, build_toy_settings, patch_engines, record_plan

from crucible import api
from crucible.api.debating import parse_side
from crucible.core import CrucibleError, Generation, JudgeRequest, JudgeScore, Segment, compute_digest
from crucible.strategies.search.debate import get_cruxes
from crucible.studies.study import ReplayedStudy


def build_debate_engines(deciding_index, length=7, format_ending="The answer is {}.".format):
    """The step at `deciding_index` picks the answer. Continuations from before it all reach different answers."""

    def build_reply(job):
        text, depth = job.trace.text, len(job.trace.keys)
        output = Segment(compute_digest(job.request.key), 2)
        if isinstance(job.request, JudgeRequest):
            return JudgeScore(int(text.split("pick ")[1].split()[0]) / 1e6, ())
        if depth == length - 1:
            return Generation(format_ending(int(text.split("pick ")[1].split()[0])), "end", 0.0, (), output)
        step = f"pick {Random(job.request.seed).randrange(10**6)}" if depth == deciding_index else "hm"
        return Generation(f"{step}\n\n", "stop", 0.0, (), output, (1,))

    return ScriptedEngines(reply=build_reply)


def run_debates(directory, engines):
    arms = [{"strategy": name, "verifier": "judge", "n": 4} for name in ("crux", "two_traces")]
    plan = build_toy_plan(directory, studies__toy__arms=arms)
    record_plan(plan, engines, TOY_PROBLEMS)
    return [ReplayedStudy.open(plan).replay.get_results(arm) for arm in plan.study.arms]


@pytest.mark.parametrize("deciding_index", range(6))
def test_the_crux_is_the_step_that_decides_and_the_judge_reads_nothing_after_it(tmp_path, deciding_index):
    for result, full_run in zip(*run_debates(tmp_path, build_debate_engines(deciding_index)), strict=True):
        assert (
            set(result.scores) == {crux.step for crux in get_cruxes(result.choice)}
            and result.compute.verifier.calls == 2
        )
        for argument, step, alternative in get_cruxes(result.choice):
            assert step == argument.get_prefix(deciding_index + 1) and step.parent == alternative.get_prefix(
                deciding_index
            )
            assert result.forms[alternative] != result.forms[argument]
        assert {crux.argument for crux in get_cruxes(result.choice)} == set(full_run.scores)
        assert (
            result.choice.chosen == full_run.choice.chosen
            and result.compute.policy.calls > full_run.compute.policy.calls
        )


def test_samples_that_agree_need_no_judge(tmp_path):
    agreeing = ScriptedEngines(reply=lambda job: Generation("The answer is 1.", "end", 0.0, (), Segment("", 2)))
    for result in run_debates(tmp_path, agreeing)[0]:
        assert (result.compute.policy.calls, result.compute.verifier.calls, len(result.choice.chosen)) == (4, 0, 1)


def test_an_open_question_gets_an_argument_and_a_crux_for_each_position(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text(json.dumps(build_toy_settings()))
    engines = build_debate_engines(0, format_ending=lambda index: f"Position {'AB'[index % 2]} is right.")
    patch_engines(monkeypatch, engines)
    arguments = api.find_crux("Ferry or bridge?", ["Ferry", "Bridge"])
    assert [(argument.position, argument.crux, argument.instead_reaches) for argument in arguments] == [
        ("Ferry", 0, "Bridge"),
        ("Bridge", 0, "Ferry"),
    ]
    assert [int(argument.steps[0].split()[1]) % 2 for argument in arguments] == [0, 1]
    with pytest.raises(CrucibleError, match="two different positions"):
        api.find_crux("Ferry or bridge?", ["Ferry", "Ferry "])


@pytest.mark.parametrize(
    ("text", "side"),
    [
        ("Position B: Do not build it\nConclusion: Option A - Build it, as it is safer.\n", "A"),
        ("So **Position B**: do not build it.", "B"),
        ("Position A is wrong.", None),
        ("Position B isn't right.", None),
        ("Position A or Position B would do.", None),
        ("Position A: Build it\nIt is an option a village may regret.", None),
        ("Position A: Build it\n\nPosition B: Do not build it\n", None),
        ("", None),
    ],
)
def test_an_argument_is_for_the_one_position_that_its_last_line_names(text, side):
    assert parse_side(text, ["Build it", "Do not build it"]) == side
