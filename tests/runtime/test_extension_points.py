"""A new request kind, verifier or operation needs only its own definitions and table entries."""

from dataclasses import dataclass, replace
from typing import Literal

import pytest
from scripted import TOY_PROBLEMS, build_toy_plan, record_plan

from crucible.audit.integrity import _find_chunk_errors
from crucible.cassettes.codec import decode_record
from crucible.core import (
    REQUEST_TYPES,
    Call,
    Choice,
    CrucibleError,
    GameStateRequest,
    GenerateRequest,
    GradeRequest,
    ModelRequest,
    ProgramScoreRequest,
    StepScores,
    Trace,
    leaders,
)
from crucible.core.sections import Section
from crucible.recording.graders import open_problem_grader
from crucible.recording.handlers import HANDLERS
from crucible.runtime.meter import itemise_pool
from crucible.settings import Model, Params
from crucible.strategies import STRATEGIES
from crucible.studies.study import ReplayedStudy
from crucible.verifiers import VERIFIERS
from crucible.verifiers.base import Verifier


@dataclass(frozen=True)
class LengthRequest(ProgramScoreRequest):
    kind = "length"


class LengthVerifier(Verifier):
    kind: Literal["length"]

    def build_calls(self, trace, context):
        return [Call(LengthRequest(trace.keys), context.problem, trace)]


def score_length(request, trace, problem, grader):
    return StepScores((len(trace.text) / 100,))


@pytest.fixture
def length_tables(monkeypatch):
    monkeypatch.setitem(REQUEST_TYPES, "length", LengthRequest)
    monkeypatch.setitem(HANDLERS, "length", score_length)
    monkeypatch.setitem(VERIFIERS, "length", LengthVerifier)


def build_length_plan(directory, strategy="best_of_n"):
    return build_toy_plan(
        directory,
        studies__toy__verifiers={"long": {"kind": "length"}},
        studies__toy__arms=[{"strategy": strategy, "verifier": "long", "n": 4}],
        studies__toy__program_flops=1000,
    )


def replay_custom_strategy(directory, strategy):
    arms = [{"strategy": "custom", "n": 3}]
    plan = build_toy_plan(directory, {"custom": strategy}, studies__toy__arms=arms, studies__toy__program_flops=7)
    record_plan(plan)
    return ReplayedStudy.open(plan).outcomes


def test_a_new_verifier_is_recorded_replayed_and_charged(tmp_path, length_tables):
    plan = build_length_plan(tmp_path)
    record_plan(plan)
    study = ReplayedStudy.open(plan)
    for result in study.outcomes:
        assert [result.scores[trace].score for trace in result.choice.evidence] == [
            len(trace.text) / 100 for trace in result.choice.evidence
        ]
    assert study.runs.query("strategy == 'best_of_n'").groupby("n")["verifier_flops"].mean().to_dict() == {
        n: pytest.approx(1000 * n) for n in (1, 2, 4)
    }
    assert Params.model_validate(plan.params.model_dump()) == plan.params


def test_a_new_operation_goes_through_submit_and_is_charged(tmp_path, length_tables):
    async def choose_longest(tools, n):
        traces = await tools.sample(n)
        replies = await tools.submit_requests(LengthRequest, traces)
        lengths = {trace: reply.scores[0] for trace, reply in zip(traces, replies, strict=True)}
        return Choice(leaders(lengths), tuple(traces))

    for result in replay_custom_strategy(tmp_path, choose_longest):
        assert len(result.choice.chosen[0].text) == max(len(trace.text) for trace in result.choice.evidence)
        assert [charge.flops for charge in result.charges[3:]] == [7] * 3


def test_submit_sends_a_model_request_to_the_policy(tmp_path):
    async def sample_greedily(tools, n):
        (reply,) = await tools.submit_requests(
            GenerateRequest, [Trace()], run_seed=0, index=0, temperature=0.0, max_tokens=50
        )
        return Choice((), (), details=reply)

    for result in replay_custom_strategy(tmp_path, sample_greedily):
        assert result.compute.policy.completion_tokens == result.choice.details.output.tokens == 10


