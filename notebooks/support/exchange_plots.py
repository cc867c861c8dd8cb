"""Plots of exchange rates, and of the ranking of strategies under each cost axis."""

import pandas as pd
from matplotlib.figure import Figure

from crucible.report import canvas

AXIS_TITLES = {"n": "Samples", "tokens": "Tokens", "flops": "FLOPs computed", "flops_submitted": "FLOPs submitted"}


def plot_rates(table: pd.DataFrame) -> Figure:
    """Plot one row for each rate in `table`, which is from `label_rates`. Privileged series are hollow."""
    table = table.dropna(subset="rate")
    labels = [f"{study}: {name}" for study, name in zip(table["study"], table["line"], strict=True)]
    with canvas.apply_style():
        figure, (panel,) = canvas.create_panels(1, 0.9 + 0.19 * len(table), width=9)
        panel.axvline(0, color="0.3", linewidth=0.8)
        for index, row in enumerate(table.itertuples()):
            colour, marker = canvas.get_strategy_style(row.strategy)
            panel.hlines(index, 100 * row.low, 100 * row.high, color=colour)
            fill = "white" if row.privileged else colour
            panel.plot(100 * row.rate, index, color=colour, marker=marker, markersize=6, markerfacecolor=fill)
        for index in table.reset_index().drop_duplicates("study").index[1:]:
            panel.axhline(index - 0.5, color="0.6", linewidth=0.6)
        panel.set(yticks=range(len(labels)), yticklabels=labels, ylim=(len(labels) - 0.4, -0.6))
        panel.set(xlabel="Points of accuracy for each doubling of FLOPs")
    return figure


def plot_ranks(table: pd.DataFrame) -> Figure:
    """Plot the rank of each series under each cost axis. Ties are ordered by the series name in the column line."""
    table, series_count = table.sort_values(["rank", "line"], kind="stable"), table["line"].nunique()
    table = table.assign(position=table.groupby("axis").cumcount() + 1)
    with canvas.apply_style():
        figure, (panel,) = canvas.create_panels(1, 0.8 + 0.3 * series_count, width=9)
        for name, series in table.groupby("line"):
            strategy, positions = series["strategy"].iloc[0], series.set_index("axis").loc[[*AXIS_TITLES], "position"]
            colour, marker = canvas.get_strategy_style(strategy)
            width = 3 if strategy == "majority" else 1.3
            panel.plot([*AXIS_TITLES.values()], positions, color=colour, marker=marker, markersize=7, linewidth=width)
            for column, offset, side in ((0, -9, "right"), (len(AXIS_TITLES) - 1, 9, "left")):
                point = column, positions.iloc[column]
                panel.annotate(str(name), point, (offset, 0), textcoords="offset points", ha=side, va="center", size=8)
        panel.set(ylabel="Rank", yticks=range(1, series_count + 1))
        panel.set(ylim=(series_count + 0.5, 0.5), xlim=(-1.35, len(AXIS_TITLES) + 0.35))
        panel.grid(axis="y")
    return figure
