"""The oracle, or pass@n: correct whenever any sample is. It is the ceiling of every selection rule."""

from crucible.core import Choice, Tools


async def oracle(tools: Tools, n: int) -> Choice:
    traces = await tools.sample(n)
    verdicts = await tools.check(traces)
    return Choice(tuple(trace for trace, is_correct in zip(traces, verdicts, strict=True) if is_correct), tuple(traces))
