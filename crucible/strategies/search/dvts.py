"""Diverse verifier tree search: the width is split among subtrees that never compete.

Each subtree samples `branching` steps and follows the best, until its best is a finished answer. Every answer
that finished on the way votes with its score.
"""

from itertools import islice

from crucible.core import Choice, Tools, Trace, vote


async def dvts(tools: Tools, n: int, *, branching: int = 2) -> Choice:
    tree: dict[Trace, float] = {}
    subtrees = [(Trace(), min(branching, n - start)) for start in range(0, n, branching)]
    while subtrees:
        children = await tools.step([leaf for leaf, width in subtrees for _ in range(width)])
        tree.update(zip(children, await tools.score(children), strict=True))
        remaining = iter(children)
        leaves = [(max(islice(remaining, width), key=lambda child: tree[child]), width) for _, width in subtrees]
        subtrees = [(leaf, width) for leaf, width in leaves if not leaf.finished]
    return await vote(tools, tree)
