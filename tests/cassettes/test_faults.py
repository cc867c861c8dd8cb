"""Killed processes, full disks, concurrent recorders and corrupt files."""

import errno
import gzip
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from scripted import MODEL_CALL_COUNT, TOY_PROBLEMS, build_toy_plan, record_plan, replay_plan

from crucible import grading
from crucible.cassettes.cassette import Cassette
from crucible.cassettes.versions import GRADER_VERSIONS
from crucible.core import CrucibleError, ModelRequest, Verdict
from crucible.recording.regraded_calls import regrade_calls
from crucible.recording.writer import DraftCassette, open_writer

# Prints the key of each finished call. It is killed at the `limit`-th "call" or "rename" event or, for the fault
# "disk", may write files of at most `limit` bytes.
RECORDER_SCRIPT = """
import os, pathlib, resource, signal, sys
from scripted import build_toy_plan, record_plan
from crucible.core import CrucibleError

directory, fault, limit = sys.argv[1], sys.argv[2], int(sys.argv[3])
def count_event(kind):
    global limit
    limit -= kind == fault
    if limit == 0:
        os.kill(os.getpid(), signal.SIGKILL)
def report_call(record):
    print(record.request.key, flush=True)
    count_event("call")
def replace_path(self, target, original=pathlib.Path.replace):
    count_event("rename"); original(self, target); count_event("rename")
pathlib.Path.replace = replace_path
if fault == "disk":
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
try:
    record_plan(build_toy_plan(directory), on_call=report_call)
except CrucibleError as error:
    sys.exit(str(error))
"""


def run_recorder(directory, fault, limit):
    python_path = os.pathsep.join(map(str, Path(__file__).parents[1:3]))
    environment = os.environ | {"PYTHONPATH": python_path, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", RECORDER_SCRIPT, str(directory), fault, str(limit)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    plan = build_toy_plan(tmp_path_factory.mktemp("uninterrupted"))
    return {request.key for request in record_plan(plan).served_requests}, replay_plan(plan)


def assert_resumes(directory, finished_keys, uninterrupted):
    keys, expected = uninterrupted
    served_keys = [request.key for request in record_plan(build_toy_plan(directory)).served_requests]
    assert sorted(served_keys) == sorted(keys - set(finished_keys))
    assert replay_plan(build_toy_plan(directory)) == expected
    manifest = Cassette(directory / "toy").manifest
    assert sum(chunk.calls for chunk in manifest.chunks) == MODEL_CALL_COUNT
    assert {path.name for path in directory.glob("toy/*.gz")} == {chunk.file for chunk in manifest.all_chunks}


@pytest.mark.parametrize(("fault", "limit"), [("call", 1), ("call", 150), *(("rename", n) for n in range(1, 9))])
def test_sigkill_loses_and_repeats_no_call(tmp_path, uninterrupted, fault, limit):
    """The renames are the empty manifest, the chunk, the grades and the full manifest: before and after each."""
    process = run_recorder(tmp_path, fault, limit)
    assert process.returncode == -signal.SIGKILL
    assert_resumes(tmp_path, process.stdout.split(), uninterrupted)


def test_complete_runs_replay_from_the_spool_after_sigkill(tmp_path, uninterrupted):
    """The third rename is the first of the seal."""
    assert run_recorder(tmp_path, "rename", 3).returncode == -signal.SIGKILL
    assert not Cassette(tmp_path / "toy").records
    assert replay_plan(build_toy_plan(tmp_path)) == uninterrupted[1]


@pytest.mark.parametrize("max_bytes", [100, 20_000])
def test_write_beyond_the_file_size_limit_reports_an_error_and_resumes(tmp_path, uninterrupted, max_bytes):
    """The operating system truncates the write and fails the next one, as on a full disk."""
    process = run_recorder(tmp_path, "disk", max_bytes)
    assert "calls written so far are safe" in process.stderr and "Traceback" not in process.stderr
    assert_resumes(tmp_path, process.stdout.split(), uninterrupted)


def test_full_disk_during_sealing_loses_no_call(tmp_path, uninterrupted, monkeypatch):
    def raise_no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_disk(record):
        monkeypatch.setattr(os, "fsync", raise_no_space)

    with pytest.raises(CrucibleError, match="No space left"):
        record_plan(build_toy_plan(tmp_path), on_call=fill_disk)
    monkeypatch.undo()
    assert_resumes(tmp_path, uninterrupted[0], uninterrupted)


def test_concurrent_recorder_is_rejected(tmp_path):
    with open_writer(tmp_path / "toy"):
        assert "Another recorder" in run_recorder(tmp_path, "none", 1).stderr
    assert run_recorder(tmp_path, "none", 1).returncode == 0


def test_truncated_spool_keeps_its_complete_lines_and_corruption_is_located(tmp_path):
    finished_keys = run_recorder(tmp_path, "call", 3).stdout.split()
    spool = tmp_path / "toy/spool.jsonl"
    content = spool.read_bytes()
    for length in range(len(content) + 1):
        spool.write_bytes(content[:length])
        calls = max(content[:length].count(b"\n") - 2, 0)
        assert list(DraftCassette(spool.parent).records) == finished_keys[:calls]
    spool.write_bytes(content.replace(b'"confidence":-0.5', b'"confidence":-0.4', 1))
    with pytest.raises(CrucibleError, match="spool.jsonl is damaged at line 3"):
        record_plan(build_toy_plan(tmp_path))


def edit_chunk(path):
    path.write_bytes(
        gzip.compress(gzip.decompress(path.read_bytes()).replace(b'"1"', b'"2"').replace(b"is 2", b"is 1"))
    )


@pytest.mark.parametrize("pattern", ["calls-*", "grades-*"])
@pytest.mark.parametrize(
    "corrupt_file", [edit_chunk, Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])]
)
def test_corrupt_chunk_is_reported_by_name(tmp_path, pattern, corrupt_file):
    record_plan(build_toy_plan(tmp_path))
    (path,) = (tmp_path / "toy").glob(pattern)
    corrupt_file(path)
    for action in (replay_plan, record_plan):
        with pytest.raises(CrucibleError, match=path.name):
            action(build_toy_plan(tmp_path))


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "is missing"), ("{", "is damaged"), (json.dumps({"format": 2}), "format 2")],
)
def test_corrupt_manifest_is_not_read_as_empty(tmp_path, content, message):
    record_plan(build_toy_plan(tmp_path))
    path = tmp_path / "toy/manifest.json"
    path.write_text(content) if content else path.unlink()
    with pytest.raises(CrucibleError, match=message):
        record_plan(build_toy_plan(tmp_path))


