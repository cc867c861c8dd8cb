"""Lay out the Concept Atlas graph in three rows: prerequisites and assumptions, claims, and boundaries."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from crucible.lab.journey import Concept

WIDTH, NODE_HEIGHT, ROW_GAP, MARGIN = 440, 86, 44, 3
HEIGHT = 3 * NODE_HEIGHT + 2 * ROW_GAP + 2 * MARGIN
_KINDS_BY_ROW = (("prerequisite", "assumption"), ("claim",), ("boundary",))
_CHARACTER_WIDTH = 7.8


class Node(NamedTuple):
    kind: str
    lines: list[str]
    center_x: float
    top_y: float
    width: float


def compute_layout(atlas: Sequence[Concept]) -> tuple[list[Node], list[tuple[Node, Node]]]:
    """Return the nodes, and the edges as (upper node, lower node) pairs."""
    nodes: dict[int, Node] = {}
    for row, kinds in enumerate(_KINDS_BY_ROW):
        indices = [index for index, concept in enumerate(atlas) if concept.kind in kinds]
        # Sorting by the mean index of the linked claims reduces edge crossings.
        indices.sort(key=lambda index: sum(atlas[index].bears_on) / max(len(atlas[index].bears_on), 1))
        for column, index in enumerate(indices):
            column_width = WIDTH / len(indices)
            width = min(column_width - 8, 180)
            line_length = max(int((width - 4) / _CHARACTER_WIDTH), 4)
            lines = textwrap.wrap(atlas[index].label, line_length, max_lines=4, placeholder="…")
            center_x, top_y = round(column_width * (column + 0.5), 1), MARGIN + row * (NODE_HEIGHT + ROW_GAP)
            nodes[index] = Node(atlas[index].kind, lines, center_x, top_y, round(width, 1))
    claims = [nodes[index] for index, concept in enumerate(atlas) if concept.kind == "claim"]
    edges = ((nodes[index], claims[claim]) for index, concept in enumerate(atlas) for claim in concept.bears_on)
    return list(nodes.values()), [(node, claim) if node.top_y < claim.top_y else (claim, node) for node, claim in edges]
