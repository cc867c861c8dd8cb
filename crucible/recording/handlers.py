"""The handler of each request kind that needs no model. Engines answer every `ModelRequest`."""

from collections.abc import Callable
from dataclasses import astuple
from typing import Any

from crucible import games
from crucible.cassettes.codec import CassetteRecord
from crucible.core import (
    AnswerFormat,
    ArithmeticRequest,
    CanonicalAnswer,
    CanonicaliseRequest,
    CrucibleError,
    GameScoreRequest,
    GameState,
    GameStateRequest,
    GradeRequest,
    Problem,
    RedactedText,
    RedactRequest,
    Reply,
    Request,
    StepScores,
    Trace,
    Verdict,
    VisibleTestRequest,
    compute_digest,
    get_by_name,
)
from crucible.grading.formats import resolve_format
from crucible.recording.arithmetic import score_step
from crucible.recording.graders import CodeGrader, ProblemGrader, apply_moves
from crucible.strategies.harnesses.redaction import remove_copied_spans

Handler = Callable[[Any, Trace, Problem, ProblemGrader], Reply]
"""Takes the request, the trace that it names, the problem with its text, and the study's grader."""


def _score_arithmetic(request: ArithmeticRequest, trace: Trace, problem: Problem, grader: ProblemGrader) -> Reply:
    return StepScores(tuple(map(score_step, trace.get_steps(request.separator))))


def _run_visible_test(request: VisibleTestRequest, trace: Trace, problem: Problem, grader: ProblemGrader) -> Reply:
    if not (isinstance(grader, CodeGrader) and problem.code_spec):
        raise CrucibleError(f"The verifier visible_test needs code problems, and {problem.id} has no test.")
    return StepScores((float(grader.run_tests(problem.code_spec.visible_test, trace, problem).correct),))


def _score_game(request: GameScoreRequest, trace: Trace, problem: Problem, grader: ProblemGrader) -> Reply:
    state = apply_moves(trace, problem)
    return StepScores((0.0 if request.finished and state.actions() else round(float(state.feedback()), 6),))


def _get_game_state(request: GameStateRequest, trace: Trace, problem: Problem, grader: ProblemGrader) -> Reply:
    state = apply_moves(trace, problem)
    actions = tuple(state.actions())
    return GameState(state.state() if actions else "", actions, games.is_winnable(state))


def _redact_feedback(request: RedactRequest, trace: Trace, problem: Problem, grader: ProblemGrader) -> Reply:
    *work, feedback = trace.parts
    work_text = "\n".join(f"{part.reasoning or ''}\n{part.text}" for part in work)
    return RedactedText(remove_copied_spans(feedback.text, problem.reference_text, work_text))


def _canonicalise_trace(request: CanonicaliseRequest, trace: Trace, problem: Problem, grader: ProblemGrader) -> Reply:
    return CanonicalAnswer(None, None) if _is_refused(trace, problem) else grader.canonicalise_trace(trace, problem)


def _grade_trace(request: GradeRequest, trace: Trace, problem: Problem, grader: ProblemGrader) -> Reply:
    return Verdict(None, "no_answer") if _is_refused(trace, problem) else grader.grade_trace(trace, problem)


def _is_refused(trace: Trace, problem: Problem) -> bool:
    """The steps before a refused call may state a value, which is not a final answer. A refused mark is unjudged."""
    return trace.finish_reason == "refused" and problem.grader != "proof"


HANDLERS: dict[str, Handler] = {
    ArithmeticRequest.kind: _score_arithmetic,
    VisibleTestRequest.kind: _run_visible_test,
    GameScoreRequest.kind: _score_game,
    GameStateRequest.kind: _get_game_state,
    RedactRequest.kind: _redact_feedback,
    CanonicaliseRequest.kind: _canonicalise_trace,
    GradeRequest.kind: _grade_trace,
}


def answer_call(grader: ProblemGrader, request: Request, trace: Trace, problem: Problem) -> CassetteRecord:
    """Answer `request` with the handler of its kind, and return the record to store. An unknown kind raises."""
    reply = get_by_name("handler for the request kind", request.kind, HANDLERS)(request, trace, problem, grader)
    source = request.kind
    if isinstance(request, VisibleTestRequest | CanonicaliseRequest | GradeRequest):
        format_digest = compute_format_digest(problem) if trace.keys else ""
        source = f"{grader.version}/{format_digest}".removesuffix("/")
    return CassetteRecord(request, reply, source)


def compute_format_digest(problem: Problem) -> str:
    """Return the digest of the answer format, or "" for the default. It goes in `source`, since no key holds it."""
    if problem.grader != "answer":
        return ""
    answer_format = resolve_format(problem.answer_format, problem.gold)
    return "" if answer_format == AnswerFormat("math") else compute_digest(astuple(answer_format), 8)
