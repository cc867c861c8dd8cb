"""Beam search: expand, score and prune, step by step.

Each round samples `n` steps, minus one for each finished answer, and keeps the best 1/`branching` of them.
So it ends with exactly `n` answers, each sampled once, which vote with their scores.
"""

from itertools import cycle, islice
from math import ceil

from crucible.core import Choice, Tools, Trace, vote


async def beam(tools: Tools, n: int, *, branching: int = 2) -> Choice:
    tree: dict[Trace, float] = {}
    parents = [Trace()] * n
    while parents:
        children = await tools.step(parents)
        tree.update(zip(children, await tools.score(children), strict=True))
        ranked = sorted((child for child in children if not child.finished), key=lambda child: -tree[child])
        kept = ranked[: ceil(len(ranked) / branching)]
        parents = list(islice(cycle(kept), len(ranked)))
    return await vote(tools, tree)
