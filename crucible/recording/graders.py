"""The grader of each kind of problem. A data set selects one through `Problem.grader`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Protocol

from crucible import games, grading
from crucible.cassettes.versions import GRADER_VERSIONS
from crucible.core import CanonicalAnswer, CrucibleError, Game, GraderName, Problem, Trace, Verdict, get_by_name
from crucible.core.reasoning import split_reasoning
from crucible.grading.formats import resolve_format
from crucible.sandbox import CodeChecker, Isolation
from crucible.sandbox.checker import canonicalize_program
from crucible.strategies.harnesses.proof_judge import FULL_MARKS, parse_mark


class ProblemGrader(Protocol):
    version: str

    def grade_trace(self, trace: Trace, problem: Problem) -> Verdict: ...

    def canonicalise_trace(self, trace: Trace, problem: Problem) -> CanonicalAnswer: ...


@dataclass
class AnswerGrader:
    """Compares a final answer of any `AnswerType` with the gold."""

    grader: grading.Grader
    version: str

    def grade_trace(self, trace: Trace, problem: Problem) -> Verdict:
        answer_format = resolve_format(problem.answer_format, problem.gold)
        return self.grader.grade(problem.gold, trace.text, truncated=trace.truncated, answer_format=answer_format)

    def canonicalise_trace(self, trace: Trace, problem: Problem) -> CanonicalAnswer:
        answer_format = resolve_format(problem.answer_format, problem.gold)
        return self.grader.canonical(trace.text, truncated=trace.truncated, answer_format=answer_format)


@dataclass
class CodeGrader:
    """Runs a program against the hidden tests."""

    checker: CodeChecker
    version: str

    def grade_trace(self, trace: Trace, problem: Problem) -> Verdict:
        return self.run_tests(problem.gold, trace, problem)

    def canonicalise_trace(self, trace: Trace, problem: Problem) -> CanonicalAnswer:
        assert problem.code_spec
        return canonicalize_program(problem.code_spec.visible_test, trace.text, truncated=trace.truncated)

    def run_tests(self, tests: str, trace: Trace, problem: Problem) -> Verdict:
        assert problem.code_spec
        preamble = problem.code_spec.preamble
        return self.checker.check_response(tests, trace.text, truncated=trace.truncated, preamble=preamble).verdict


@dataclass
class RatingGrader:
    """Compares a judge's mark with a proof's rating. The study's `proof_judge` grades proofs themselves."""

    version: str

    def grade_trace(self, trace: Trace, problem: Problem) -> Verdict:
        assert problem.proof_spec
        if (mark := parse_mark(trace)) is None:
            return Verdict(None, "unjudged")
        agrees = (mark == FULL_MARKS) == (problem.proof_spec.rating == FULL_MARKS)
        return Verdict(str(mark), "right" if agrees else "wrong")

    def canonicalise_trace(self, trace: Trace, problem: Problem) -> CanonicalAnswer:
        answer = None if (mark := parse_mark(trace)) is None else str(mark)
        return CanonicalAnswer(answer, answer)


@dataclass
class GameGrader:
    """Applies a trace's moves to its game."""

    version: str

    def grade_trace(self, trace: Trace, problem: Problem) -> Verdict:
        state, answer = apply_moves(trace, problem), self.canonicalise_trace(trace, problem).answer
        is_solved = not state.actions() and state.feedback() == 1
        return Verdict(answer, "right" if is_solved else "wrong" if answer else "no_answer")

    def canonicalise_trace(self, trace: Trace, problem: Problem) -> CanonicalAnswer:
        assert problem.game
        actions = games.extract_answer_actions(problem.game, _get_move_texts(trace))
        answer = "; ".join(actions) or None
        return CanonicalAnswer(answer, answer and "; ".join(sorted(actions)))


def apply_moves(trace: Trace, problem: Problem) -> Game:
    """Return the state of `problem.game` after the moves in `trace`."""
    assert problem.game
    return games.compute_state(problem.game, _get_move_texts(trace))


def _get_move_texts(trace: Trace) -> list[str]:
    final_text = split_reasoning(trace.text).text
    return [part.text for part in trace.parts] if final_text == trace.text else [final_text]


@contextmanager
def _open_answer_grader(isolation: Isolation | None) -> Iterator[ProblemGrader]:
    with grading.Grader() as grader:
        yield AnswerGrader(grader, GRADER_VERSIONS["answer"])


def _open_code_grader(isolation: Isolation | None) -> AbstractContextManager[CodeGrader]:
    if isolation is None:
        raise CrucibleError(
            "These problems are graded by running the model's code, which is off unless you turn it on: "
            "use `crucible record --allow-code`, `make record ALLOW_CODE=1` or `measure(..., allow_code=True)`."
        )
    checker = CodeChecker(isolation)
    # This raises if the sandbox does not work on this machine.
    checker.check_response("assert one == 1", "one = 1")
    return nullcontext(CodeGrader(checker, GRADER_VERSIONS["code"]))


GRADERS: dict[str, Callable[[Isolation | None], AbstractContextManager[ProblemGrader]]] = {
    "answer": _open_answer_grader,
    "code": _open_code_grader,
    "proof": lambda isolation: nullcontext(RatingGrader(GRADER_VERSIONS["proof"])),
    "game": lambda isolation: nullcontext(GameGrader(GRADER_VERSIONS["game"])),
}


def open_problem_grader(
    problems: Sequence[Problem], isolation: Isolation | None
) -> AbstractContextManager[ProblemGrader]:
    """Return a context manager for the grader that all `problems` name. Code runs only with an `isolation`."""
    names: set[GraderName] = {problem.grader for problem in problems} or {"answer"}
    if len(names) > 1:
        raise CrucibleError(f"A study's problems must share one grader; got {', '.join(sorted(names))}.")
    return get_by_name("grader", names.pop(), GRADERS)(isolation)


def require_code_permission(problems: Sequence[Problem], isolation: Isolation | None) -> None:
    """Raise before anything is recorded, if `problems` need code to run and it is forbidden or impossible."""
    if any(problem.grader == "code" for problem in problems):
        _open_code_grader(isolation)
