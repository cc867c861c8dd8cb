"""The empirical coverage of the accuracy intervals, in simulated studies."""

from itertools import product

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crucible.analysis.intervals import compute_problem_interval, compute_wilson_interval
from crucible.report import canvas
from crucible.settings import Analysis, Coverage


def simulate_coverage(design: Coverage, analysis: Analysis) -> pd.DataFrame:
    """Return the coverage of two intervals for each combination of parameters in `design`.

    Each problem's success probability has a Beta distribution, which gives two seeds the specified correlation.
    """
    rng, confidence = np.random.default_rng(analysis.seed), analysis.confidence
    rows = []
    for problem_count, accuracy, correlation in product(design.problems, design.accuracies, design.correlations):
        concentration, shape = 1 / correlation - 1, (design.trials, problem_count)
        probabilities = rng.beta(accuracy * concentration, (1 - accuracy) * concentration, shape)
        means = (rng.random((design.seeds, *shape)) < probabilities).mean(axis=0)
        run_count = np.array(problem_count * design.seeds)
        intervals = {
            "problems": compute_problem_interval(means, confidence),
            "seeds as trials": compute_wilson_interval(means.mean(axis=1), run_count, confidence),
        }
        for unit, (low, high) in intervals.items():
            rows.append((problem_count, accuracy, correlation, unit, ((low <= accuracy) & (accuracy <= high)).mean()))
    return pd.DataFrame(rows, columns=["problems", "accuracy", "correlation", "unit", "coverage"])


def plot_coverage(table: pd.DataFrame, confidence: float) -> Figure:
    """Plot `table` from `simulate_coverage`, with one panel per problem count and a line at `confidence`."""
    groups = table.assign(accuracy=table["accuracy"].map("{:.0%}".format)).groupby("problems")
    style = {"hue": "unit", "style": "accuracy", "markers": True, "palette": "colorblind"}
    with canvas.apply_style():
        figure, panels = canvas.create_panels(len(groups), 3.2)
        for panel, (problem_count, group) in zip(panels, groups, strict=True):
            panel.axhline(confidence, color="0.3", linewidth=0.8)
            sns.lineplot(group, x="correlation", y="coverage", ax=panel, **style)
            panel.set(title=f"{problem_count} problems", xlabel="Correlation between seeds", ylabel="Coverage")
            panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        canvas.add_shared_legend(figure, panels, 7)
    return figure
