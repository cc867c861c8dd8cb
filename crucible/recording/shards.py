"""Record a study in shards, each to its own cassette, and merge them."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from crucible.cassettes.manifest import ManifestProblem
from crucible.core import CrucibleError, Problem
from crucible.recording.recorder import RecordingStats
from crucible.recording.regrading import is_format_changed, regrade_study, replay_complete_runs
from crucible.recording.writer import CassetteWriter, DraftCassette, open_writer
from crucible.runtime.plan import Plan, Shard, list_problems, update_manifest
from crucible.runtime.run import RunId
from crucible.runtime.unanswered import UnansweredCounter


def parse_shard(text: str) -> Shard:
    """Parse `I/N`."""
    match = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise CrucibleError(f"--shard takes I/N, where I runs from 1 to N, such as 1/4; got {text!r}.")
    return Shard(int(match[1]), int(match[2]))


def get_shard_directory(plan: Plan, shard: Shard) -> Path:
    return plan.shards_directory / f"{shard.number}-of-{shard.total}"


def list_shards(plan: Plan) -> list[Shard]:
    matches = (re.fullmatch(r"(\d+)-of-(\d+)", path.name) for path in plan.shards_directory.glob("*"))
    return sorted(Shard(int(match[1]), int(match[2])) for match in matches if match)


def require_same_split(plan: Plan, shard_count: int | None) -> None:
    """Raise if the study has shards whose total is not `shard_count`, which is None for an unsharded recording.

    Two splits of one study would pay twice for the same calls, and could get different replies.
    """
    for shard in list_shards(plan):
        if shard.total != shard_count and not DraftCassette(directory := get_shard_directory(plan, shard)).records:
            # This shard failed before its first call. If it is only starting, taking its lock raises.
            with open_writer(directory):
                shutil.rmtree(directory)
    if other_count := next((shard.total for shard in list_shards(plan) if shard.total != shard_count), None):
        raise CrucibleError(
            f"{plan.name} is being recorded in {other_count} shards. Finish those and run `crucible record {plan.name} "
            f"--merge`, or discard their calls by deleting {plan.shards_directory}."
        )


def open_plan_draft(plan: Plan) -> DraftCassette:
    """Open every call that a recording of `plan` would start from: the study's, and those of its shard."""
    if plan.shard is None:
        return DraftCassette(plan.directory)
    draft = DraftCassette(get_shard_directory(plan, plan.shard))
    draft.add_base_cassette(DraftCassette(plan.directory))
    return draft


@contextmanager
def open_plan_writer(plan: Plan, *, may_call_models: bool = True) -> Iterator[CassetteWriter]:
    """Lock the cassette of a study or of its shard for writing. A shard's writer also reads the study's calls.

    Args:
        plan: The study, or the shard of it.
        may_call_models: If false, the study's own cassette may be opened while it has unmerged shards.

    Yields:
        The writer.
    """
    if may_call_models or plan.shard:
        require_same_split(plan, plan.shard.total if plan.shard else None)
    with open_writer(get_shard_directory(plan, plan.shard) if plan.shard else plan.directory) as writer:
        if plan.shard:
            writer.add_base_cassette(DraftCassette(plan.directory))
        yield writer


def merge_shards(plan: Plan, problems: Sequence[Problem]) -> RecordingStats:
    """Merge a study's shards atomically. They are deleted only after its cassette holds all of their calls.

    Args:
        plan: The study.
        problems: Its problems, in order.

    Returns:
        The counts of runs.

    Raises:
        CrucibleError: If there is no shard, one is unfinished, or two have conflicting replies or graders.
    """
    shards, manifest_problems = list_shards(plan), list_problems(problems)
    if not shards:
        raise CrucibleError(f"There are no shards of {plan.name} in {plan.shards_directory}.")
    with open_writer(plan.directory) as writer, ExitStack() as locks:
        for shard in shards:
            _add_shard_records(writer, locks.enter_context(open_writer(get_shard_directory(plan, shard))))
        if is_format_changed(plan, writer, problems):
            regrade_study(plan, writer, problems)
        results = replay_complete_runs(plan.iter_runs(manifest_problems, writer.manifest.models), writer)
        completed_runs = {result.id for result in results}
        _require_complete_shards(plan, manifest_problems, completed_runs, shards[0].total)
        set_aside = update_manifest(writer.manifest, plan, manifest_problems, completed_runs)
        writer.seal()
    # Rename before deleting, so that a kill cannot leave a partial shard.
    merged_directory = plan.shards_directory.with_suffix(".merged")
    shutil.rmtree(merged_directory, ignore_errors=True)
    shutil.rmtree(plan.shards_directory.rename(merged_directory))
    refused, unsupported = UnansweredCounter(results).counts
    run_count = len(completed_runs)
    return RecordingStats(
        runs=run_count, whole=run_count, set_aside=set_aside, refused=refused, unsupported=unsupported
    )


def _add_shard_records(writer: CassetteWriter, shard: DraftCassette) -> None:
    """Add the calls of `shard` to `writer`, in memory only."""
    if len(versions := writer.grader_versions | shard.grader_versions) > 1:
        raise CrucibleError(
            f"{shard.directory} would mix the graders {' and '.join(sorted(versions))}. Nothing was merged. "
            "Use `--regrade --minutes 0` on the study, and then on each shard."
        )
    for engine_id, provenance in shard.manifest.engines.items():
        writer.manifest.require_same_weights(provenance)
        writer.manifest.engines[engine_id] = provenance
    writer.manifest.models |= shard.manifest.models
    for key, record in shard.records.items():
        if key not in writer.records:
            writer.add_in_memory(record)
        elif record.is_grading and writer.records[key].source != record.source:
            continue  # The answer formats differ, and `merge_shards` regrades under the study's.
        elif writer.records[key].reply != record.reply:
            raise CrucibleError(
                f"{shard.directory} has another reply to the {record.request.kind} call {key} than the study's "
                "cassette or an earlier shard. Nothing was merged. Delete that shard's directory, and record it again."
            )


def _require_complete_shards(
    plan: Plan, problems: list[ManifestProblem], completed_runs: set[RunId], shard_count: int
) -> None:
    shards = (Shard(number, shard_count) for number in range(1, shard_count + 1))
    missing_runs = {
        shard: {run.id for run in replace(plan, shard=shard).iter_runs(problems, {})} - completed_runs
        for shard in shards
    }
    if unfinished := [f"{shard} ({len(runs)} runs)" for shard, runs in missing_runs.items() if runs]:
        raise CrucibleError(
            f"These shards of {plan.name} are unfinished under the current settings: {', '.join(unfinished)}. "
            f"Nothing was merged. Finish each with `crucible record {plan.name} --shard I/{shard_count}`."
        )
