"""Record a study of the project in the working directory, or estimate what recording it would cost."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from crucible.core import CrucibleError, Problem, get_by_name
from crucible.datasets import load_plan_problems
from crucible.engines import get_unsupported_capabilities
from crucible.grading.formats import resolve_format
from crucible.recording import shards
from crucible.recording.capabilities import require_capabilities
from crucible.recording.graders import require_code_permission
from crucible.recording.pinning import pin_revisions, pin_revisions_in_file
from crucible.recording.progress import find_flops_models, record_with_progress
from crucible.recording.recorder import RecordingStats
from crucible.recording.regrading import is_format_changed, regrade_study
from crucible.recording.replacements import describe_replacements
from crucible.recording.writer import DraftCassette
from crucible.runtime.estimate import UsageEstimate, estimate_missing_usage, estimate_without_data
from crucible.runtime.plan import Plan, list_problems
from crucible.sandbox import Isolation
from crucible.settings import Params, load_params

type Log = Callable[[str], None]


def load_recording_plan(study_name: str, shard: str | None, *, is_dry_run: bool, log: Log) -> Plan:
    """Read a study from params.yaml, pin its models' revisions, and check that their engines can serve it.

    Args:
        study_name: A study in params.yaml.
        shard: `I/N` to plan only that shard, or None to plan the complete study.
        is_dry_run: If true, params.yaml is not changed, and a model that cannot be found is only a warning.
        log: Receives each warning.

    Returns:
        The plan to record.
    """
    if is_dry_run:
        params = _load_params_for_dry_run(study_name, log)
    else:
        params = pin_revisions_in_file(Path("params.yaml"), study_name)
    plan = Plan(study_name, params, shard=None if shard is None else shards.parse_shard(shard))
    require_capabilities(plan, {model: get_unsupported_capabilities(model) for model in plan.models.values()})
    for message in plan.study.problems.describe_inherited(plan.inherited_settings):
        log(message)
    return plan


def run_recording(
    plan: Plan,
    *,
    minutes: float = math.inf,
    isolation: Isolation | None = None,
    regrade: bool = False,
    merge: bool = False,
    ray_address: str | None = None,
    worker_count: int | None = None,
    log: Log,
) -> RecordingStats:
    """Record the calls that a cassette lacks, in this process or on Ray, or merge its shards.

    Args:
        plan: The study, or the shard of it, to record.
        minutes: The time after which no new call starts.
        isolation: How to run a model's code. None forbids running it.
        regrade: Whether to redo every grade first. It applies only to recording in this process.
        merge: Whether to merge the finished shards instead of recording.
        ray_address: `local`, `auto` or `host:port`, to record shards on Ray.
        worker_count: The number of shards on Ray.
        log: Receives warnings, progress and the regrading report.

    Returns:
        The counts of runs and calls.
    """
    problems = load_plan_problems(plan)
    if merge:
        return shards.merge_shards(plan, problems)
    require_code_permission(problems, isolation)
    if ray_address is not None:
        from crucible.recording.cluster import record_on_ray  # It imports unittest.mock, which is slow.

        for warning in _iter_warnings(plan, DraftCassette(plan.directory), problems):
            log(warning)
        return record_on_ray(plan, problems, ray_address, worker_count, minutes=minutes, isolation=isolation, log=log)
    with shards.open_plan_writer(plan, may_call_models=minutes > 0) as writer:
        # A shard's own manifest does not list the runs of the study's cassette.
        for warning in _iter_warnings(plan, DraftCassette(plan.directory) if plan.shard else writer, problems):
            log(warning)
        if regrade or is_format_changed(plan, writer, problems):
            report = regrade_study(plan, writer, problems, isolation)
            writer.seal()
            log(report)
        return record_with_progress(plan, problems, writer, minutes, isolation)


def estimate_recording(plan: Plan, *, log: Log) -> UsageEstimate:
    """Estimate the calls that a cassette lacks, without calling a model.

    Args:
        plan: The study, or the shard of it, to estimate.
        log: Receives a message for each reason that recording would replace earlier calls.

    Returns:
        The missing usage of each model, and the lengths that were assumed.
    """
    draft, selection = shards.open_plan_draft(plan), plan.study.problems
    flops_models = find_flops_models(plan, draft)
    # A benchmark is loaded only to count its problems, or to match a spool or a shard with them.
    if selection.file or not selection.count or draft.unsealed_records or (plan.shard and draft.records):
        problems = list_problems(load_plan_problems(plan))
        estimate = estimate_missing_usage(plan, draft, problems, flops_models)
    else:
        problems = draft.manifest.problems if draft.manifest.selection == plan.selection else []
        estimate = estimate_without_data(plan, draft, flops_models)
    for message in describe_replacements(plan, DraftCassette(plan.directory) if plan.shard else draft, problems):
        log(message)
    return estimate


def _load_params_for_dry_run(study_name: str, log: Log) -> Params:
    """Pin the revisions in memory if the models can be found. Calls and tokens can be estimated without them."""
    params = load_params()
    get_by_name("study", study_name, params.studies)
    try:
        return pin_revisions(params, study_name)
    except CrucibleError as error:
        log(f"{str(error).partition(':')[0]}, so FLOPs are unknown.")
        return params


def _iter_warnings(plan: Plan, draft: DraftCassette, problems: Sequence[Problem]) -> Iterator[str]:
    """Yield what the user should know before any model is called."""
    yield from describe_replacements(plan, draft, list_problems(problems))
    policy = plan.study.policy
    has_bare_prompt = policy.user.strip() == "{question}" and not policy.system and not plan.study.answer_pattern
    if plan.problems.file and plan.problems.ask_for_box is None and has_bare_prompt and not draft.records:
        formats = (
            resolve_format(problem.answer_format, problem.gold) for problem in problems if problem.grader == "answer"
        )
        if text_count := sum(answer_format.answer_type == "text" for answer_format in formats):
            yield (
                f"{text_count} problems have text answers, which are extracted most reliably if the reply marks them. "
                "To ask for that, set problems.ask_for_box: true, or edit policy.user."
            )
