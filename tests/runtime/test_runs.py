"""The runtime's guarantees to strategies: call sharing, scheduling, cost accounting and resumption."""

import asyncio
import itertools
from dataclasses import replace

import pytest
from scripted import (
    MODEL_CALL_COUNT,
    TOY_PROBLEMS,
    ScriptedEngines,
    build_scripted_reply,
    build_toy_plan,
    record_plan,
    replay_plan,
)

from crucible.cassettes.cassette import Cassette, CassetteMissError
from crucible.core import Choice, CrucibleError, GenerateRequest, Segment, Trace
from crucible.recording import recorder
from crucible.recording.writer import open_writer
from crucible.runtime.estimate import estimate_missing_usage
from crucible.runtime.plan import list_problems
from crucible.strategies import STRATEGIES
from crucible.studies.study import ReplayedStudy

ONE_RUN = {"studies__toy__problems__count": 1, "studies__toy__seeds": [0]}


def build_custom_plan(directory, strategy, n=1, verifier=None, **overrides):
    arms = [{"strategy": "custom", "n": n, "verifier": verifier}]
    return build_toy_plan(directory, {"custom": strategy}, studies__toy__arms=arms, **ONE_RUN | overrides)


def test_equal_requests_share_a_reply_and_a_second_recording_makes_no_call(tmp_path):
    requests = record_plan(build_toy_plan(tmp_path)).served_requests
    assert len(requests) == len(set(requests)) == MODEL_CALL_COUNT
    before = {path.name: path.read_bytes() for path in (tmp_path / "toy").iterdir()}
    assert record_plan(build_toy_plan(tmp_path)).served_requests == []
    assert {path.name: path.read_bytes() for path in (tmp_path / "toy").iterdir()} == before


def test_results_do_not_depend_on_scheduling(tmp_path, monkeypatch):
    record_plan(build_toy_plan(tmp_path / "a"), ScriptedEngines(order=1))
    monkeypatch.setattr(recorder, "MAX_PENDING_CALLS", 3)
    record_plan(build_toy_plan(tmp_path / "b"), ScriptedEngines(order=2))
    assert len(replay_plan(build_toy_plan(tmp_path / "a"))) == 40
    assert replay_plan(build_toy_plan(tmp_path / "a")) == replay_plan(build_toy_plan(tmp_path / "b"))


def test_calls_of_several_problems_are_batched(tmp_path):
    requests = record_plan(build_toy_plan(tmp_path)).served_requests
    assert len({request.problem for request in requests[:16]}) > 1


def test_samples_of_one_prompt_replay_in_order_and_an_extra_one_is_a_miss(tmp_path):
    traces, sample_count = [], 3

    async def sample_sequentially(tools, n):
        traces[:] = [(await tools.sample(1))[0] for _ in range(sample_count)]
        return Choice((), tuple(traces))

    def build_indexed_reply(job):
        return replace(build_scripted_reply(job), text="355"[job.request.index])

    record_plan(build_custom_plan(tmp_path, sample_sequentially), ScriptedEngines(reply=build_indexed_reply))
    traces.clear()
    replay_plan(build_custom_plan(tmp_path, sample_sequentially))
    assert [trace.text for trace in traces] == ["3", "5", "5"]
    sample_count = 4
    with pytest.raises(CassetteMissError, match=r"index \(recorded \d, requested 3\)"):
        replay_plan(build_custom_plan(tmp_path, sample_sequentially))


def test_engine_that_drops_jobs_raises(tmp_path):
    class JobDroppingEngines(ScriptedEngines):
        def serve(self, queue):
            yield from itertools.islice(super().serve(queue), 8)
            queue.clear()

    plan = build_toy_plan(tmp_path, studies__toy__arms=[{"strategy": "majority", "n": 16}], **ONE_RUN)
    with pytest.raises(CrucibleError, match="8 calls unanswered"):
        record_plan(plan, JobDroppingEngines())


@pytest.mark.parametrize(("verifier", "uncached_tokens"), [("judge", 45), ("self", 0)])
def test_cost_counts_each_prefix_once_per_model(tmp_path, verifier, uncached_tokens):
    def build_distinct_reply(job):
        reply = build_scripted_reply(job)
        return (
            replace(reply, output=Segment(job.request.key, 10)) if isinstance(job.request, GenerateRequest) else reply
        )

    plan = build_custom_plan(tmp_path, STRATEGIES["best_of_n"].function, 4, verifier)
    record_plan(plan, ScriptedEngines(reply=build_distinct_reply))
    compute = ReplayedStudy.open(plan).outcomes[0].compute
    assert (compute.policy.calls, compute.policy.completion_tokens) == (4, 40)
    assert (compute.policy.prompt_tokens, compute.policy.uncached_prompt_tokens) == (20, 5)
    assert (compute.verifier.calls, compute.verifier.prompt_tokens) == (4, 60)
    assert compute.verifier.uncached_prompt_tokens == uncached_tokens
    prompt, sample = sum(range(1, 6)), sum(range(6, 16))
    assert compute.policy.flops == 2 * (45 * 1000 + 40 * 200 + 3 * (prompt + 4 * sample))
    assert compute.verifier.flops == (2 * (45 * 5000 + 7 * (prompt + 4 * sample)) if uncached_tokens else 0)
    assert compute.policy.flops_submitted == 2 * (60 * 1000 + 40 * 200 + 3 * 4 * (prompt + sample))


