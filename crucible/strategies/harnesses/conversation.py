"""Immutable conversations."""

from dataclasses import dataclass

from crucible.core import Message, MessagePart, OutputReference, Placeholder, Template, Trace


def quote_text(trace: Trace, max_characters: int | None = None) -> OutputReference:
    """Return the text of the call `trace` without its reasoning, which other roles may not see."""
    return OutputReference(trace.keys[-1], trace.text.strip()[:max_characters])


def quote_with_reasoning(trace: Trace) -> tuple[MessagePart, ...]:
    reasoning = trace.parts[-1].reasoning
    return (
        (OutputReference(trace.keys[-1], reasoning), "\n\n", quote_text(trace)) if reasoning else (quote_text(trace),)
    )


@dataclass(frozen=True)
class Conversation:
    messages: tuple[Message, ...] = ()

    @classmethod
    def from_system_prompt(cls, system: str | None) -> Conversation:
        return cls(() if system is None else (Message("system", (system,)),))

    @classmethod
    def from_template(cls, template: Template, *suffix: MessagePart) -> Conversation:
        """Start with the study's own prompt, so that every solver and reviser gets its instructions."""
        before, after = template.user.split("{question}")
        return cls.from_system_prompt(template.system).add_user_turn(before, Placeholder.QUESTION, after, *suffix)

    def add_user_turn(self, *parts: MessagePart) -> Conversation:
        return Conversation((*self.messages, Message("user", tuple(filter(None, parts)))))

    def add_assistant_turn(self, reply: Trace) -> Conversation:
        """Append `reply` with its reasoning, which a chat template would drop."""
        parts = (
            quote_with_reasoning(reply) if reply.parts[-1].reasoning else (OutputReference(reply.keys[-1], reply.text),)
        )
        return Conversation((*self.messages, Message("assistant", parts)))
