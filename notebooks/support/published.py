"""Format and plot the aggregates that the stage `import-published` computes from other authors' runs."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from crucible.report import canvas, wording

BENCHMARK_TITLES = {"math500": "MATH-500", "aime2024": "AIME 2024", "aime2025": "AIME 2025"}
CONCLUSIONS = {
    "headroom": ("The oracle at {n} is far above one sample", 1),
    "same_samples": ("The reward model beats a vote on the same {n} samples", 1),
    "matched": ("Its best of {n} is about level with a vote of equal cost", 0),
    "big_over_votes": ("One sample of the big model beats the small one's vote of equal cost", 1),
    "big_over_picks": ("It also beats the small one's best-of-N of equal cost", 1),
}
"""The conclusions of the source qwen1.5b-skywork, paraphrased, each with the sign of the difference that it implies."""
TARGET_SAVING = 10
"""The stopping rule's target ratio of the full vote's tokens to its own."""
TARGET_LOSS = 0.003
"""The stopping rule's target for the largest loss of accuracy."""


def format_conclusion_table(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Return a verdict on each conclusion in `comparisons`. It stands only if it holds under both sets of labels."""
    rows = []
    for (name, n), group in comparisons.groupby(["contest", "n"], sort=False):
        statement, expected_sign = CONCLUSIONS[name]
        signs = set((group["low"] > 0).astype(int) - (group["high"] < 0))
        agreement = "stands" if expected_sign else "consistent"
        verdict = agreement if signs == {expected_sign} else "open" if 0 in signs else "does not stand"
        rows.append((statement.format(n=n), *group.apply(wording.format_difference, axis=1), verdict))
    return pd.DataFrame(rows, columns=["Their conclusion", "Their labels", "Our grader's", "Verdict"])


def format_reported_table(counts: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """Compare the reported and recomputed `counts`, on each pool's first samples, with the curve `points`."""
    table = counts.merge(points, on=["strategy", "n"]).sort_values(["privileged", "strategy", "n"])
    return pd.DataFrame(
        {
            "Strategy": table["strategy"].where(~table["privileged"], table["strategy"] + " (privileged)"),
            "n": table["n"],
            "Reported": (table["reported"] / table["runs"]).map(wording.percent),
            "Recomputed": (table["recomputed"] / table["runs"]).map(wording.percent),
            "All subsets": table.apply(wording.accuracy, axis=1).str.replace("%", ""),
        }
    )


def format_stopping_table(table: pd.DataFrame) -> pd.DataFrame:
    """Format the rows of aggregates/stopping.csv in `table` for display."""
    table = table.sort_values("benchmark", key=lambda names: names.map(list(BENCHMARK_TITLES).index), kind="stable")
    return pd.DataFrame(
        {
            "Problems": table["benchmark"].map(BENCHMARK_TITLES),
            "Model": table["model"] + table["tuned_on"].map({True: " (tuned on)", False: ""}),
            "Full vote": table["majority"].map(wording.percent),
            "Times fewer tokens": table["saving"].map(format_ratio),
            "Points gained": table.apply(wording.format_difference, axis=1),
        }
    )


def format_ratio(ratio: float) -> str:
    return f"{wording.round_stably(ratio, 1):.1f}"


def plot_trade_off(table: pd.DataFrame) -> Figure:
    """Plot the accuracy change against the token saving, with one marker for each rule and model in `table`."""
    style = {"hue": "rule", "style": "rule", "palette": "colorblind", "s": 45, "alpha": 0.85}
    with canvas.apply_style():
        figure, panels = canvas.create_panels(len(BENCHMARK_TITLES), 3.4, columns=3)
        for panel, (benchmark, title) in zip(panels, BENCHMARK_TITLES.items(), strict=True):
            rows = table[table["benchmark"] == benchmark]
            panel.axhline(0, color="0.3", linewidth=0.8)
            sns.scatterplot(rows, x="saving", y=100 * rows["difference"], ax=panel, **style)
            panel.set(title=title, xlabel="Times fewer tokens", ylabel="Points gained over the full vote")
        canvas.add_shared_legend(figure, panels, 4)
    return figure
