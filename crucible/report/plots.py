"""Plots of curves and differences."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crucible.report import canvas, wording
from crucible.report.tables import NO_LABELS, expand_seeds, format_series_names

_HOLLOW_STYLE: dict[str, Any] = {"markersize": 5, "markerfacecolor": "white", "linestyle": ":", "linewidth": 1}


def curve(points: pd.DataFrame, axis: str = "flops", labels: Mapping[str, str] = NO_LABELS) -> Figure:
    """Plot accuracy against cost, with one panel per verifier. Arrows show the cost that the verifier adds.

    Args:
        points: A table from `intervals.curve`.
        axis: The cost column. If any cost is unknown or zero, the budget `n` is used.
        labels: Display names by verifier name.

    Returns:
        The figure.
    """
    axis = axis if (points[axis] > 0).all() else "n"
    verifier_column = canvas.COST_AXES[axis][1]
    verifiers = sorted(set(points["verifier"]) - {""}) or [""]
    with canvas.apply_style():
        figure, panels = canvas.create_panels(len(verifiers), 4.4)
        for panel, verifier in zip(panels, verifiers, strict=True):
            for strategy, series in points[points["verifier"].isin(["", verifier])].groupby("strategy", sort=False):
                _draw_series(panel, series, str(strategy), axis, verifier_column)
            is_competitor = (points["verifier"] == verifier) & ~points["privileged"]
            if verifier and verifier_column and is_competitor.any():
                panel.plot([], [], color="0.3", marker="s", label="if the verifier were free", **_HOLLOW_STYLE)
            panel.set(title=labels.get(verifier, verifier))
            canvas.set_accuracy_axes(panel, axis)
            canvas.hide_inner_labels(panel)
        canvas.add_shared_legend(figure, panels, 5 if len(panels) > 1 else 3)
    return figure


def _draw_line(panel: Axes, series: pd.DataFrame, axis: str, **style: Any) -> None:
    """Draw accuracy in order of cost. Points with equal cost are averaged."""
    accuracy = series["accuracy"].groupby(series[axis].to_numpy(float)).mean()
    panel.plot(accuracy.index, accuracy, markeredgewidth=0.75, markeredgecolor="white", **style)


def _draw_series(panel: Axes, series: pd.DataFrame, strategy: str, axis: str, verifier_column: str | None) -> None:
    colour, marker = canvas.get_strategy_style(strategy)
    if series["privileged"].any():
        _draw_line(panel, series, axis, color=colour, linestyle="--", label=f"{strategy} (privileged ceiling)")
        return
    _draw_line(panel, series, axis, color=colour, marker=marker, markersize=6, linewidth=1.8, label=strategy, zorder=3)
    costs, accuracies = series[axis], series["accuracy"]
    panel.fill_between(costs, series["low"], series["high"], color=colour, alpha=0.08, linewidth=0)
    if strategy == "majority":
        for n, point in zip(series["n"], zip(costs, accuracies, strict=True), strict=True):
            panel.annotate(str(n), point, (0, -12), textcoords="offset points", ha="center", color=colour, size=8)
    elif verifier_column and series["verifier"].any():
        policy_costs = costs - series[verifier_column]
        panel.plot(policy_costs, accuracies, color=colour, marker=marker, **_HOLLOW_STYLE)
        arrow = {"arrowstyle": "->", "color": colour, "alpha": 0.6, "linewidth": 0.7, "shrinkA": 4, "shrinkB": 4}
        for start, end, accuracy in zip(policy_costs, costs, accuracies, strict=True):
            panel.annotate("", (end, accuracy), (start, accuracy), arrowprops=arrow)


def ladder(
    points: pd.DataFrame, axis: str = "flops", labels: Mapping[str, str] = NO_LABELS, rival: pd.DataFrame | None = None
) -> Figure:
    """Plot every series on one cost axis.

    Args:
        points: A table from `intervals.curve`. Each value of the optional column `panel` gets its own panel.
        axis: The cost column.
        labels: Display names by verifier name.
        rival: The points of one series of another policy, with its display name in the column `line`.

    Returns:
        The figure.
    """
    points = points.assign(series=format_series_names(points, labels), panel=points.get("panel", ""))
    groups = points.groupby("panel", sort=False)
    linestyles = dict(zip(sorted(set(points["verifier"]) - {""}), cycle(["-", "-.", ":"]), strict=False))
    with canvas.apply_style():
        figure, panels = canvas.create_panels(len(groups), 5 if len(groups) == 1 else 4, columns=3, width=9)
        for panel, (title, group) in zip(panels, groups, strict=True):
            for name, series in group.groupby("series", sort=False):
                first, bounds = series.iloc[0], (series[axis], series["low"], series["high"])
                colour, marker = canvas.get_strategy_style(first["strategy"])
                style = {"marker": marker, "markersize": 7, "linestyle": linestyles.get(first["verifier"], "-")}
                style = {"linestyle": "--"} if first["privileged"] else style
                _draw_line(panel, series, axis, color=colour, label=name, **style)
                if first["strategy"] == "majority":
                    panel.fill_between(*bounds, color=colour, alpha=0.1, linewidth=0)
                elif not first["pool"]:
                    panel.vlines(*bounds, color=colour, alpha=0.45, linewidth=0.8)
            if rival is not None:
                _draw_rival(panel, rival[rival["panel"] == title] if title else rival, axis)
            panel.set(title=title)
            canvas.set_accuracy_axes(panel, axis)
            canvas.hide_inner_labels(panel)
        canvas.add_shared_legend(figure, panels, 3)
    return figure


def _draw_rival(panel: Axes, series: pd.DataFrame, axis: str) -> None:
    label = series["line"].iloc[0]
    panel.plot(series[axis], series["accuracy"], color="darkred", marker="*", markersize=12, label=label)
    panel.vlines(series[axis], series["low"], series["high"], color="darkred", alpha=0.6, linewidth=0.9)


def plot_seeds(points: pd.DataFrame, labels: Mapping[str, str] = NO_LABELS) -> Figure:
    """Plot one curve per seed, with one panel per series.

    Args:
        points: A table from `intervals.curve`.
        labels: Display names by verifier name.

    Returns:
        The figure.
    """
    import seaborn as sns  # Slow to import, and no other plot needs it.

    table = expand_seeds(points)
    table = table.assign(series=format_series_names(table, labels), seed="seed " + table["seed"].astype(str))
    groups = table.groupby("series", sort=False)
    with canvas.apply_style():
        figure, panels = canvas.create_panels(len(groups), 2.5, columns=3)
        for panel, (name, series) in zip(panels, groups, strict=True):
            sns.lineplot(series, x="n", y="accuracy", hue="seed", marker="o", palette="colorblind", ax=panel)
            panel.set(title=name, xlabel="Budget n", ylabel="Accuracy")
            panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            canvas.set_log2_axis(panel)
        canvas.add_shared_legend(figure, panels, 6)
    return figure


def plot_differences(
    table: pd.DataFrame, labels: Mapping[str, str] = NO_LABELS, xlabel_suffix: str = "over majority"
) -> Figure:
    """Plot differences in percentage points, with one panel per basis of comparison.

    Args:
        table: A table from `differences.against`.
        labels: Display names by verifier name.
        xlabel_suffix: The text after "Points gained" on the x-axis.

    Returns:
        The figure.
    """
    table = table.sort_values(["verifier", "strategy", "n"], kind="stable")
    names = [f"{name}, n = {n}" for name, n in zip(format_series_names(table, labels), table["n"], strict=True)]
    row_names = list(dict.fromkeys(names))
    colours = [canvas.get_strategy_style(strategy)[0] for strategy in table["strategy"]]
    table = table.assign(row=[row_names.index(name) for name in names], colour=colours)
    table.loc[wording.is_unbounded(table), ["difference", "low", "high"]] = float("nan")
    bases = sorted(set(table["basis"]), reverse=True)
    dot_style: dict[str, Any] = {"edgecolor": "white", "linewidth": 0.384, "zorder": 3}
    note_style: dict[str, Any] = {"ha": "right", "va": "center", "color": "0.5", "size": 8}
    with canvas.apply_style():
        figure, panels = canvas.create_panels(len(bases), 1.2 + 0.22 * len(row_names))
        for panel, basis in zip(panels, bases, strict=True):
            rows = table[table["basis"] == basis]
            panel.axvline(0, color="0.3", linewidth=0.8)
            panel.hlines(rows["row"], 100 * rows["low"], 100 * rows["high"], colors=list(rows["colour"]))
            if len(known := rows.dropna(subset="difference")):
                panel.scatter(100 * known["difference"], known["row"], c=list(known["colour"]), **dot_style)
            for row in rows.loc[rows["difference"].isna(), "row"]:
                panel.annotate("out of range", (0, row), (-4, 0), textcoords="offset points", **note_style)
            panel.set(title=basis[0].upper() + basis[1:], xlabel=f"Points gained {xlabel_suffix}", ylabel="")
            panel.set(yticks=range(len(row_names)), yticklabels=row_names, ylim=(len(row_names) - 0.4, -0.6))
    return figure


def notice(text: str) -> Figure:
    """Create a placeholder for a figure whose study is not recorded.

    Args:
        text: The message to show.

    Returns:
        A small figure that contains only `text`.
    """
    figure = Figure(figsize=(4, 0.5))
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure
