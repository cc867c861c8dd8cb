"""Best-of-N: the highest-scoring sample among those that have an answer."""

from crucible.core import Choice, Tools, leaders


async def best_of_n(tools: Tools, n: int) -> Choice:
    traces = await tools.sample(n)
    scores = await tools.score(traces)
    answers = await tools.canonical(traces)
    rows = zip(traces, answers, scores, strict=True)
    return Choice(leaders({trace: score for trace, answer, score in rows if answer is not None}), tuple(traces))
