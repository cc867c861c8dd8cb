"""The result of a harness. The letters are those of the published cell format."""

from dataclasses import dataclass
from enum import StrEnum

from crucible.core import Choice, MessagePart, Trace


class TerminationStatus(StrEnum):
    ACCEPTED = "A"
    CYCLE_LIMIT = "L"
    COMPLETED = "C"
    PROTOCOL_ERROR = "P"
    BUDGET_EXHAUSTED = "B"
    CONTEXT_EXHAUSTED = "X"
    FAILED = "F"


class ReviewDecision(StrEnum):
    CORRECT = "c"
    MINOR_FIX = "m"
    CRITICAL_FLAW = "x"


STATUS_NAMES = {status.value: status.name.lower() for status in TerminationStatus}
DECISION_NAMES = {decision.value: decision.name.lower() for decision in ReviewDecision}
GRADED_STATUSES = frozenset({TerminationStatus.ACCEPTED, TerminationStatus.CYCLE_LIMIT, TerminationStatus.COMPLETED})
"""A trajectory that ends in one of these returns its last candidate, which is graded."""


@dataclass(frozen=True)
class Review:
    """A review of `candidate`. A value query has no `decision`. `feedback` is what the solver was shown."""

    candidate: Trace
    decision: ReviewDecision | None = None
    probability: float | None = None
    feedback: tuple[MessagePart, ...] = ()


@dataclass(frozen=True)
class Trajectory:
    """The `Choice.details` of a harness, whose `Choice.evidence` holds its candidates in order."""

    status: TerminationStatus
    reviews: tuple[Review, ...] = ()
    attempt_verdicts: tuple[bool | None, ...] | None = None
    """Whether each earlier attempt that the reviewer saw was correct."""

    @property
    def review_codes(self) -> str:
        """The letters of the decisions or, for value queries, `q` and their number, as a cell stores them."""
        decisions = "".join(review.decision or "" for review in self.reviews)
        return decisions or (f"q{len(self.reviews)}" if self.reviews else "")


def get_trajectory(choice: Choice) -> Trajectory | None:
    """Return the trajectory of `choice`, or None if its strategy is not a harness."""
    return choice.details if isinstance(choice.details, Trajectory) else None
