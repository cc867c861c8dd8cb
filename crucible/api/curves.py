"""A source's accuracy curve and its differences from majority voting, as rows, tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from crucible.analysis import intervals
from crucible.analysis.differences import against
from crucible.api.source import Source
from crucible.api.source_loading import SourceSpec, open_sources
from crucible.core import CrucibleError
from crucible.importers.options import ImportOptions
from crucible.report import tables
from crucible.report.harnesses import HarnessReport

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINT_KEYS = ("strategy", "verifier", "n")
_DIFFERENCE_FIELDS = ("difference", "low", "high", "problems")


@dataclass(frozen=True)
class Curve:
    """Accuracy against compute, for one study or one imported run.

    Attributes:
        source: The study's name, or the file's path.
        axis: The cost on which strategies are matched: `flops`, `flops_submitted` or `tokens`.
        confidence: The level of every interval, such as 0.95.
        points: A row for each strategy, verifier and budget `n`, with `accuracy`, `low`, `high` and the mean costs.
        differences: Each point minus `majority`, paired by problem, on the same samples and at matched compute.
        remarks: Warnings about the source. Read them before you use the result.
        disputes: The samples whose stored label the grader disagrees with.
        harnesses: The gains, statuses and behaviour of the harness arms, or None if there are none.
    """

    source: str
    axis: str
    confidence: float
    points: pd.DataFrame
    differences: pd.DataFrame
    remarks: list[str]
    disputes: pd.DataFrame
    harnesses: HarnessReport | None
    _ladder_runs: pd.DataFrame | None = field(repr=False)

    @classmethod
    def from_source(cls, source: Source, axis: str | None) -> Curve:
        """Estimate the curve of `source`, with costs on `axis`, or on the source's default axis if that is None."""
        runs, analysis, axis = source.runs, source.analysis, source.resolve_axis(axis)
        points = intervals.curve(runs, analysis.confidence).assign(policy=source.policy)
        harnesses = None
        if source.cells is not None:
            harnesses = HarnessReport.from_runs(runs, source.cells, source.reviews, analysis, axis)
        has_ladder = (source.is_study or harnesses) and (runs["pool"] == 0).any()
        return cls(
            source=source.name,
            axis=axis,
            confidence=analysis.confidence,
            points=points,
            differences=against(runs, analysis, axis=axis),
            remarks=source.warnings,
            disputes=source.disputes,
            harnesses=harnesses,
            _ladder_runs=runs if has_ladder else None,
        )

    @cached_property
    def ladder(self) -> pd.DataFrame | None:
        """The points of all strategies on the problems that all of them ran, if there is a step search or a harness."""
        if self._ladder_runs is None:
            return None
        shared_runs = intervals.on_shared_problems(self._ladder_runs)
        return intervals.curve(shared_runs, self.confidence) if len(shared_runs) else None

    def rows(self) -> list[dict[str, Any]]:
        """Return the rows that `crucible curve --json` prints: one for each point, with None for an unknown value."""
        rows = tables.to_records(self.points.assign(source=self.source))
        differences = tables.to_records(self.differences)
        harness_frames = self.harnesses.frames if self.harnesses else {}
        for row in rows:
            row["against_majority"] = {
                difference["basis"].replace(" ", "_"): {name: difference[name] for name in _DIFFERENCE_FIELDS}
                for difference in differences
                if all(difference[name] == row[name] for name in _POINT_KEYS)
            }
            for name, frame in harness_frames.items():
                arm_rows = frame[(frame["strategy"] == row["strategy"]) & (frame["n"] == row["n"])]
                row[name] = tables.to_records(arm_rows.drop(columns=["strategy", "n", "privileged"]))
            row["remarks"] = self.remarks
        return rows

    def figures(self) -> dict[str, Figure]:
        """Return the figures that apply, by name: `curve`, `seeds`, `ladder`, `harnesses` and `differences`."""
        from crucible.report import harness_plots, plots  # They import matplotlib, which is slow.

        harness_arms = self.harnesses.statuses["strategy"] if self.harnesses else pd.Series(dtype=str)
        search_points = self.points[~self.points["strategy"].isin(harness_arms)]
        figures = {}
        if len(search_points):
            pool_points = search_points[search_points["pool"] > 0]
            figures["curve"] = plots.curve(pool_points if len(pool_points) else search_points, self.axis)
            figures["seeds"] = plots.plot_seeds(search_points)
        if self.ladder is not None and (search_points["pool"] == 0).any():
            figures["ladder"] = plots.ladder(self.ladder[~self.ladder["strategy"].isin(harness_arms)], self.axis)
        if self.ladder is not None and len(harness_arms):
            figures["harnesses"] = harness_plots.plot_harness_arms(self.ladder, harness_arms, self.axis)
        if self.differences["difference"].notna().any():
            figures["differences"] = plots.plot_differences(self.differences)
        for figure in figures.values():
            figure.suptitle(Path(self.source).name, parse_math=False)
        return figures