@pytest.mark.parametrize(
    ("request_type", "fields"),
    [(GradeRequest, {}), (GradeRequest, {"reference": "guess"}), (GameStateRequest, {"game": "guess"})],
)
def test_submit_requires_privilege_to_read_the_reference(tmp_path, request_type, fields):
    async def read_reference(tools, n):
        await tools.submit_requests(request_type, await tools.sample(n), **fields)

    with pytest.raises(CrucibleError, match="not privileged"):
        replay_custom_strategy(tmp_path, read_reference)


def test_a_new_kind_is_hashed_into_its_keys():
    @dataclass(frozen=True)
    class WidthRequest(ProgramScoreRequest):
        kind = "width"

    assert LengthRequest(("a",)).get_fields() == WidthRequest(("a",)).get_fields()
    assert LengthRequest(("a",)).key != WidthRequest(("a",)).key


def test_every_request_kind_has_a_handler_or_goes_to_an_engine():
    model_kinds = {kind for kind, request_type in REQUEST_TYPES.items() if issubclass(request_type, ModelRequest)}
    assert REQUEST_TYPES.keys() - model_kinds == HANDLERS.keys()


def test_a_request_kind_with_no_handler_raises(tmp_path, length_tables, monkeypatch):
    monkeypatch.delitem(HANDLERS, "length")
    with pytest.raises(CrucibleError, match="no handler for the request kind 'length'"):
        record_plan(build_length_plan(tmp_path))


def test_an_unknown_request_kind_in_a_cassette_raises():
    with pytest.raises(CrucibleError, match="no request kind 'length'"):
        decode_record({"key": "k", "kind": "length", "request": {}, "reply": {}, "source": "length"})


def test_an_unknown_grader_raises():
    with pytest.raises(CrucibleError, match="no grader 'essay'"):
        open_problem_grader([replace(TOY_PROBLEMS[0], grader="essay")], None)


def test_the_charges_of_a_complete_pool_sum_to_the_cost_of_its_run(tmp_path):
    plan = build_toy_plan(tmp_path)
    record_plan(plan)
    for result in ReplayedStudy.open(plan).outcomes:
        charges = list(itemise_pool(result.charges, result.choice.evidence))
        for role, usage in vars(result.compute).items():
            assert sum(charge.flops for charge in charges if charge.role == role) == usage.flops
            assert sum(charge.flops_submitted for charge in charges if charge.role == role) == usage.flops_submitted


def test_a_new_engine_has_its_kind_and_options_in_its_request_keys():
    class RemoteSettings(Section):
        kind: Literal["remote"] = "remote"
        offset: int = 0

    model = Model(name="small", revision="a" * 40)
    engines = [None, RemoteSettings(), RemoteSettings(offset=1)]
    assert len({model.model_copy(update={"engine": engine}).precision_key for engine in engines}) == 3


def test_the_audit_accepts_the_keys_of_a_new_request_kind(tmp_path, length_tables):
    plan = build_length_plan(tmp_path)
    record_plan(plan)
    assert list(_find_chunk_errors(plan.directory)) == []


def test_a_version_that_would_not_be_hashed_is_rejected():
    with pytest.raises(TypeError, match="version must be a field"):

        class UnversionedRequest(ProgramScoreRequest):
            version = "2"


def test_negative_scores_give_a_warning_that_weighted_has_no_curve(tmp_path, length_tables, monkeypatch):
    monkeypatch.setitem(HANDLERS, "length", lambda *arguments: StepScores((-1.0,)))
    plan = build_length_plan(tmp_path, "weighted")
    record_plan(plan)
    (warning,) = ReplayedStudy.open(plan).warnings
    assert "verifier long gave a negative score" in warning


def test_a_pool_strategy_with_no_estimator_raises(tmp_path, monkeypatch):
    monkeypatch.setitem(STRATEGIES, "plurality", STRATEGIES["majority"])
    plan = build_toy_plan(tmp_path, studies__toy__arms=[{"strategy": "plurality", "n": 2}])
    record_plan(plan)
    with pytest.raises(CrucibleError, match="plurality has is_pool=True"):
        ReplayedStudy.open(plan).require_runs()
