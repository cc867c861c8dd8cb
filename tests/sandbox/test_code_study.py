"""A code study with a scripted policy and real sandboxes."""

import subprocess

import pytest
from scripted import ScriptedEngines, build_toy_plan, record_plan

from crucible.cassettes.codec import CassetteRecord
from crucible.core import CodeSpec, CrucibleError, Generation, Problem, Segment, StepScores, VisibleTestRequest
from crucible.recording import recorder
from crucible.recording.handlers import answer_call
from crucible.recording.regraded_calls import regrade_calls
from crucible.recording.regrading import regrade_study
from crucible.recording.writer import open_writer
from crucible.sandbox import Isolation
from crucible.studies.study import ReplayedStudy

PROBLEM = Problem(
    "double", "Write f.\nassert f(2) == 4", "assert f(3) == 6", CodeSpec("assert f(2) == 4", ""), grader="code"
)
PROGRAMS = ["def f(x): return x", "def f(y): return y", "def f(x): return 2 * x", "def f(x): return x * x"]
OVERRIDES = {
    "studies__toy__problems__count": 1,
    "studies__toy__seeds": [0],
    "studies__toy__verifiers": {"visible": {"program": "visible_test"}},
    "studies__toy__arms": [{"strategy": "majority", "n": 4}, {"strategy": "best_of_n", "verifier": "visible", "n": 4}],
}


@pytest.fixture
def plan(tmp_path):
    return build_toy_plan(tmp_path, **OVERRIDES)


@pytest.fixture
def engines():
    def build_reply(job):
        text = f"```python\n{PROGRAMS[job.request.index]}\n```"
        return Generation(text, "end", -0.5, (Segment("q", 5),), Segment(text, 10))

    return ScriptedEngines(reply=build_reply)


def test_verifier_uses_only_the_visible_test_and_replay_runs_no_code(checker, plan, engines, monkeypatch):
    record_plan(plan, engines, [PROBLEM], isolation=Isolation.bubblewrap)
    assert not regrade_calls(ReplayedStudy.open(plan).cassette, [PROBLEM], Isolation.bubblewrap).changes
    monkeypatch.setattr(subprocess, "Popen", None)
    study = ReplayedStudy.open(plan)
    assert [result.accuracy for result in study.outcomes] == [0, 0.5]
    samples = study.get_samples("visible")
    assert list(samples["score"]) == [0, 0, 1, 1]
    assert list(samples["correct"]) == [False, False, True, False]
    assert "f(3)" not in repr(study.cassette.records)
    with pytest.raises(CrucibleError, match="--allow-code"):
        regrade_calls(study.cassette, [PROBLEM])


def test_recording_without_allow_code_raises_before_any_model_call(plan, engines):
    with pytest.raises(CrucibleError, match="--allow-code"):
        record_plan(plan, engines, [PROBLEM])
    assert not engines.served_requests


def test_visible_test_verifier_requires_code_problems(plan):
    with pytest.raises(CrucibleError, match=r"visible_test .*code problems"):
        record_plan(plan)


def test_regrading_replaces_visible_test_scores_in_a_sealed_chunk(checker, plan, engines, monkeypatch):
    def fail_visible_tests(grader, request, trace, problem):
        if isinstance(request, VisibleTestRequest):
            return CassetteRecord(request, StepScores((0.0,)), request.kind)
        return answer_call(grader, request, trace, problem)

    with monkeypatch.context() as patch:
        patch.setattr(recorder, "answer_call", fail_visible_tests)
        record_plan(plan, engines, [PROBLEM], isolation=Isolation.bubblewrap)
    assert list(ReplayedStudy.open(plan).get_samples("visible")["score"]) == [0, 0, 0, 0]
    with open_writer(plan.directory) as writer:
        assert "So did 2 visible tests' scores" in regrade_study(plan, writer, [PROBLEM], Isolation.bubblewrap)
        writer.seal()
    assert list(ReplayedStudy.open(plan).get_samples("visible")["score"]) == [0, 0, 1, 1]
