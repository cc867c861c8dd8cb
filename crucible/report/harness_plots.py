"""The plot of harness arms against majority voting."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from crucible.report import canvas
from crucible.report.tables import format_series_name

_COLOURS = ["0.1", *canvas.PALETTE[1:7], "darkred", canvas.PALETTE[9]]
_MARKERS = "*sD^v<PX>p"


def plot_harness_arms(points: pd.DataFrame, arms: pd.Series, axis: str = "flops") -> Figure:
    """Plot harness arms as points, with the curve of `majority` if there is one. Privileged arms are hollow.

    Args:
        points: A table from `intervals.curve`.
        arms: The strategy names of the arms. Duplicates are ignored.
        axis: The cost column.

    Returns:
        The figure.
    """
    voting, by_strategy = points[points["strategy"] == "majority"], points.set_index("strategy")
    with canvas.apply_style():
        figure, (panel,) = canvas.create_panels(1, 4.4 + 0.07 * arms.nunique(), width=9)
        if len(voting):
            colour, marker = canvas.get_strategy_style("majority")
            panel.plot(voting[axis], voting["accuracy"], color=colour, marker=marker, linewidth=1.8, label="majority")
            panel.fill_between(voting[axis], voting["low"], voting["high"], color=colour, alpha=0.1, linewidth=0)
            for cost, accuracy, n in zip(voting[axis], voting["accuracy"], voting["n"], strict=True):
                panel.annotate(str(n), (cost, accuracy), (0, 6), textcoords="offset points", ha="center", color=colour)
        for name, colour, marker in zip(arms.unique(), cycle(_COLOURS), cycle(_MARKERS)):
            arm = by_strategy.loc[[name]]
            panel.vlines(arm[axis], arm["low"], arm["high"], color=colour, alpha=0.45, linewidth=0.8)
            fill, label = "white" if arm["privileged"].any() else colour, format_series_name(name, "")
            panel.plot(arm[axis], arm["accuracy"], marker, color=colour, mfc=fill, markersize=8, label=label)
        canvas.set_accuracy_axes(panel, axis)
        canvas.add_shared_legend(figure, [panel], 2 if arms.str.startswith("attempt").any() else 3)
    return figure
