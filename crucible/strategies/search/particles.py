"""Particle filtering: take a step, weight each particle by its score, and resample.

A finished particle leaves the population, so those that compete always have the same number of steps.
The `n` finished ones vote with their scores.
"""

from bisect import bisect_right
from itertools import accumulate

from crucible.core import Choice, Tools, Trace, vote


async def particles(tools: Tools, n: int) -> Choice:
    tree: dict[Trace, float] = {}
    population = [Trace()] * n
    while population:
        children = await tools.step(population)
        tree.update(zip(children, await tools.score(children), strict=True))
        weights = {child: max(tree[child], 0) for child in children if not child.finished}
        population = _resample_particles(weights, tools.random.random())
    return await vote(tools, tree)


def _resample_particles(weights: dict[Trace, float], offset: float) -> list[Trace]:
    """Systematic resampling: evenly spaced positions, so that equal weights lose no particle."""
    traces, cumulative = list(weights), list(accumulate(weights.values()))
    if not any(cumulative):
        return traces
    positions = ((offset + index) / len(traces) * cumulative[-1] for index in range(len(traces)))
    return [traces[bisect_right(cumulative, position, hi=len(traces) - 1)] for position in positions]
