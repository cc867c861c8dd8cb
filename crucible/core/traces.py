"""Traces: complete or partial solutions."""

from dataclasses import dataclass, field

from crucible.core.replies import FinishReason, Generation
from crucible.core.text import split_steps


@dataclass(frozen=True)
class Trace:
    """A complete or partial solution. `Trace()` is the root of a search tree.

    Attributes:
        keys: The keys of the calls that generated it, in order. They alone decide equality.
        parts: The reply to each of those calls.
    """

    keys: tuple[str, ...] = ()
    parts: tuple[Generation, ...] = field(default=(), compare=False)

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)

    @property
    def tokens(self) -> int:
        """The number of generated tokens, reasoning included."""
        return sum(part.output.tokens for part in self.parts)

    @property
    def finish_reason(self) -> FinishReason:
        return self.parts[-1].finish_reason if self.parts else "stop"

    @property
    def truncated(self) -> bool:
        """True unless the model itself ended the trace."""
        return self.finish_reason != "end"

    @property
    def finished(self) -> bool:
        """True if the trace cannot be continued: the model ended it, or it reached a limit."""
        return self.finish_reason != "stop"

    @property
    def parent(self) -> Trace:
        return self.get_prefix(-1)

    def get_prefix(self, part_count: int) -> Trace:
        """Return the trace of the first `part_count` calls."""
        return Trace(self.keys[:part_count], self.parts[:part_count])

    def get_steps(self, separator: str) -> list[str]:
        """Split the text at `separator`. A blank trace has one blank step, so that every trace can be scored."""
        return [step for part in self.parts for step in split_steps(part.text, separator)] or [""]
