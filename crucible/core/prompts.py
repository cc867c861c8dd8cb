"""Symbolic prompts. They hold placeholders for a problem's text, so that replay needs no data set."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Literal, NamedTuple

from crucible.core.text import compute_digest


@dataclass(frozen=True)
class Template:
    """A chat prompt. `user` holds {question} and, for a judge, {solution}; `opening` prefills the reply."""

    user: str
    system: str | None = None
    opening: str | None = None

    @cached_property
    def digest(self) -> str:
        parts = {"user": self.user, "system": self.system, "opening": self.opening}
        return compute_digest({name: text for name, text in parts.items() if text is not None}, 16)


class Placeholder(Enum):
    """A part of a problem's text, which recording substitutes. The values are hashed into request keys."""

    QUESTION = "question"
    REFERENCE = "reference"
    GUIDELINES = "guidelines"
    RATED_PROOF = "rated proof"


class OutputReference(NamedTuple):
    """`text` from the reply to the call `key`. Engines encode it as plain text, never as control tokens."""

    key: str
    text: str


MessagePart = str | Placeholder | OutputReference


class Message(NamedTuple):
    speaker: Literal["system", "user", "assistant"]
    parts: tuple[MessagePart, ...]


ChatRole = Literal["solver", "reviser", "planner", "researcher", "verifier", "attempt", "summariser", "judge"]


@dataclass(frozen=True)
class ChatTurn:
    """A conversation for the policy's model to continue. `ChatRequest` describes `options` and `text_tokens`."""

    role: ChatRole
    messages: tuple[Message, ...]
    max_tokens: int
    options: tuple[str, ...] = ()
    text_tokens: int | None = None
    seed: int | None = None
    """Overrides the run's seed."""
    greedy: bool = False

    @property
    def parts(self) -> list[MessagePart]:
        return [part for message in self.messages for part in message.parts]

    @property
    def is_privileged(self) -> bool:
        """Whether the conversation shows any part of the problem other than its question."""
        return any(isinstance(part, Placeholder) and part is not Placeholder.QUESTION for part in self.parts)
