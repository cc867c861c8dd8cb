"""Reliability diagrams."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crucible.report import canvas
from crucible.report.plots import notice
from crucible.report.tables import format_series_name


def plot_reliability(
    bins: pd.DataFrame, xlabel: str = "Stated chance of success", ylabel: str = "Ended right"
) -> Figure:
    """Plot `bins` from `estimate_reliability`, with one panel per strategy and each point's query count."""
    if bins.empty:
        return notice("Nothing was asked")
    groups = bins.groupby("strategy", sort=False)
    with canvas.apply_style():
        figure, panels = canvas.create_panels(len(groups), 3.2)
        for panel, (strategy, group) in zip(panels, groups, strict=True):
            panel.plot([0, 1], [0, 1], color="0.5", linestyle=":")
            panel.vlines(group["stated"], group["low"], group["high"], color=canvas.PALETTE[0], alpha=0.6)
            panel.plot(group["stated"], group["solved"], "o", color=canvas.PALETTE[0])
            for stated, solved, count in zip(group["stated"], group["solved"], group["queries"], strict=True):
                panel.annotate(str(count), (stated, solved), (5, 0), textcoords="offset points", va="center", size=8)
            panel.set(title=format_series_name(str(strategy), ""), xlabel=xlabel, ylabel=ylabel)
            for axis in (panel.xaxis, panel.yaxis):
                axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