def curve(*sources: SourceSpec, axis: str | None = None, **options: Any) -> Curve:
    """Estimate accuracy against compute for one run, as `crucible curve` does.

    Args:
        *sources: A study's name, the path of a sample file or of a directory, or a frame with a row for each sample.
            Several are allowed if they are parts of one run.
        axis: `flops`, `flops_submitted` or `tokens`. The default is `flops` if they are known.
        **options: How to read the sources: `columns` (a mapping from our names to the file's), `regrade`, `combine`,
            `first`, `join`, `despite` (a list of checks), `answer_type` and `answer_pattern`.

    Returns:
        The points, their differences from majority voting, and any warnings.

    Raises:
        CrucibleError: If a source cannot be read or fails a data check, or if the sources are several runs.
    """
    opened_sources = open_sources(sources, ImportOptions(**options))
    if len(opened_sources) > 1:
        raise CrucibleError(
            f"sources are several runs ({', '.join(source.name for source in opened_sources)}); expected one. "
            "Pass them one at a time, or pass join=True if they are one run."
        )
    return Curve.from_source(opened_sources[0], axis)


def write_curves(curves: Sequence[Curve], output_directory: Path) -> None:
    """Write the tables of all `curves` as CSV files, and the figures of each as SVG and PNG files.

    Args:
        curves: If there are several, each figure's file name ends with the curve's number, counting from 1.
        output_directory: It is created if it does not exist.

    Raises:
        CrucibleError: If a table would overwrite a source, or if writing fails.
    """
    from crucible.report.canvas import save_figure  # It imports matplotlib, which is slow.

    frames_by_path = {output_directory / f"{name}.csv": frames for name, frames in _collect_frames(curves).items()}
    source_names = [curve.source for curve in curves]
    source_paths = {Path(name).resolve() for name in source_names}
    if conflict := next((path for path in frames_by_path if path.resolve() in source_paths), None):
        raise CrucibleError(f"--out would write over the source {conflict}. Name another directory.")
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        for path, frames in frames_by_path.items():
            tables.write_csv(pd.concat(frames, keys=source_names, names=["source"]).reset_index("source"), path)
        for number, curve in enumerate(curves, 1):
            suffix = f"-{number}" if len(curves) > 1 else ""
            for name, figure in curve.figures().items():
                for extension in ("svg", "png"):
                    save_figure(figure, output_directory / f"{name}{suffix}.{extension}")
    except OSError as error:
        raise CrucibleError(f"Could not write to {output_directory}: {error}.") from None


def _collect_frames(curves: Sequence[Curve]) -> dict[str, list[pd.DataFrame]]:
    """Return, by table name, one frame for each of `curves`."""
    frames = {
        "curve": [curve.points.drop(columns="by_seed") for curve in curves],
        "seeds": [tables.expand_seeds(curve.points) for curve in curves],
        "differences": [curve.differences.assign(axis=curve.axis) for curve in curves],
        "disputes": [curve.disputes for curve in curves],
    }
    harness_frames = [curve.harnesses.frames if curve.harnesses else {} for curve in curves]
    for name in ("gains", "statuses", "behaviour"):
        if any(name in curve_frames for curve_frames in harness_frames):
            frames[name] = [curve_frames.get(name, pd.DataFrame()) for curve_frames in harness_frames]
    return frames