def test_pruned_branches_are_charged_and_steps_continue_their_parents(tmp_path):
    async def keep_one_branch(tools, n):
        kept, _pruned = await tools.step([Trace(), Trace()])
        (leaf,) = await tools.step([kept])
        return Choice((leaf,), (leaf,))

    plan = build_custom_plan(tmp_path, keep_one_branch)
    *_, last_request = record_plan(plan).served_requests
    (result,) = ReplayedStudy.open(plan).outcomes
    assert (result.compute.policy.completion_tokens, result.compute.policy.uncached_prompt_tokens) == (3 + 3 + 10, 5)
    assert (last_request.trace, last_request.index, last_request.max_tokens) == (
        result.choice.chosen[0].keys[:1],
        0,
        47,
    )
    assert result.choice.chosen[0].parts[0].token_ids == (7, 8, 9)


def test_truncated_trace_is_charged_and_abstains(tmp_path):
    def build_truncated_reply(job):
        return replace(build_scripted_reply(job), text="0 + 1 = 1, and next we", finish_reason="cap")

    plan = build_custom_plan(tmp_path, STRATEGIES["majority"].function, 2)
    record_plan(plan, ScriptedEngines(reply=build_truncated_reply))
    (result,) = ReplayedStudy.open(plan).outcomes
    assert (result.choice.chosen, result.accuracy, result.compute.policy.completion_tokens) == ((), 0, 20)


async def read_reference(tools, n):
    await tools.check(await tools.sample(1))


async def continue_finished_trace(tools, n):
    await tools.step(await tools.sample(1))


async def await_asyncio(tools, n):
    await asyncio.sleep(0)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [(read_reference, "not privileged"), (continue_finished_trace, "has ended"), (await_asyncio, "only its tools")],
)
def test_strategy_that_misuses_its_tools_raises(tmp_path, strategy, message):
    with pytest.raises(CrucibleError, match=message):
        record_plan(build_custom_plan(tmp_path, strategy))


def test_recording_and_replay_work_inside_a_running_event_loop(tmp_path):
    async def run_cell():
        record_plan(build_toy_plan(tmp_path))
        return replay_plan(build_toy_plan(tmp_path))

    assert len(asyncio.run(run_cell())) == 40


def test_study_grows_by_new_chunks_and_reports_its_progress(tmp_path):
    record_plan(build_toy_plan(tmp_path))
    (first,) = Cassette(tmp_path / "toy").manifest.chunks
    larger_plan = build_toy_plan(tmp_path, studies__toy__problems__count=6)
    assert ReplayedStudy.open(larger_plan).progress.iloc[0].tolist() == ["majority@8", 8, 12]
    assert not ReplayedStudy.open(larger_plan).is_complete
    assert len(record_plan(larger_plan).served_requests) == MODEL_CALL_COUNT // 2
    assert ReplayedStudy.open(larger_plan).is_complete
    assert Cassette(tmp_path / "toy").manifest.chunks[0] == first
    record_plan(build_toy_plan(tmp_path, studies__toy__problems__count=1))
    assert ReplayedStudy.open(larger_plan).is_complete


def test_larger_pool_replaces_a_smaller_one_only_when_it_has_every_run(tmp_path):
    record_plan(build_toy_plan(tmp_path))
    arms = [{"strategy": "majority", "n": 8}, {"strategy": "majority", "n": 16}]
    record_plan(build_toy_plan(tmp_path, studies__toy__arms=arms, **ONE_RUN))
    assert len(ReplayedStudy.open(build_toy_plan(tmp_path, studies__toy__arms=arms)).get_samples()) == 8 * 8


def test_runs_under_other_settings_are_counted_and_restored_without_model_calls(tmp_path):
    record_plan(build_toy_plan(tmp_path))
    with open_writer(tmp_path / "toy") as writer:
        stats = recorder.record_study(
            build_toy_plan(tmp_path, studies__toy__policy__temperature=0.1), TOY_PROBLEMS[:4], writer, minutes=0
        )
    assert stats.set_aside == 40
    assert record_plan(build_toy_plan(tmp_path)).served_requests == []
    assert len(replay_plan(build_toy_plan(tmp_path))) == 40


def test_time_limit_seals_complete_runs_and_the_rest_resumes(tmp_path, monkeypatch):
    engines = ScriptedEngines()
    monkeypatch.setattr(recorder.time, "monotonic", lambda: len(engines.served_requests))
    monkeypatch.setattr(recorder, "MAX_PENDING_CALLS", 10)
    record_plan(build_toy_plan(tmp_path), engines, minutes=1)
    monkeypatch.undo()
    assert len(engines.served_requests) == 60
    assert 0 < len(replay_plan(build_toy_plan(tmp_path))) < 40
    assert len(record_plan(build_toy_plan(tmp_path)).served_requests) == MODEL_CALL_COUNT - 60


def test_dry_run_counts_the_calls_that_recording_then_makes(tmp_path):
    def count_missing(plan):
        estimate = estimate_missing_usage(plan, Cassette(plan.directory), list_problems(TOY_PROBLEMS), {})
        usages = estimate.missing_usage.values()
        return sum(usage.calls for usage in usages), sum(usage.completion_tokens for usage in usages)

    assert count_missing(build_toy_plan(tmp_path)) == (MODEL_CALL_COUNT, 64 * 50)
    record_plan(build_toy_plan(tmp_path, studies__toy__seeds=[0]))
    assert count_missing(build_toy_plan(tmp_path)) == (
        len(record_plan(build_toy_plan(tmp_path)).served_requests),
        32 * 10,
    )
