"""The style, panels and axes that all figures share, and deterministic saving."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter, PercentFormatter

# These are seaborn's "whitegrid" style, "paper" context and "colorblind" palette. Importing seaborn takes a second.
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(["axes.labelcolor", "text.color", "xtick.color", "ytick.color"], "0.15"),
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize", "legend.title_fontsize"], 12 * 0.8 * 1.05),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 11 * 0.8 * 1.05),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size", "lines.markersize"], 6 * 0.8),
    **dict.fromkeys(["axes.axisbelow", "axes.grid", "patch.force_edgecolor"], True),
    **dict.fromkeys(["xtick.bottom", "ytick.left", "legend.frameon", "text.parse_math"], False),
    **dict.fromkeys(["figure.facecolor", "axes.facecolor", "patch.edgecolor"], "white"),
    "axes.edgecolor": "0.8",
    "axes.linewidth": 1,
    "axes.titley": 1,  # A fixed title position skips a slow overlap check.
    "font.family": ["DejaVu Sans"],
    "grid.color": "0.92",
    "lines.linewidth": 1.5 * 0.8,
    "lines.solid_capstyle": "round",
    "patch.linewidth": 0.8,
    "svg.hashsalt": "crucible",
}
PALETTE = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#ca9161", "#fbafe4", "#949494", "#ece133", "#56b4e9"]
_STRATEGY_STYLES = {
    "majority": (PALETTE[0], "o"),
    "adaptive": (PALETTE[9], "v"),
    "weighted": (PALETTE[3], "s"),
    "best_of_n": (PALETTE[2], "^"),
    "beam": (PALETTE[4], "D"),
    "mcts": ("0.1", "P"),
    "dvts": (PALETTE[1], "X"),
    "particles": (PALETTE[5], "p"),
    "oracle": ("0.5", "o"),
}
COST_AXES = {
    "flops": ("FLOPs per problem", "verifier_flops"),
    "flops_submitted": ("FLOPs per problem, with no prefix reuse", None),
    "tokens": ("Tokens per problem", "verifier_tokens"),
    "n": ("Samples (cost unknown)", None),
}
"""Maps a cost column to its axis label and to the column that holds the verifier's part of the cost."""


def apply_style() -> AbstractContextManager[None]:
    """Return a context manager that sets the style. Create every figure inside it."""
    return matplotlib.rc_context(_STYLE)


def get_strategy_style(strategy: str) -> tuple[str, str]:
    """Return the colour and marker of `strategy`."""
    return _STRATEGY_STYLES.get(strategy, (PALETTE[6], "h"))


def create_panels(
    count: int, height: float, *, columns: int = 2, width: float | None = None
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its `count` panels, which share axes. `height` is per row, in inches."""
    column_count = min(count, columns)
    row_count = -(-count // column_count)
    figure = Figure((width or (9 if column_count > 1 else 6), height * row_count), layout="constrained")
    panels = list(figure.subplots(row_count, column_count, sharex=True, sharey=True, squeeze=False).flat)
    for unused in panels[count:]:
        unused.remove()
    return figure, panels[:count]


def set_log2_axis(panel: Axes) -> None:
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter(FuncFormatter(lambda n, _: f"{n:g}"))


def set_accuracy_axes(panel: Axes, axis: str) -> None:
    """Put accuracy on the y-axis of `panel`, and the cost `axis` on a logarithmic x-axis."""
    panel.set(xlabel=COST_AXES[axis][0], ylabel="Accuracy")
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    if axis == "n":
        set_log2_axis(panel)
    else:
        panel.set_xscale("log")
        panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())


def hide_inner_labels(panel: Axes) -> None:
    """Show each axis label of `panel` only if that axis has tick labels."""
    for axis in (panel.xaxis, panel.yaxis):
        axis.label.set_visible(axis.majorTicks[0].label1.get_visible())


def add_shared_legend(figure: Figure, panels: list[Axes], column_count: int) -> None:
    """Replace the legends of `panels` with one below them."""
    handles_by_label: dict[str, Any] = {}
    for panel in panels:
        handles, labels = panel.get_legend_handles_labels()
        handles_by_label.update(zip(labels, handles, strict=True))
        if legend := panel.get_legend():
            legend.remove()
    figure.legend([*handles_by_label.values()], [*handles_by_label], loc="outside lower center", ncols=column_count)


def save_figure(figure: Figure, path: Path) -> None:
    """Write `figure` to `path`, as SVG or PNG by its suffix, with the same bytes on every run."""
    with apply_style():
        metadata = {"Date": None, "Creator": None} if path.suffix == ".svg" else {"Software": None}
        figure.savefig(path, dpi=150, metadata=metadata)
