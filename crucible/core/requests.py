"""Request kinds. A request describes an external call symbolically, so that replay needs no model or data set.

Field names are hashed into keys: renaming one makes every recorded call of that kind unreachable.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from random import Random
from typing import Any, ClassVar, Literal, NamedTuple, Self

from crucible.core.replies import (
    CanonicalAnswer,
    GameState,
    Generation,
    JudgeScore,
    RedactedText,
    Reply,
    Segment,
    StepScores,
    Verdict,
)
from crucible.core.text import compute_digest

Capability = Literal["count", "continue", "judge", "reward"]
"""An engine's ability to count tokens, continue a partial trace, score yes against no, or run a reward model."""

_KINDS_OMITTED_FROM_KEY = frozenset(
    "generate speak judge reward arithmetic visible_test look check redact canonicalise grade".split()  # noqa: SIM905
)
"""No two of these have the same fields. Do not add to them: any other kind is hashed into its keys."""


def compute_request_key(kind: str, fields: dict[str, Any]) -> str:
    """Return the key of the request of this `kind` whose set fields are `fields`."""
    return compute_digest(fields if kind in _KINDS_OMITTED_FROM_KEY else {**fields, "kind": kind})


class DryRunLengths(NamedTuple):
    """The sizes that a dry run assumes for a sample: its generated tokens, its steps and its prompt's tokens."""

    separator: str
    tokens: int
    steps: int = 5
    prompt_tokens: int = 100


@dataclass(frozen=True)
class Request:
    """An external call, described by everything that could change its reply.

    Each kind has the field `trace`: the keys of the calls that it continues, quotes or scores.
    """

    kind: ClassVar[str]
    reply_type: ClassVar[type[Reply]]
    is_charged: ClassVar[bool] = True
    """False for grading and redaction, which are part of the measurement and not of the strategy's cost."""

    def __init_subclass__(cls) -> None:
        if "version" in vars(cls) and "version" not in cls.__annotations__:
            raise TypeError(f"{cls.__name__}.version must be a field (`version: str`), or it is not in the key.")

    @classmethod
    def build_shared(cls, **fields: Any) -> Self:
        """Return `cls(**fields)`, or a recent equal request. Arms repeat calls, and its key is then hashed once."""
        return _build_request(cls, **fields)  # type: ignore[arg-type]

    def get_fields(self) -> dict[str, Any]:
        """Return the fields that are set. Unset ones are omitted, so that a new option changes no existing key."""
        return {
            name: value for name, value in vars(self).items() if value is not None and value != () and name != "key"
        }

    @cached_property
    def key(self) -> str:
        return compute_request_key(self.kind, self.get_fields())

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        """Return a synthetic reply of size `lengths`. `outputs` are the generated segments of the calls in `trace`."""
        raise NotImplementedError(f"The request kind {self.kind!r} defines no build_dry_run_reply.")


@lru_cache(maxsize=2**17, typed=True)
def _build_request(request_type: Callable[..., Any], /, **fields: Any) -> Any:
    return request_type(**fields)


