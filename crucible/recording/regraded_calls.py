"""Detect outdated grading calls in a cassette, and answer them again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from crucible.cassettes.cassette import Cassette
from crucible.cassettes.codec import CassetteRecord
from crucible.cassettes.versions import GRADER_VERSIONS
from crucible.core import (
    CanonicaliseRequest,
    GenerateRequest,
    Generation,
    GradeRequest,
    Problem,
    Reply,
    Trace,
    VisibleTestRequest,
)
from crucible.recording.graders import open_problem_grader
from crucible.recording.handlers import answer_call, compute_format_digest
from crucible.sandbox import Isolation

GradingRequest = CanonicaliseRequest | GradeRequest | VisibleTestRequest


def get_outdated_graders(cassette: Cassette) -> set[str]:
    """Return the versions that graded `cassette` and are not installed."""
    return cassette.grader_versions - set(GRADER_VERSIONS.values())


def has_outdated_formats(cassette: Cassette, problems: Sequence[Problem]) -> bool:
    """Return whether any of `problems` was graded under another answer format than it now has."""
    current = {problem.ref.digest: compute_format_digest(problem) for problem in problems}
    recorded = {
        (_get_problem_digest(cassette, request) or "", source.partition("/")[2])
        for request, _, source in cassette.records.values()
        if isinstance(request, CanonicaliseRequest | GradeRequest) and request.trace
    }
    return any(current.get(digest, format_digest) != format_digest for digest, format_digest in recorded)


def _get_problem_digest(cassette: Cassette, request: GradingRequest) -> str | None:
    """Return None for the form of the empty trace, which all problems share."""
    if not isinstance(request, CanonicaliseRequest):
        return request.problem
    requests = (cassette.records[key].request for key in request.trace)
    return next((earlier.problem for earlier in requests if isinstance(earlier, GenerateRequest)), None)


@dataclass(frozen=True)
class RegradeResult:
    old_version: str | None
    new_version: str
    records: list[CassetteRecord]
    changes: list[tuple[CassetteRecord, Reply]]
    """Each changed record, with its previous reply."""
    changed_problems: set[str]
    """The digests of the problems that have a changed record."""

    def format_report(self) -> str:
        verdicts = [(new, old) for new, old in self.changes if isinstance(new.request, GradeRequest)]
        counts = Counter(new.request.kind for new, _ in self.changes)
        summary = (
            f"Grader {self.old_version or 'none'} -> {self.new_version}: {len(verdicts)} verdicts and "
            f"{counts[CanonicaliseRequest.kind]} canonical forms changed."
        )
        if test_count := counts[VisibleTestRequest.kind]:
            summary += f" So did {test_count} visible tests' scores."
        lines = (
            f"  {new.request.get_fields().get('trace', ['empty trace'])[-1]}: {old} -> {new.reply}"
            for new, old in verdicts
        )
        return "\n".join([summary, *lines])


def regrade_calls(cassette: Cassette, problems: Sequence[Problem], isolation: Isolation | None = None) -> RegradeResult:
    """Answer the grading calls on `problems` again, against their current golds.

    Calls on other problems are dropped, because they cannot be checked. Recording redoes them if a problem returns.
    """
    by_digest = {problem.ref.digest: problem for problem in problems}
    by_reference = {problem.reference_digest: problem for problem in problems}
    records: dict[str, CassetteRecord] = {}
    changes: list[tuple[CassetteRecord, Reply]] = []
    changed_problems: set[str] = set()
    with open_problem_grader(problems, isolation) as grader:
        for request, old_reply, _ in cassette.records.values():
            if not isinstance(request, GradingRequest):
                continue
            digest = _get_problem_digest(cassette, request)
            if (problem := by_digest.get(digest) if digest else problems[0]) is None:
                continue
            if isinstance(request, GradeRequest) and request.reference in by_reference:
                problem = by_reference[request.reference]
            elif isinstance(request, GradeRequest):
                request = replace(request, reference=problem.reference_digest)
                if request.key in cassette.records or request.key in records:
                    continue
            replies = (cassette.records[key].reply for key in request.trace)
            trace = Trace(request.trace, tuple(reply for reply in replies if isinstance(reply, Generation)))
            record = records[request.key] = answer_call(grader, request, trace, problem)
            if record.reply != old_reply:
                changes.append((record, old_reply))
                changed_problems.update([digest] if digest else by_digest)
    old_version = " and ".join(sorted(cassette.grader_versions)) or None
    return RegradeResult(old_version, grader.version, list(records.values()), changes, changed_problems)
