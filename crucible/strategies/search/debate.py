"""Debate between two traces that reach different answers. `n` is the maximum number of samples spent to find them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crucible.core import Choice, Tools, Trace, leaders


class Crux(NamedTuple):
    """`step` is the prefix of `argument` that fixes its conclusion. Resampling its last step gave `alternative`."""

    argument: Trace
    step: Trace
    alternative: Trace


@dataclass(frozen=True)
class DebateDetails:
    cruxes: tuple[Crux, ...]


def get_cruxes(choice: Choice) -> tuple[Crux, ...]:
    """Return the cruxes of `choice`, or none if its strategy found or sought none."""
    return choice.details.cruxes if isinstance(choice.details, DebateDetails) else ()


@dataclass
class Debate:
    tools: Tools
    get_conclusions: Callable[[Sequence[Trace]], Awaitable[list[str | None]]]
    tree: list[Trace] = field(default_factory=list)

    async def complete_trace(self, trace: Trace) -> tuple[Trace, str | None]:
        """Sample a continuation of `trace` to the end, and return it with its conclusion."""
        while not trace.finished:
            (trace,) = await self.tools.step([trace])
            self.tree.append(trace)
        return trace, (await self.get_conclusions([trace]))[0]

    async def find_arguments(self, n: int) -> dict[str, Trace]:
        """Return two traces by their conclusions, or fewer if `n` samples agree."""
        arguments: dict[str, Trace] = {}
        for _ in range(n):
            trace, conclusion = await self.complete_trace(Trace())
            if conclusion is not None:
                arguments.setdefault(conclusion, trace)
            if len(arguments) == 2:
                break
        return arguments

    async def find_cruxes(self, arguments: dict[str, Trace]) -> tuple[Crux, ...]:
        pairs = zip(arguments.items(), reversed(arguments.values()), strict=True)
        return tuple([await self._bisect_argument(*item, opponent) for item, opponent in pairs])

    async def _bisect_argument(self, conclusion: str, argument: Trace, alternative: Trace) -> Crux:
        """Invariant: a continuation from `high` steps kept `conclusion`, and one from `low` steps did not."""
        low, high = 0, len(argument.keys)
        while high - low > 1:
            middle = (low + high) // 2
            continuation, new_conclusion = await self.complete_trace(argument.get_prefix(middle))
            if new_conclusion == conclusion:
                high = middle
            else:
                low, alternative = middle, continuation
        return Crux(argument, argument.get_prefix(high), alternative)


async def crux(tools: Tools, n: int) -> Choice:
    """Score each argument only up to the step at which it commits to its answer."""
    debate = Debate(tools, tools.canonical)
    if len(arguments := await debate.find_arguments(n)) < 2:
        return Choice(tuple(arguments.values()), tuple(debate.tree))
    cruxes = await debate.find_cruxes(arguments)
    scores = await tools.score([step for _, step, _ in cruxes])
    chosen = leaders(dict(zip(arguments.values(), scores, strict=True)))
    return Choice(chosen, tuple(debate.tree), details=DebateDetails(cruxes))


async def two_traces(tools: Tools, n: int) -> Choice:
    """Score the same two arguments as `crux` does, but in full."""
    debate = Debate(tools, tools.canonical)
    traces = tuple((await debate.find_arguments(n)).values())
    chosen = leaders(dict(zip(traces, await tools.score(traces), strict=True))) if len(traces) > 1 else traces
    return Choice(chosen, tuple(debate.tree))
