"""Plot a search tree as an outline, with one row per step, indented under its parent."""

import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from crucible.report import canvas

_CHARACTER_COLUMNS = 128
"""The width of the figure in characters, which are the unit of the x-axis."""
_INDENT = 2.5
_NODE_STYLES = {
    "continued": ("0.25", "o"),
    "not continued": ("0.7", "o"),
    "right answer": (canvas.PALETTE[2], "s"),
    "wrong or no answer": (canvas.PALETTE[3], "X"),
}


def plot_tree(tree: pd.DataFrame) -> Figure:
    """Plot `tree`, which has one row per node and is indexed by request key. The chosen answer is bold."""
    row_by_key = {key: row for row, key in enumerate(_iter_depth_first(tree, tree["parent"].isna()), 1)}
    parents = set(tree["parent"])
    with canvas.apply_style():
        figure, (panel,) = canvas.create_panels(1, 0.6 + 0.19 * len(row_by_key), width=9)
        panel.text(-0.5, 0, "Question", va="center", size=8, weight="bold")
        panel.text(-2, 0, "Score", ha="right", va="center", size=8, weight="bold")
        for key, node in tree.iterrows():
            x, y, kind = node["depth"] * _INDENT, row_by_key[key], _classify_node(node, key in parents)
            parent_y, (colour, marker) = row_by_key.get(node["parent"], 0.4), _NODE_STYLES[kind]
            panel.plot([x - _INDENT, x - _INDENT, x], [parent_y, y, y], color="0.75", linewidth=0.8, zorder=1)
            panel.scatter(x, y, color=colour, marker=marker, s=26, label=kind)
            panel.text(-2, y, "" if pd.isna(node["score"]) else f"{node['score']:.2f}", ha="right", va="center", size=8)
            text = textwrap.shorten(node["text"], max(int(_CHARACTER_COLUMNS - x), 20), placeholder=" …") or "(ends)"
            font: dict[str, Any] = {"size": 7.5, "weight": "bold" if node["chosen"] else "normal"}
            text_colour = "0.5" if kind == "not continued" else "0.1"
            panel.text(x + 1.3, y, text, va="center", color=text_colour, clip_on=True, **font)
        panel.set(xlim=(-8, _CHARACTER_COLUMNS), ylim=(len(row_by_key) + 0.6, -0.6))
        panel.set_axis_off()
        canvas.add_shared_legend(figure, [panel], len(_NODE_STYLES))
    return figure


def _iter_depth_first(tree: pd.DataFrame, is_sibling: pd.Series) -> Iterator[str]:
    for key in tree.index[is_sibling]:
        yield key
        yield from _iter_depth_first(tree, tree["parent"] == key)


def _classify_node(node: pd.Series, has_children: bool) -> str:
    if pd.isna(node["status"]):
        return "continued" if has_children else "not continued"
    return "right answer" if node["status"] == "right" else "wrong or no answer"
