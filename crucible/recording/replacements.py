"""Find the recorded calls that a recording would replace, and the reasons, before it calls a model."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from crucible.cassettes.cassette import Cassette
from crucible.cassettes.manifest import ManifestProblem
from crucible.core import UNKNOWN_FLOPS_MODEL, ModelRequest
from crucible.runtime.estimate import DryRunReplies
from crucible.runtime.plan import Plan, get_completed_runs
from crucible.runtime.scheduler import execute_runs

MAX_LISTED_IDS = 5
_FIELD_DESCRIPTIONS = {"template": "the prompt", "reference": "the gold", "precision": "the engine or precision"}


def describe_replacements(plan: Plan, cassette: Cassette, problems: Sequence[ManifestProblem]) -> list[str]:
    """Describe the recorded calls that recording would replace. Calls that only extend the study do not count.

    Args:
        plan: The study, under its current settings.
        cassette: The calls that are recorded.
        problems: The study's current problems, in order.

    Returns:
        One message for each reason, with the number of calls and the affected problems.
    """
    manifest = cassette.manifest
    recorded_digests = {problem.id: problem.digest for problem in manifest.problems}
    completed_runs = get_completed_runs(manifest)
    recorded: dict[str, list[ModelRequest]] = defaultdict(list)
    for request, _, _ in cassette.records.values():
        if isinstance(request, ModelRequest):
            recorded[request.problem].append(request)
    misses: list[ModelRequest] = []
    replies = DryRunReplies(plan, cassette, lambda request, reply: misses.append(request))
    call_counts: Counter[str] = Counter()
    problem_ids: dict[str, dict[str, None]] = defaultdict(dict)
    reasons_by_arm: dict[str, str] = {}
    runs = plan.iter_runs(problems, defaultdict(lambda: UNKNOWN_FLOPS_MODEL, manifest.models))
    for result in execute_runs((run for run in runs if run.id in completed_runs), replies.get_reply):
        if not misses:
            continue
        problem, arm = result.problem, result.arm.name
        if recorded_digests.get(problem.id) != problem.digest:
            reason = "the question changed"
        else:
            reason = reasons_by_arm[arm] = reasons_by_arm.get(arm) or _explain_miss(misses[0], recorded[problem.digest])
        call_counts[reason] += len(misses)
        problem_ids[reason][problem.id] = None
        misses.clear()
    messages = [
        f"Recording replaces earlier calls with about {count} new model calls, because {reason} "
        f"({_format_ids(list(problem_ids[reason]))}). The earlier calls stay in the cassette."
        for reason, count in call_counts.items()
    ]
    ids, digests = {problem.id for problem in problems}, {problem.digest for problem in problems}
    selected = manifest.problems[: plan.problems.count]
    absent = (problem for problem in selected if problem.id not in ids and problem.digest not in digests)
    if removed := [problem for problem in absent if recorded[problem.digest]]:
        call_count = sum(len(recorded[problem.digest]) for problem in removed)
        messages.append(
            f"{call_count} recorded model calls no longer count, because their problem was removed, reworded or is "
            f"no longer selected ({_format_ids([problem.id for problem in removed])}). They stay in the cassette."
        )
    return messages


def _explain_miss(request: ModelRequest, recorded: Sequence[ModelRequest]) -> str:
    """Name the fields in which `request` differs from the nearest of the `recorded` requests on its problem."""
    expected = request.get_fields()
    candidates = (candidate.get_fields() for candidate in recorded if candidate.kind == request.kind)
    differences = (
        [name for name in expected | fields if expected.get(name) != fields.get(name)] for fields in candidates
    )
    names = [name for name in min(differences, key=len, default=[]) if name not in ("trace", "index")]
    if not names:
        return "a strategy, its options or its verifier changed"
    return f"{' and '.join(_FIELD_DESCRIPTIONS.get(name, name) for name in names)} changed for {request.kind} calls"


def _format_ids(ids: Sequence[str]) -> str:
    text = ", ".join(ids[:MAX_LISTED_IDS]) + ", ..." * (len(ids) > MAX_LISTED_IDS)
    return f"problem {text}" if len(ids) == 1 else f"{len(ids)} problems: {text}"
