"""Weighted self-consistency: each sample's vote is weighted by its verifier score."""

from crucible.core import Choice, Tools, vote


async def weighted(tools: Tools, n: int) -> Choice:
    traces = await tools.sample(n)
    return await vote(tools, dict(zip(traces, await tools.score(traces), strict=True)))
