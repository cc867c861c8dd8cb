"""Replies to requests. `crucible.cassettes.codec` maps their fields to the names in a cassette."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

FinishReason = Literal["end", "stop", "cap", "full", "refused"]
"""In order: the model ended its turn; it wrote the step separator; it reached `max_tokens`; a conversation filled the
context window; the endpoint filtered or refused the call."""

VerdictStatus = Literal["right", "wrong", "no_answer", "timeout", "unjudged", "unsupported"]
"""`unsupported` is for a program that the sandbox cannot judge."""


class Segment(NamedTuple):
    """A span of `tokens` tokens. `prefix_hash` covers them and all earlier ones, so it identifies the prefix."""

    prefix_hash: str
    tokens: int


@dataclass(frozen=True)
class Reply:
    """The base class of all replies."""


@dataclass(frozen=True)
class Generation(Reply):
    text: str
    finish_reason: FinishReason
    mean_logprob: float | None
    """Of the generated tokens, before temperature. None if the server reports no log-probabilities."""
    prompt: tuple[Segment, ...]
    output: Segment
    token_ids: tuple[int, ...] | None = None
    """Stored if the trace can be continued, because retokenising `text` might give other tokens."""
    reasoning: str | None = None
    """The reasoning that preceded `text`; `output` counts both. A step keeps it in `text`, between its markers."""


@dataclass(frozen=True)
class JudgeScore(Reply):
    score: float | None
    """The probability of yes, given that the reply is yes or no. None if the prompt was too long or refused."""
    prompt: tuple[Segment, ...]

    @property
    def scores(self) -> tuple[float] | None:
        return None if self.score is None else (self.score,)


@dataclass(frozen=True)
class StepScores(Reply):
    scores: tuple[float, ...] | None
    """One for each step, or None if the trace exceeds the model's context window."""
    prompt: tuple[Segment, ...] = ()


@dataclass(frozen=True)
class CanonicalAnswer(Reply):
    """`form` is equal for answers that vote together, and None for a trace that abstains."""

    answer: str | None
    form: str | None
    unit_form: str | None = field(default=None, repr=False)
    """For an answer with a unit, which `form` omits: its value in base units. `group_votes` reads both."""


@dataclass(frozen=True)
class Verdict(Reply):
    answer: str | None
    status: VerdictStatus

    @property
    def correct(self) -> bool:
        return self.status == "right"


@dataclass(frozen=True)
class RedactedText(Reply):
    text: str


@dataclass(frozen=True)
class GameState(Reply):
    text: str
    actions: tuple[str, ...]
    winnable: bool | None
    """For analysis only. None if the game is too large to solve."""


ModelReply = Generation | JudgeScore | StepScores
