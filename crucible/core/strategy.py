"""The interface of a strategy: the tools that it receives, the choice that it returns, and voting."""

import math
from collections import defaultdict
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Protocol

from crucible.core.problems import ProblemRef
from crucible.core.prompts import ChatTurn, Template
from crucible.core.requests import Request
from crucible.core.traces import Trace

UNSCORED = -math.inf
"""The score of a trace that is too long for its verifier. It ranks last and abstains, and reports count it."""

TIE_TOLERANCE = 1e-12
"""Weights within this relative tolerance are equal, so that the order of a sum's terms cannot break a tie."""


@dataclass(frozen=True)
class PolicyConfig:
    """The settings of a study that a harness builds its conversations from."""

    template: Template
    max_tokens: int
    attempt_seeds: tuple[int, ...]


class Tools(Protocol):
    """The operations of a strategy on one problem. Every call is recorded and charged."""

    problem: ProblemRef
    random: Random
    """Seeded by the run, so that replay makes the same choices."""
    policy_config: PolicyConfig

    async def sample(self, n: int) -> list[Trace]:
        """Return `n` complete samples."""

    async def step(self, traces: Sequence[Trace]) -> list[Trace]:
        """Return each of `traces` extended by one step. A trace that is listed twice gets two samples."""

    async def reprompt(self, traces: Sequence[Trace]) -> list[Trace]:
        """Like `step`, but render each of `traces` as a closed chat turn. It exists to measure that mistake."""

    async def score(self, traces: Sequence[Trace]) -> list[float]:
        """Return the verifier's score for each of `traces`: from 0 to 1, or `UNSCORED`."""

    async def canonical(self, traces: Sequence[Trace]) -> list[str | None]:
        """Return the answer of each of `traces` in a form that can be counted, or None if it has none."""

    async def check(self, traces: Sequence[Trace]) -> list[bool | None]:
        """Return whether each of `traces` is correct, or None for an unjudged proof. It requires privilege."""

    async def chat(self, turns: Sequence[ChatTurn]) -> list[Trace]:
        """Return the reply to each of `turns`, as a trace of one call. Showing the reference requires privilege."""

    async def submit_requests(self, request_type: type[Request], traces: Sequence[Trace], **fields: Any) -> list[Any]:
        """Make a request of any kind about each trace. A new operation uses this, and adds no method here.

        Args:
            request_type: A value of `REQUEST_TYPES`. A `ModelRequest` goes to the policy's model, with its prompt.
            traces: The subject of each request.
            **fields: The request's fields, apart from those that the run supplies: `trace`, `problem`, the fields
                of `ModelRequest`, and `reference`, which requires privilege.

        Returns:
            One `request_type.reply_type` for each trace.
        """


@dataclass(frozen=True)
class Choice:
    """The result of a strategy.

    Attributes:
        chosen: The traces that tie for first place, or none if no trace has an answer. They share the credit evenly.
        evidence: Every sampled trace. For a step search, that is its whole tree.
        voted: Whether the credit is shared by answer instead of by trace.
        details: Any other result, of a type that the strategy's own module defines.
    """

    chosen: tuple[Trace, ...]
    evidence: tuple[Trace, ...]
    voted: bool = False
    details: object = field(default=None, hash=False)

    def compute_credit(self, correct: Mapping[Trace, bool], forms: Mapping[Trace, str | None]) -> float:
        """Return the expected accuracy when ties are broken at random, given each trace's verdict and form."""
        groups: dict[object, list[bool]] = {}
        for trace in self.chosen:
            groups.setdefault(forms[trace] if self.voted else trace, []).append(correct[trace])
        return sum(sum(group) / len(group) for group in groups.values()) / len(groups) if groups else 0.0


class Strategy(Protocol):
    """An async function of the tools and a budget `n`. Its keyword-only parameters are its options."""

    def __call__(self, tools: Tools, n: int, /) -> Awaitable[Choice]: ...


def leaders(weights: Mapping[Trace, float]) -> tuple[Trace, ...]:
    """Select the traces with the greatest weight.

    Args:
        weights: The weight of each trace, such as its verifier score.

    Returns:
        Every trace that ties for the maximum, or none if `weights` is empty or all are `UNSCORED`.
    """
    maximum = max(weights.values(), default=0)
    tied = (trace for trace, weight in weights.items() if math.isclose(weight, maximum, rel_tol=TIE_TOLERANCE))
    return () if maximum == UNSCORED else tuple(tied)


async def vote(tools: Tools, weights: Mapping[Trace, float]) -> Choice:
    """Hold a weighted vote among the finished traces.

    Args:
        tools: The strategy's tools, which canonicalise the answers.
        weights: The weight of each trace. An unfinished, `UNSCORED` or unanswered trace abstains.

    Returns:
        The traces whose answer has the greatest total weight, with all of `weights` as the evidence.
    """
    finished = [trace for trace in weights if trace.finished]
    answers = zip(finished, await tools.canonical(finished), strict=True)
    voters = {trace: answer for trace, answer in answers if answer is not None and weights[trace] != UNSCORED}
    totals: dict[str, float] = defaultdict(float)
    for trace, answer in voters.items():
        totals[answer] += weights[trace]
    return Choice(leaders({trace: totals[answer] for trace, answer in voters.items()}), tuple(weights), voted=True)
