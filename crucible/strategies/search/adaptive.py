"""Self-consistency with early stopping: sample until the vote is decided, at most `n` times."""

from collections import Counter
from typing import Any

from crucible.core import Choice, Tools, Trace, vote

DEFAULT_LEAD, DEFAULT_PATIENCE = 2, 16


def is_vote_decided(
    first: Any, second: Any, sample_count: int, *, lead: int = DEFAULT_LEAD, patience: int = DEFAULT_PATIENCE
) -> Any:
    """Return whether to stop, given the two largest vote counts `first` and `second` (integers or arrays).

    A vote that is still close after `patience` samples is nearly a tie, so any leader with two votes then wins.
    """
    return (first - second >= lead) | ((first > second) & (first >= 2) & (sample_count >= patience))


def is_lead_insurmountable(first: Any, second: Any, remaining_samples: Any) -> Any:
    return (first - second > remaining_samples) | (remaining_samples == 0)


async def adaptive(tools: Tools, n: int, *, lead: int = DEFAULT_LEAD, patience: int = DEFAULT_PATIENCE) -> Choice:
    traces: list[Trace] = []
    while True:
        traces += await tools.sample(1)
        votes = Counter(answer for answer in await tools.canonical(traces) if answer is not None)
        first, second, *_ = *sorted(votes.values(), reverse=True), 0, 0
        is_decided = is_vote_decided(first, second, len(traces), lead=lead, patience=patience)
        if is_decided or is_lead_insurmountable(first, second, n - len(traces)):
            return await vote(tools, dict.fromkeys(traces, 1))
