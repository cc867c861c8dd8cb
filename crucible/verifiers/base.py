"""The interface of a verifier: build the calls that score a trace, and aggregate their replies."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, ClassVar, Literal, Protocol

from crucible.core import UNSCORED, Call, JudgeScore, ProblemRef, StepScores, Trace
from crucible.core.sections import Section, Text

CombineMethod = Literal["min", "product", "mean", "last"]

_COMBINE_FUNCTIONS: dict[CombineMethod, Callable[[Sequence[float]], float]] = {
    "min": min,
    "product": math.prod,
    "mean": fmean,
    "last": lambda scores: scores[-1],
}


def combine_scores(method: CombineMethod, scores: Sequence[float]) -> float:
    """Reduce the step `scores` by `method`, to six significant digits, since a long product is tiny."""
    return float(f"{_COMBINE_FUNCTIONS[method](scores):.6g}")


@dataclass(frozen=True)
class TraceScore:
    score: float
    steps: tuple[float, ...]
    """The step scores that were combined. Empty if `score` is `UNSCORED`."""


class VerifierModel(Protocol):
    """What a verifier reads of `crucible.settings.Model`, which is in a higher layer."""

    @property
    def family(self) -> str | None: ...

    @property
    def marker(self) -> str | None: ...

    @property
    def request_fields(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class ScoringContext:
    """What a verifier knows of a run. `separator` ends a step, and `models` are by their names in params.yaml."""

    problem: ProblemRef
    reference_digest: str
    separator: str
    models: Mapping[str, VerifierModel]
    get_calls: Callable[[Trace], list[Call]]
    """The verifier's own `build_calls`, memoised for the run."""


class Verifier(Section):
    """The base class of verifiers. A subclass's fields are its settings in params.yaml.

    One that calls a model names it in a field `model`, and the study then loads that model.
    """

    requires_game: ClassVar[bool] = False
    requires_reward_model: ClassVar[bool] = False

    label: Text | None = None
    combine: CombineMethod = "min"

    @abstractmethod
    def build_calls(self, trace: Trace, context: ScoringContext) -> list[Call]:
        """Build the calls that score a trace. A run makes and pays for each distinct call once.

        Args:
            trace: A complete or partial solution.
            context: The problem, the step separator and the study's models.

        Returns:
            The calls, in the order of the steps that they score.
        """

    def aggregate_replies(self, replies: Sequence[JudgeScore | StepScores]) -> TraceScore:
        """Reduce the replies to a trace's calls to one score.

        Args:
            replies: The reply to each call from `build_calls`, in order.

        Returns:
            Their step scores reduced by `combine`, or `UNSCORED` if any reply has no score.
        """
        step_scores: list[float] = []
        for reply in replies:
            if reply.scores is None:
                return TraceScore(UNSCORED, ())
            step_scores += reply.scores
        return TraceScore(combine_scores(self.combine, step_scores), tuple(step_scores))
