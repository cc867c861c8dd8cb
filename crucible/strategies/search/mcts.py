"""Monte Carlo tree search over steps, by PUCT, with the verifier as the value.

- Selection: each of `n` simulations walks from the root to a finished answer. A child's prior is the softmax
  of the siblings' mean token log-probabilities.
- Widening: on its k-th visit a node may have ceil(sqrt(k)) children, so it gains one on visits 1, 2, 5, 10...
- Backup: a node's value is the mean of its own score and the scores of the answers reached through it.
- Answer: the finished traces vote with their scores, once each however often they were visited.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import exp, sqrt

from crucible.core import Choice, Tools, Trace, vote


@dataclass
class Node:
    trace: Trace
    score: float
    visits: int = 0
    returns: float = 0
    children: list[Node] = field(default_factory=list)

    @property
    def value(self) -> float:
        return (max(self.score, 0) + self.returns) / (1 + self.visits)


@dataclass(frozen=True)
class MctsDetails:
    visit_counts: Mapping[Trace, int]


def get_visit_counts(choice: Choice) -> Mapping[Trace, int]:
    """Return how often each trace was visited, or an empty mapping if `choice` is from another strategy."""
    return choice.details.visit_counts if isinstance(choice.details, MctsDetails) else {}


async def mcts(tools: Tools, n: int, *, exploration: float = 1.0) -> Choice:
    root = Node(Trace(), 0)
    nodes = [root]
    for _ in range(n):
        path = [root]
        while not (node := path[-1]).trace.finished:
            if len(node.children) < sqrt(node.visits + 1):
                steps = await tools.step([node.trace])
                node.children += map(Node, steps, await tools.score(steps), strict=True)
                nodes.append(node.children[-1])
            path.append(_select_child(node, exploration))
        for visited in path:
            visited.visits += 1
            visited.returns += max(node.score, 0)
    winner = await vote(tools, {node.trace: node.score for node in nodes[1:]})
    return replace(winner, details=MctsDetails({node.trace: node.visits for node in nodes}))


def _select_child(parent: Node, exploration: float) -> Node:
    likelihoods = {child.trace: exp(child.trace.parts[-1].mean_logprob or 0) for child in parent.children}

    def compute_puct(child: Node) -> float:
        prior = likelihoods[child.trace] / sum(likelihoods.values())
        # Rounded, so that another machine's last bit of exp cannot send replay down another branch.
        return round(child.value + exploration * prior * sqrt(parent.visits) / (1 + child.visits), 9)

    return max(parent.children, key=compute_puct)
