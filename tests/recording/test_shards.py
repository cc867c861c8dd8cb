"""Sharded recordings, in this process and on a local Ray cluster, compared with an unsharded one."""

import json
import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from scripted import (
    TOY_PROBLEMS,
    ScriptedEngines,
    build_scripted_reply,
    build_toy_plan,
    build_toy_settings,
    get_listening_addresses,
    patch_engines,
    record_plan,
    replay_plan,
)

from crucible.cassettes.cassette import Cassette
from crucible.core import CrucibleError, Problem
from crucible.recording import cluster, shards
from crucible.recording.recorder import record_study
from crucible.runtime.plan import Shard

OVERRIDES = {
    "studies__toy__problems": {"benchmark": "toy", "count": 7},
    "studies__toy__arms": [
        {"strategy": "majority", "n": 4},
        {"strategy": "beam", "verifier": "judge", "n": 3, "problems": 5},
    ],
}
# Two problems share a question, and so share their calls.
PROBLEMS = [*TOY_PROBLEMS[:6], Problem("again", TOY_PROBLEMS[1].question, TOY_PROBLEMS[1].gold)]


@pytest.fixture(scope="module")
def unsharded(tmp_path_factory):
    plan = build_toy_plan(tmp_path_factory.mktemp("unsharded"), **OVERRIDES)
    return SimpleNamespace(plan=plan, call_count=len(record_plan(plan, problems=PROBLEMS).served_requests))


@pytest.fixture
def plan(tmp_path):
    return build_toy_plan(tmp_path / "cassettes", **OVERRIDES)


def record_shards(plan, numbers, shard_count=4, engines=None, **options):
    engines = engines or ScriptedEngines(order=shard_count)
    for number in numbers:
        shard_plan = replace(plan, shard=Shard(number, shard_count))
        with shards.open_plan_writer(shard_plan) as writer:
            record_study(shard_plan, PROBLEMS, writer, engines=engines, **options)
    return len(engines.served_requests)


def assert_matches_unsharded(plan, unsharded):
    merged, single = Cassette(plan.directory), Cassette(unsharded.plan.directory)
    assert replay_plan(plan) == replay_plan(unsharded.plan) and merged.records == single.records
    assert sum(chunk.calls for chunk in merged.manifest.chunks) == unsharded.call_count
    assert not shards.list_shards(plan)


@pytest.mark.parametrize("shard_count", [1, 4, 9])
def test_any_shard_count_gives_the_unsharded_calls_and_results(plan, unsharded, shard_count):
    assert record_shards(plan, range(shard_count, 0, -1), shard_count) == unsharded.call_count
    shards.merge_shards(plan, PROBLEMS)
    assert_matches_unsharded(plan, unsharded)


def test_shards_reuse_the_calls_in_the_study_cassette(plan, unsharded):
    first_seed_plan = build_toy_plan(plan.cassettes, studies__toy__seeds=[0], **OVERRIDES)
    recorded_count = len(record_plan(first_seed_plan, problems=PROBLEMS).served_requests)
    assert record_shards(plan, [1, 2, 3, 4]) == unsharded.call_count - recorded_count
    shards.merge_shards(plan, PROBLEMS)
    assert_matches_unsharded(plan, unsharded)


def test_merge_names_unfinished_shards_and_changes_nothing(plan, unsharded):
    record_shards(plan, [1, 4])
    record_shards(plan, [3], minutes=0)
    with pytest.raises(CrucibleError, match=r"2/4 \(8 runs\), 3/4 \(4 runs\)\. Nothing was merged"):
        shards.merge_shards(plan, PROBLEMS)
    assert not shards.open_plan_draft(plan).records
    record_shards(plan, [2, 3])
    shards.merge_shards(plan, PROBLEMS)
    assert_matches_unsharded(plan, unsharded)


def test_shards_recorded_under_other_settings_are_unfinished(plan):
    record_shards(plan, [1], shard_count=1)
    with pytest.raises(CrucibleError, match="unfinished under the current settings"):
        shards.merge_shards(
            build_toy_plan(plan.cassettes, studies__toy__policy__temperature=0.1, **OVERRIDES), PROBLEMS
        )


