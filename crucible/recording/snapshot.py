"""Open a cassette for analysis: include the spool's complete runs and redo outdated grades, all in memory."""

from crucible.cassettes.manifest import ManifestProblem
from crucible.core import CrucibleError
from crucible.datasets import is_available_offline, load_plan_problems
from crucible.recording.regraded_calls import get_outdated_graders
from crucible.recording.regrading import is_format_changed, regrade_study, relist_runs
from crucible.recording.writer import DraftCassette
from crucible.runtime.plan import Plan, get_completed_runs, list_problems
from crucible.studies.snapshot import Snapshot


def open_snapshot(plan: Plan, *, regrade: bool = False) -> Snapshot:
    """Open a study's cassette for analysis. No file changes, and a cassette that is up to date needs no data.

    Args:
        plan: The study.
        regrade: Whether to redo every grade. Otherwise nothing is downloaded and no code runs, so outdated grades are
            redone only if the problems are available offline.

    Returns:
        The cassette, with warnings about anything that is outdated or unsealed.

    Raises:
        CrucibleError: If the problems file changed since the recording, or the answer settings changed and the
            problems are not available for regrading.
    """
    draft = DraftCassette(plan.directory)
    snapshot, name = Snapshot(draft), plan.name
    if draft.spooled_manifest and draft.spooled_manifest.selection != plan.selection:
        draft.spooled_manifest = None
    recorded, is_interrupted = draft.latest_manifest, bool(draft.unsealed_records)
    if recorded.problems and recorded.selection != plan.selection:
        return snapshot  # `Replay` raises, and names the difference.
    outdated = get_outdated_graders(draft)
    has_other_settings = bool(draft.grader_versions) and recorded.answer_format != plan.answer_settings
    problems = load_plan_problems(plan) if regrade else []
    needs_problems = plan.problems.file or outdated or has_other_settings or is_interrupted
    if needs_problems and not regrade and is_available_offline(plan.problems, plan.project):
        try:
            problems = load_plan_problems(plan)
        except CrucibleError as error:
            if not draft.records:
                raise
            snapshot.warnings.append(f"the recording was not checked against its problems. {error}")
    manifest_problems, snapshot.problem_count = list_problems(problems), len(problems)
    can_grade = bool(problems) and not any(problem.grader == "code" for problem in problems)
    if plan.problems.file and problems and not (regrade or is_interrupted):
        _require_same_problems(plan, recorded.problems, manifest_problems, compare_golds=not can_grade)
    references = {problem.id: problem.reference for problem in recorded.problems}
    has_other_golds = any(
        references.get(problem.id, problem.reference) != problem.reference for problem in manifest_problems
    )
    sealed_runs = get_completed_runs(draft.manifest)

    if regrade or (can_grade and (outdated or has_other_golds or is_format_changed(plan, draft, problems))):
        report = regrade_study(plan, draft, problems)
        snapshot.is_sealed = False
        snapshot.warnings.append(report if regrade else _summarise_regrading(name, report))
        return snapshot
    if has_other_settings and not can_grade:
        raise CrucibleError(
            f"{plan.directory} was graded with the answer settings {recorded.answer_format}, but params.yaml has "
            f"{plan.answer_settings}. Restore them, or run `crucible record {name} --regrade`."
        )
    if outdated:
        snapshot.warnings.append(
            f"the verdicts are from grader {' and '.join(sorted(outdated))}, which is not the installed version. "
            f"Regrading needs the problems: run `crucible record {name} --regrade`, with `--allow-code` for code."
        )
    if is_interrupted and (manifest_problems or recorded.problems):
        relist_runs(plan, draft, manifest_problems or recorded.problems, problems=problems if can_grade else ())
        if (runs := get_completed_runs(draft.manifest)) != sealed_runs:
            snapshot.is_sealed = False
            snapshot.warnings.append(
                f"its {len(runs)} complete runs include those in an unfinished recording's spool, which git ignores. "
                f"Run `crucible record {name}` to continue it, or add `--minutes 0` to only seal them."
            )
    return snapshot


def _require_same_problems(
    plan: Plan, recorded: list[ManifestProblem], current: list[ManifestProblem], *, compare_golds: bool
) -> None:
    recorded = recorded[: plan.problems.count]
    current = current[: len(recorded)] if plan.problems.count else current
    before, after = (
        [(problem.id, problem.digest, compare_golds and problem.reference) for problem in version]
        for version in (recorded, current)
    )
    if before and before != after:
        raise CrucibleError(
            f"{plan.problems.file} has changed since it was recorded, or the settings that render its questions have. "
            f"Run `crucible record {plan.name}`, which makes only the new calls."
        )


def _summarise_regrading(name: str, report: str) -> str:
    summary = " ".join(line for line in report.splitlines() if not line.startswith(" "))
    return (
        f"the stored verdicts are outdated, so it was regraded in memory. {summary} "
        f"Run `crucible record {name} --regrade` to store the new ones."
    )
