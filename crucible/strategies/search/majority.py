"""Self-consistency: the most common answer wins."""

from crucible.core import Choice, Tools, vote


async def majority(tools: Tools, n: int) -> Choice:
    return await vote(tools, dict.fromkeys(await tools.sample(n), 1))
