"""The frontier map, and drawings of floorplans."""

import math
from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from crucible.analysis.frontier import (
    ADVANTAGE_THRESHOLD_BITS,
    BEST_OF_N,
    BIGGER_MODEL,
    SEARCH_THRESHOLD_BITS,
    STEP_SEARCH,
    VOTING,
    FrontierTerms,
)
from crucible.games.floorplan import GRID_SIZE, Floorplan
from crucible.report import canvas

type Position = tuple[float, float]

_COLOURS = {
    BIGGER_MODEL: "darkred",
    VOTING: canvas.PALETTE[0],
    BEST_OF_N: canvas.PALETTE[2],
    STEP_SEARCH: canvas.PALETTE[4],
}
_PANEL_BOUNDS = 0.08, 0.19, 0.89, 0.78
"""Left, bottom, width and height. They are fixed, so that the HTML paper can position tooltips over the points."""
_CHARACTER_WIDTH, _LINE_HEIGHT = 0.0085, 0.034
"""The size of label text, as fractions of the figure."""
_LABEL_STYLE: dict[str, Any] = {
    "arrowprops": {"arrowstyle": "-", "color": "0.5", "linewidth": 0.5, "relpos": (1, 0.5), "shrinkB": 5},
    "bbox": {"color": "white", "pad": 0.5},
    "ha": "right",
    "size": 9,
    "textcoords": "figure fraction",
    "zorder": 4,
}


def plot_frontier_map(
    terms_by_domain: Mapping[str, FrontierTerms], moved_from: Mapping[str, str | None]
) -> tuple[Figure, dict[str, Position]]:
    """Plot each domain by its two terms.

    Args:
        terms_by_domain: The terms by domain name.
        moved_from: By domain name, the domain from which an arrow leads to it.

    Returns:
        The figure, and each domain's position as fractions of the figure from its top left corner.
    """
    points = {
        name: (terms.residual_search.value, np.nan_to_num(terms.verification_advantage.value))
        for name, terms in terms_by_domain.items()
    }
    max_x = max([4.0, *(terms.residual_search.high for terms in terms_by_domain.values())]) + 0.3
    max_y = max([3.0, *(y for _, y in points.values())]) * 1.6
    with canvas.apply_style():
        figure = Figure((9, 5.2))
        panel = figure.add_axes(_PANEL_BOUNDS, xlim=(0, max_x))
        panel.set_yscale("symlog", linthresh=ADVANTAGE_THRESHOLD_BITS, base=2)
        panel.set(ylim=(-0.1, max_y), xlabel="Residual search, in bits", ylabel="Verification advantage, in bits")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.axvline(SEARCH_THRESHOLD_BITS, color="0.4", linewidth=0.8, linestyle="--")
        panel.axhline(ADVANTAGE_THRESHOLD_BITS, color="0.4", linewidth=0.8, linestyle="--")
        to_figure = (panel.transData + figure.transFigure.inverted()).transform
        positions = {name: (float(x), float(y)) for name, point in points.items() for x, y in [to_figure(point)]}
        error_bars = [
            (*(to_figure((bound, 0))[0] for bound in terms.residual_search[1:]), positions[name][1])
            for name, terms in terms_by_domain.items()
        ]
        label_positions = _position_labels(positions, error_bars)
        for name, terms in terms_by_domain.items():
            _draw_domain(panel, terms, points[name], max_y)
            panel.annotate(name, points[name], label_positions[name], **_LABEL_STYLE)
            if (origin := moved_from.get(name)) in points:
                arrow = {"arrowstyle": "->", "color": "0.3", "shrinkA": 7, "shrinkB": 7}
                panel.annotate("", points[name], points[origin], arrowprops=arrow)
        _add_legend(figure)
    return figure, {name: (x, 1 - y) for name, (x, y) in positions.items()}


def _draw_domain(panel: Axes, terms: FrontierTerms, point: Position, max_y: float) -> None:
    (x, y), colour, advantage = point, _COLOURS[terms.predicted_choice], terms.verification_advantage
    panel.hlines(y, terms.residual_search.low, terms.residual_search.high, color=colour, alpha=0.5)
    if is_known := not math.isnan(advantage.value):
        panel.vlines(x, advantage.low, min(advantage.high, max_y), color=colour, alpha=0.5)
    marker, fill = ">" if terms.unsolved_count else "o", colour if is_known else "white"
    panel.plot(x, y, marker, color=colour, markerfacecolor=fill, markersize=9)


def _add_legend(figure: Figure) -> None:
    handles = [Line2D([], [], color=colour, marker="o", linestyle="", label=name) for name, colour in _COLOURS.items()]
    handles.append(Line2D([], [], color="0.4", marker=">", linestyle="", label="a lower bound"))
    handles.append(Line2D([], [], color="0.4", marker="o", mfc="white", linestyle="", label="advantage unknown"))
    figure.legend(handles=handles, loc="lower center", ncols=len(handles), columnspacing=1, handletextpad=0.2)


def _position_labels(points: Mapping[str, Position], error_bars: Sequence[Sequence[float]]) -> dict[str, Position]:
    """Return each label's right end: beside its point, shifted toward the centre until it overlaps nothing."""
    occupied = [(left, right, y - _LINE_HEIGHT / 3) for left, right, y in error_bars]
    positions = {}
    for name, (x, y) in sorted(points.items(), key=lambda item: item[1]):
        step, right = _LINE_HEIGHT / 8 if y < 0.6 else -_LINE_HEIGHT / 8, x - 0.008
        left = right - _CHARACTER_WIDTH * len(name)
        while any(abs(y - other_y) < _LINE_HEIGHT and start < right and left < end for start, end, other_y in occupied):
            y += step
        occupied.append((left, right, y))
        positions[name] = right, y
    return positions


def plot_floorplans(floorplans: Mapping[str, Floorplan]) -> Figure:
    """Draw the blocks and wires of each of `floorplans`, whose keys are the panel titles."""
    ticks = range(1, GRID_SIZE + 1)
    with canvas.apply_style():
        figure, panels = canvas.create_panels(len(floorplans), 2.7, columns=4, width=2.25 * max(len(floorplans), 2))
        for panel, (title, plan) in zip(panels, floorplans.items(), strict=True):
            for block, (row, column) in enumerate(plan.corners):
                (height, width), corner = plan.shapes[block], (column - 0.45, row - 0.45)
                panel.add_patch(Rectangle(corner, width - 0.1, height - 0.1, color=canvas.PALETTE[block], alpha=0.55))
                panel.annotate(ascii_uppercase[block], (column - 0.4, row + 0.38), weight="bold")
            for start, end in plan.wires:
                if end < len(plan.corners):
                    rows, columns = zip(plan.corners[start], plan.corners[end], strict=True)
                    panel.plot(columns, rows, "o-", color="0.15")
            is_complete = len(plan.corners) == len(plan.shapes)
            subtitle = f"wires {plan.wire_length}, bound {plan.bound}" if is_complete else "no whole placement"
            panel.set(title=f"{title}\n{subtitle}", aspect=1, xticks=ticks, yticks=ticks)
            panel.set(xlim=(0.5, GRID_SIZE + 0.5), ylim=(GRID_SIZE + 0.5, 0.5))
    return figure
