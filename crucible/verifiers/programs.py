"""Verifiers that are programs. Each version is hashed into request keys: raise it when a score could change."""

from typing import ClassVar, Literal

from crucible.core import ArithmeticRequest, Call, GameScoreRequest, Trace, VisibleTestRequest
from crucible.verifiers.base import ScoringContext, Verifier

ARITHMETIC_VERSION = "1"
VISIBLE_TEST_VERSION = "code-1"
GAME_CHECKER_VERSION = "games-1"


class ArithmeticVerifier(Verifier):
    """Scores 0 for a step that states a false equation between numbers, and otherwise 1."""

    program: Literal["arithmetic"]

    def build_calls(self, trace: Trace, context: ScoringContext) -> list[Call]:
        return [Call(ArithmeticRequest(trace.keys, context.separator, ARITHMETIC_VERSION), context.problem, trace)]


class VisibleTestVerifier(Verifier):
    """Scores 1 for a program that passes the test in its question, and otherwise 0."""

    program: Literal["visible_test"]

    def build_calls(self, trace: Trace, context: ScoringContext) -> list[Call]:
        request = VisibleTestRequest(trace.keys, context.problem.digest, VISIBLE_TEST_VERSION)
        return [Call(request, context.problem, trace)]


class GameChecker(Verifier):
    """Scores a trace by `Game.feedback` on the state that its moves reach."""

    requires_game: ClassVar[bool] = True

    program: Literal["checker"]

    def build_calls(self, trace: Trace, context: ScoringContext) -> list[Call]:
        request = GameScoreRequest(trace.keys, context.reference_digest, trace.finished, GAME_CHECKER_VERSION)
        return [Call(request, context.problem, trace)]
