"""`crucible record`."""

import math
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.cli.options import AllowCodeOption, JsonOption, NoSandboxOption, resolve_isolation
from crucible.cli.output import print_frame, print_json, print_message
from crucible.core import CrucibleError

if TYPE_CHECKING:
    from crucible.recording.recorder import RecordingStats
    from crucible.runtime.estimate import UsageEstimate


def run_record(
    study: Annotated[str, typer.Argument(help="A study in params.yaml.")],
    minutes: Annotated[float | None, typer.Option(min=0, help="Start no new call after this many minutes.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the missing calls and their cost.")] = False,
    regrade: Annotated[bool, typer.Option("--regrade", help="First redo every verdict, and list changes.")] = False,
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Record only shard I of N, counting from 1.")] = None,
    merge: Annotated[bool, typer.Option("--merge", help="Merge the finished shards into the cassette.")] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Record shards on Ray: local, auto or host:port.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=4096, help="With --ray: the number of shards. The default is one per GPU.")
    ] = None,
    allow_code: AllowCodeOption = False,
    no_sandbox: NoSandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Record the calls that a study's cassette lacks. It is safe to stop at any moment, and to run again."""
    from crucible.api.study_recording import estimate_recording, load_recording_plan, run_recording

    modes = {"--shard": shard, "--merge": merge, "--ray": ray, "--dry-run": dry_run, "--regrade": regrade}
    _validate_modes([flag for flag, value in modes.items() if value not in (None, False)], workers)
    plan = load_recording_plan(study, shard, is_dry_run=dry_run, log=print_message)
    if dry_run:
        _print_estimate(study, estimate_recording(plan, log=print_message), as_json)
        return
    # Standard output is for results, and an engine may print to it.
    with redirect_stdout(sys.stderr):
        stats = run_recording(
            plan,
            minutes=math.inf if minutes is None else minutes,
            isolation=resolve_isolation(allow_code, no_sandbox),
            regrade=regrade,
            merge=merge,
            ray_address=ray,
            worker_count=workers,
            log=print_message,
        )
    _print_stats(f"{study}, shard {plan.shard}" if plan.shard else study, stats, as_json)


def _validate_modes(flags: list[str], worker_count: int | None) -> None:
    if len(flags) > 1 and {"--merge", "--ray"} & set(flags):
        raise CrucibleError(f"{' and '.join(flags)} cannot be used together.")
    if worker_count and "--ray" not in flags:
        raise CrucibleError("--workers needs --ray.")


def _print_stats(name: str, stats: RecordingStats, as_json: bool) -> None:
    from crucible.runtime.unanswered import describe_unanswered

    if stats.set_aside:
        print_message(
            f"{stats.set_aside} runs were recorded under other settings and no longer count. Their calls are kept: "
            "to count them again, restore the settings and record."
        )
    if as_json:
        print_json(asdict(stats))
        return
    print(f"{name}: {stats.whole} of {stats.runs} runs are recorded; this time took {stats.calls} model calls.")
    for message in describe_unanswered(stats.refused, stats.unsupported):
        print(message)


def _print_estimate(study: str, estimate: UsageEstimate, as_json: bool) -> None:
    if as_json:
        rows = [
            {
                "model": model_id.rpartition("@")[0],
                "calls": usage.calls,
                "tokens_read": usage.uncached_prompt_tokens,
                "tokens_submitted": usage.prompt_tokens,
                "tokens_generated": usage.completion_tokens,
                "flops": usage.flops or None,
            }
            for model_id, usage in estimate.missing_usage.items()
        ]
        print_json({"lacking": rows, "basis": estimate.basis})
    elif estimate.missing_usage:
        from crucible.report.tables import format_usage_table

        print_frame(f"{study} lacks", format_usage_table(estimate.missing_usage))
        print(estimate.basis)
    else:
        print(f"{study}: every model call is recorded.")
