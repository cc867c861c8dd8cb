"""The tables of a harness report."""

from dataclasses import dataclass

import pandas as pd

from crucible.analysis.harnesses import ARM_KEYS, count_statuses, estimate_gains, estimate_review_rates
from crucible.analysis.pools import get_privileged_mask
from crucible.report import wording
from crucible.report.tables import format_series_name
from crucible.settings import Analysis

_BASELINE_TITLES = {"direct": "Over direct", "voting": "Over voting, at equal cost"}
_MEASURE_TITLES = {
    "accepts_right": "Accepts right",
    "accepts_wrong": "Accepts wrong",
    "fixes": "Fixes wrong",
    "breaks": "Breaks right",
}


@dataclass(frozen=True)
class HarnessReport:
    """The tables from `analysis.harnesses`. The field names are JSON keys and CSV file names."""

    gains: pd.DataFrame
    statuses: pd.DataFrame
    behaviour: pd.DataFrame | None
    """The review rates. None for an experiment index, whose cells grade only the last candidate."""

    @classmethod
    def from_runs(
        cls, runs: pd.DataFrame, cells: pd.DataFrame, reviews: pd.DataFrame | None, analysis: Analysis, axis: str
    ) -> HarnessReport:
        """Build the report of a source.

        Args:
            runs: Its table of runs, including the baselines `direct` and `majority` if it has them.
            cells: One row per harness run.
            reviews: One row per review, or None if they are unavailable.
            analysis: The confidence level, resample count and seed.
            axis: The cost column on which arms are matched with voting.

        Returns:
            The report.
        """
        behaviour = None if reviews is None else estimate_review_rates(reviews, analysis)
        return cls(estimate_gains(runs, cells, analysis, axis), count_statuses(cells), behaviour)

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        """The non-empty tables by name, each with a column privileged."""
        tables = {name: table for name, table in vars(self).items() if table is not None and len(table)}
        return {name: table.assign(privileged=get_privileged_mask(table)) for name, table in tables.items()}

    @property
    def formatted_tables(self) -> dict[str, pd.DataFrame]:
        """The tables for display, by name, with one row per arm."""
        statuses = self.statuses.set_index(ARM_KEYS).rename(columns=str.capitalize).astype(str)
        tables = {"statuses": self._label_arms(statuses)}
        if len(self.gains):
            texts = self.gains.apply(wording.format_difference, axis=1)
            tables["gains"] = self._pivot_texts(self.gains, "baseline", texts, _BASELINE_TITLES)
        if self.behaviour is not None and len(self.behaviour):
            texts = self.behaviour.apply(_format_rate, axis=1)
            tables["behaviour"] = self._pivot_texts(self.behaviour, "measure", texts, _MEASURE_TITLES)
        return tables

    def _pivot_texts(self, table: pd.DataFrame, column: str, texts: pd.Series, titles: dict[str, str]) -> pd.DataFrame:
        wide = table.assign(text=texts).pivot_table("text", ARM_KEYS, column, aggfunc="first", sort=False)
        return self._label_arms(wide[[name for name in titles if name in wide]].rename(columns=titles))

    def _label_arms(self, table: pd.DataFrame) -> pd.DataFrame:
        has_several_caps = bool(self.statuses["strategy"].duplicated().any())
        names = [format_series_name(strategy, "") + f", cap {n}" * has_several_caps for strategy, n in table.index]
        return table.set_axis(pd.Index(names, name="Arm")).rename_axis(columns=None).reset_index()


def _format_rate(row: pd.Series) -> str:
    if not row["cases"]:
        return wording.UNKNOWN
    low, high = (f"{wording.round_stably(100 * row[bound], 0):.0f}" for bound in ("low", "high"))
    return f"{row['hits']} of {row['cases']} ({low} to {high}%)"
