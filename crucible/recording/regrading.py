"""Bring a cassette's grades and its list of complete runs up to date. No model is called, and nothing is sealed."""

from collections import deque
from collections.abc import Iterable, Sequence, Set
from contextlib import nullcontext

from crucible.cassettes.manifest import ManifestProblem
from crucible.core import Call, ModelRequest, Problem
from crucible.recording.graders import open_problem_grader
from crucible.recording.handlers import answer_call
from crucible.recording.regraded_calls import get_outdated_graders, has_outdated_formats, regrade_calls
from crucible.recording.writer import DraftCassette
from crucible.runtime.plan import Plan, get_completed_runs, list_problems, set_completed_runs, update_manifest
from crucible.runtime.run import Run, RunId, RunResult
from crucible.runtime.scheduler import Scheduler
from crucible.sandbox import Isolation


def is_format_changed(plan: Plan, draft: DraftCassette, problems: Sequence[Problem]) -> bool:
    """Return whether the installed grader made the grades of `draft` under another answer type, options or pattern."""
    if not draft.grader_versions or get_outdated_graders(draft):
        return False
    return draft.latest_manifest.answer_format != plan.answer_settings or has_outdated_formats(draft, problems)


def regrade_study(
    plan: Plan, draft: DraftCassette, problems: Sequence[Problem], isolation: Isolation | None = None
) -> str:
    """Redo every grade, and list in the manifest the runs that are complete under the new grades.

    Args:
        plan: The study.
        draft: Its cassette, which is changed in memory.
        problems: Its current problems, in order.
        isolation: How to run a model's code. None forbids running it.

    Returns:
        A report of the verdicts that changed.
    """
    runs_before = get_completed_runs(draft.manifest)
    regrade_result = regrade_calls(draft, problems, isolation)
    draft.replace_grades(regrade_result.records)
    relist_runs(plan, draft, list_problems(problems), regrade_result.changed_problems, problems, isolation)
    planned = {run.id for run in plan.iter_runs(draft.manifest.problems, {})}
    lines = [regrade_result.format_report()]
    if incomplete := (runs_before & planned) - get_completed_runs(draft.manifest):
        lines.append(f"{len(incomplete)} recorded runs now need further model calls, and do not count until then.")
    return "\n".join(lines)


def relist_runs(
    plan: Plan,
    draft: DraftCassette,
    manifest_problems: list[ManifestProblem],
    changed_digests: Set[str] = frozenset(),
    problems: Sequence[Problem] = (),
    isolation: Isolation | None = None,
) -> None:
    """List `manifest_problems` and their complete runs in the manifest of `draft`.

    A listed run on an unchanged problem stays listed without a replay, so that a changed setting is still a miss.
    With `problems`, missing grades are added.
    """
    manifest = draft.manifest
    recorded = {problem.id: problem for problem in manifest.problems}
    unchanged_ids = {
        problem.id
        for problem in manifest_problems
        if recorded.get(problem.id) == problem and problem.digest not in changed_digests
    }
    retained = {run_id for run_id in get_completed_runs(manifest) if run_id[2] in unchanged_ids}
    runs = list(plan.iter_runs(manifest_problems, manifest.models))
    # The spool may hold a recording under other settings, which replaces some of the listed runs.
    complete: set[RunId] = set() if draft.unsealed_records else retained & {run.id for run in runs}
    results = replay_complete_runs([run for run in runs if run.id not in complete], draft, problems, isolation)
    set_completed_runs(manifest, retained)
    update_manifest(manifest, plan, manifest_problems, complete | {result.id for result in results})


def replay_complete_runs(
    runs: Iterable[Run], draft: DraftCassette, problems: Sequence[Problem] = (), isolation: Isolation | None = None
) -> list[RunResult]:
    """Return the results of the `runs` that lack no call. With `problems`, calls that need no model are answered."""
    problems_by_id = {problem.id: problem for problem in problems}
    pending_calls: deque[Call] = deque()
    results: list[RunResult] = []
    scheduler = Scheduler(draft.get_reply, pending_calls.append, results.append)
    with open_problem_grader(problems, isolation) if problems else nullcontext() as grader:
        for run in runs:
            scheduler.start_run(run)
            while pending_calls:
                call = pending_calls.popleft()
                if grader and not isinstance(call.request, ModelRequest):
                    record = answer_call(grader, call.request, call.trace, problems_by_id[call.problem.id])
                    draft.add_in_memory(record)
                    scheduler.deliver_reply(record.request, record.reply)
    return results