@dataclass(frozen=True)
class ModelRequest(Request):
    """A request that an engine answers. `template` and `problem` are digests."""

    model: str
    revision: str
    precision: str
    template: str
    problem: str
    trace: tuple[str, ...]

    @property
    def model_id(self) -> str:
        return f"{self.model}@{self.revision}"

    @property
    def required_capabilities(self) -> tuple[Capability, ...]:
        return ("count",)

    def _build_dry_run_prompt(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> tuple[Segment, ...]:
        return Segment(self.template + self.problem, lengths.prompt_tokens), *outputs


@dataclass(frozen=True)
class GenerateRequest(ModelRequest):
    """Continue `trace`, to the end or to `stop`. `index` counts the run's earlier samples from the same prefix."""

    kind = "generate"
    reply_type = Generation
    run_seed: int
    index: int
    temperature: float
    max_tokens: int
    top_p: float | None = None
    stop: str | None = None
    closed_turn: bool | None = None
    """Render the trace as a finished chat turn. It exists only to measure the harm of doing so."""

    @property
    def seed(self) -> int:
        """The sampling seed, in the 31 bits that every engine accepts."""
        return int(compute_digest([self.run_seed, self.problem, self.trace, self.index], 8), 16) >> 1

    @property
    def required_capabilities(self) -> tuple[Capability, ...]:
        return ("count", "continue") if self.stop else ("count",)

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        step_count = 1 if self.stop else lengths.steps
        is_partial = self.stop is not None and len(outputs) + 1 < lengths.steps
        output = Segment(self.key, max(lengths.tokens * step_count // lengths.steps, 1))
        text, prompt = f"step{lengths.separator}" * step_count, self._build_dry_run_prompt(lengths, outputs)
        return Generation(text, "stop" if is_partial else "end", 0.0, prompt, output)


@dataclass(frozen=True)
class ChatRequest(GenerateRequest):
    """Generate the next turn of a conversation. `template` is the conversation's digest."""

    kind = "speak"
    options: tuple[str, ...] = ()
    """The reply must be one of these."""
    text_tokens: int | None = None
    """A limit on the text that follows any hidden reasoning."""
    schema: str | None = None
    """The reply must be JSON that fits this JSON Schema."""
    reference: str | None = None
    """The reference digest, set only if the conversation shows the reference."""

    @property
    def seed(self) -> int:
        return int(compute_digest([self.run_seed, self.problem, self.template, self.index], 8), 16) >> 1

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        prompt = Segment(self.template + self.problem, lengths.prompt_tokens + sum(part.tokens for part in outputs))
        text = Random(self.key).choice(self.options or ("text",))
        tokens = 1 if self.options else min(lengths.tokens, self.text_tokens or lengths.tokens, self.max_tokens)
        return Generation(text, "end", 0.0, (prompt,), Segment(self.key, tokens))


@dataclass(frozen=True)
class JudgeRequest(ModelRequest):
    """Ask a model whether the trace is correct, and compare the probabilities of the tokens `yes` and `no`."""

    kind = "judge"
    reply_type = JudgeScore
    yes: str
    no: str
    separator: str | None = None
    steps: int | None = None
    """With `separator`, judge only this many steps from the start of the trace."""

    @property
    def required_capabilities(self) -> tuple[Capability, ...]:
        return "count", "judge"

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        query = Segment(self.key, tokens=20)
        return JudgeScore(Random(self.key).random(), (*self._build_dry_run_prompt(lengths, outputs), query))


@dataclass(frozen=True)
class RewardRequest(ModelRequest):
    """Score each step with a process reward model."""

    kind = "reward"
    reply_type = StepScores
    separator: str

    @property
    def required_capabilities(self) -> tuple[Capability, ...]:
        return "count", "reward"

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        return StepScores((Random(self.key).random(),), self._build_dry_run_prompt(lengths, outputs))


@dataclass(frozen=True)
class ProgramScoreRequest(Request):
    """The base class of requests that score a trace with a program."""

    reply_type = StepScores
    trace: tuple[str, ...]

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        return StepScores((1.0,))


@dataclass(frozen=True)
class ArithmeticRequest(ProgramScoreRequest):
    """Check the equations in each step."""

    kind = "arithmetic"
    separator: str
    version: str


@dataclass(frozen=True)
class VisibleTestRequest(ProgramScoreRequest):
    """Run the trace's program against the test that its question shows."""

    kind = "visible_test"
    problem: str
    version: str


@dataclass(frozen=True)
class GameScoreRequest(ProgramScoreRequest):
    """Get a game's feedback on the trace's moves. `game` is the problem's reference digest."""

    kind = "check"
    game: str
    finished: bool
    version: str


@dataclass(frozen=True)
class GameStateRequest(Request):
    """Get the state of a game after the trace's moves."""

    kind = "look"
    reply_type = GameState
    trace: tuple[str, ...]
    game: str

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        return GameState("state", ("one", "other") if len(self.trace) < lengths.steps else (), None)


@dataclass(frozen=True)
class RedactRequest(Request):
    """Remove from the last call in `trace` the text that occurs in the reference and in none of the earlier calls."""

    kind = "redact"
    reply_type = RedactedText
    is_charged = False
    trace: tuple[str, ...]
    problem: str
    reference: str
    version: str

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        return RedactedText("text")


@dataclass(frozen=True)
class CanonicaliseRequest(Request):
    """Extract the trace's answer in the form that votes compare."""

    kind = "canonicalise"
    reply_type = CanonicalAnswer
    is_charged = False
    trace: tuple[str, ...]

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        return CanonicalAnswer(None, self.key)


@dataclass(frozen=True)
class GradeRequest(Request):
    """Compare the trace's answer with the reference."""

    kind = "grade"
    reply_type = Verdict
    is_charged = False
    trace: tuple[str, ...]
    problem: str
    reference: str

    def build_dry_run_reply(self, lengths: DryRunLengths, outputs: Sequence[Segment]) -> Reply:
        return Verdict(None, "wrong")


REQUEST_TYPES: dict[str, type[Request]] = {
    request_type.kind: request_type
    for request_type in (
        GenerateRequest,
        ChatRequest,
        JudgeRequest,
        RewardRequest,
        ArithmeticRequest,
        VisibleTestRequest,
        GameScoreRequest,
        GameStateRequest,
        RedactRequest,
        CanonicaliseRequest,
        GradeRequest,
    )
}
