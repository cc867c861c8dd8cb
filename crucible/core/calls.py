"""Calls: requests together with the context that is needed to answer them live."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from crucible.core.compute import FlopsModel
from crucible.core.problems import ProblemRef
from crucible.core.prompts import Message, Template
from crucible.core.replies import ModelReply
from crucible.core.requests import Capability, ModelRequest, Request
from crucible.core.traces import Trace


class Call(NamedTuple):
    """A request from a run. For a `ModelRequest`, `model_name` is the model's key under `models` in params.yaml."""

    request: Request
    problem: ProblemRef
    trace: Trace
    model_name: str | None = None
    template: Template | None = None
    messages: tuple[Message, ...] = ()


@dataclass(frozen=True)
class Job:
    """A model request with the text that its digests and keys stand for."""

    request: ModelRequest
    template: Template | None
    """None for a reward model, whose family fixes its layout, and for a conversation."""
    question: str
    trace: Trace
    messages: tuple[Message, ...] = ()
    """A conversation, with an `OutputReference` substituted for each `Placeholder`."""


class Engine(Protocol):
    """Runs one model."""

    flops_model: FlopsModel
    provenance: Mapping[str, Any]
    """The software and hardware, as the manifest stores them."""
    unsupported_capabilities: Mapping[Capability, str] = {}
    """Each capability that the engine lacks, with the reason."""
    max_pending_step_calls: int = 1500
    """How many calls of step searches and conversations the recorder keeps pending."""

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        """Answer the jobs in `queue` in any order until it is empty. The caller may change it between replies."""

    def close(self) -> None:
        """Release processes, memory and connections."""
        return