def test_merge_rejects_two_replies_to_one_call(plan):
    record_shards(plan, [1, 2], shard_count=2)
    record_plan(plan, ScriptedEngines(reply=lambda job: replace(build_scripted_reply(job), prompt=())), PROBLEMS)
    before = (plan.directory / "manifest.json").read_bytes()
    with pytest.raises(CrucibleError, match="1-of-2 has another reply to the generate call"):
        shards.merge_shards(plan, PROBLEMS)
    assert (plan.directory / "manifest.json").read_bytes() == before and len(shards.list_shards(plan)) == 2


def test_merge_rejects_a_locked_shard(plan):
    record_shards(plan, [1], shard_count=1)
    with (
        shards.open_plan_writer(replace(plan, shard=Shard(1, 1))),
        pytest.raises(CrucibleError, match="Another recorder"),
    ):
        shards.merge_shards(plan, PROBLEMS)


def test_record_command_validates_records_and_merges_shards(crucible, plan, unsharded, monkeypatch):
    Path("params.yaml").write_text(json.dumps(build_toy_settings(**OVERRIDES)))
    monkeypatch.setattr("crucible.datasets.load_problems", lambda *_: PROBLEMS)
    patch_engines(monkeypatch, ScriptedEngines())
    for options, expected_message in [
        ("--merge", "no shards"),
        ("--shard 0/2", "from 1 to N"),
        ("--shard 3/2", "from 1 to N"),
        ("--shard 1", "I/N"),
        ("--shard 1/2 --merge", "cannot be used together"),
        ("--workers 2", "needs --ray"),
    ]:
        result = crucible("record", "toy", *options.split())
        assert result.code == 2 and expected_message in result.err
    assert "shard 1/2: 12 of 12 runs" in crucible("record", "toy", "--shard", "1/2").out
    assert "every model call is recorded" in crucible("record", "toy", "--shard", "1/2", "--dry-run").out
    for options in ([], ["--shard", "1/3"]):
        assert "being recorded in 2 shards" in crucible("record", "toy", *options).err
    assert crucible("record", "toy", "--shard", "2/2").code == 0
    assert json.loads(crucible("record", "toy", "--merge", "--json").out)["whole"] == 24
    assert_matches_unsharded(plan, unsharded)


def test_slurm_script_records_the_shard_of_its_array_task(tmp_path):
    command = tmp_path / ".venv-gpu/bin/crucible"
    command.parent.mkdir(parents=True)
    command.write_text('#!/bin/sh\necho "$@"\n')
    command.chmod(0o755)
    script = Path(__file__).parents[2] / "examples/record.sbatch"
    output = subprocess.check_output(
        ["bash", script, "toy"], cwd=tmp_path, env=os.environ | {"SLURM_ARRAY_TASK_ID": "3"}
    )
    assert output.startswith(b"record toy --shard 3/8 ") and "--array=1-8\n" in script.read_text()


def build_crashing_engines(directory):
    """Return engines that log each call to a file, and kill one worker in the middle of its shard."""

    def build_reply(job):
        with (directory / "calls.log").open("a") as log_file:
            log_file.write(f"{os.getpid()} {job.request.key}\n")
        if job.question == TOY_PROBLEMS[2].question and job.trace.parts and not (directory / "killed").exists():
            (directory / "killed").write_text(job.request.key)
            os.kill(os.getpid(), signal.SIGKILL)
        return build_scripted_reply(job)

    return ScriptedEngines(reply=build_reply)


def test_ray_gives_the_unsharded_results_when_a_worker_is_killed(plan, unsharded, tmp_path, capfd, monkeypatch):
    pytest.importorskip("ray", reason="Ray has no build for this Python")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    addresses, commands = set(), set()

    def inspect_processes(message):
        addresses.update(get_listening_addresses())
        commands.update(" ".join(child.cmdline()) for child in psutil.Process().children())

    stats = cluster.record_on_ray(
        plan, PROBLEMS, "local", 4, engines=build_crashing_engines(tmp_path), log=inspect_processes
    )
    assert stats.whole == stats.runs == 24
    assert_matches_unsharded(plan, unsharded)
    worker_pids, keys = zip(*map(str.split, (tmp_path / "calls.log").read_text().splitlines()), strict=True)
    assert len(set(worker_pids)) == 5
    assert len(keys) == unsharded.call_count + 1 and keys.count((tmp_path / "killed").read_text()) == 2
    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert any("raylet" in command for command in commands)
    assert not any("UsageStatsHead" in command for command in commands)
    assert not capfd.readouterr().out