def test_new_grader_version_requires_regrading_and_reports_changed_verdicts(tmp_path, monkeypatch):
    plan = build_toy_plan(tmp_path)
    record_plan(plan)
    before, old_version, grade = Cassette(plan.directory), GRADER_VERSIONS["answer"], grading.Grader.grade
    flips = iter([True])

    def flip_one_verdict(self, *arguments, **options):
        verdict = grade(self, *arguments, **options)
        return Verdict(verdict.answer, "right") if verdict.status == "wrong" and next(flips, False) else verdict

    monkeypatch.setitem(GRADER_VERSIONS, "answer", "next")
    monkeypatch.setattr(grading.Grader, "grade", flip_one_verdict)
    with pytest.raises(CrucibleError, match="--regrade"):
        record_plan(plan)
    with open_writer(plan.directory) as writer:
        regrade_result = regrade_calls(writer, TOY_PROBLEMS)
        writer.replace_grades(regrade_result.records)
        writer.seal()
    ((changed, _),) = regrade_result.changes
    assert f"Grader {old_version} -> next: 1 verdicts" in regrade_result.format_report()
    assert changed.request.trace[-1] in regrade_result.format_report()
    after = Cassette(plan.directory)
    assert (after.manifest.grader, after.manifest.chunks) == ("next", before.manifest.chunks)
    assert after.require_reply(changed.request).correct and not before.require_reply(changed.request).correct
    assert record_plan(plan).served_requests == []


def test_corrected_gold_is_regraded_without_model_calls(tmp_path):
    plan, requests = build_toy_plan(tmp_path), []
    record_plan(plan)
    record_plan(
        plan,
        problems=[replace(TOY_PROBLEMS[0], gold="99"), *TOY_PROBLEMS[1:]],
        on_call=lambda record: requests.append(record.request),
    )
    assert requests and not any(isinstance(request, ModelRequest) for request in requests)
    assert {accuracy for _, problem, *_, accuracy in replay_plan(plan) if problem.id == "p0"} == {0}
