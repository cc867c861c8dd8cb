"""`crucible curve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.cli import source_options
from crucible.cli.options import ColumnOption, JsonOption
from crucible.cli.output import print_frame, print_json, print_message

if TYPE_CHECKING:
    from crucible.api.curves import Curve

_HARNESS_TABLE_TITLES = {
    "statuses": "how the trajectories ended",
    "gains": "points gained by each harness, paired {intervals}",
    "behaviour": "candidates accepted, fixed and broken, {intervals}",
}


def run_curve(
    sources: source_options.SourcesArgument,
    out: Annotated[Path | None, typer.Option(help="Also write CSV tables and figures to this directory.")] = None,
    axis: source_options.AxisOption = None,
    regrade: source_options.RegradeOption = False,
    column: ColumnOption = None,
    combine: source_options.CombineOption = None,
    first: source_options.FirstOption = None,
    join: source_options.JoinOption = False,
    despite: source_options.DespiteOption = None,
    answer_type: source_options.AnswerTypeOption = None,
    answer_pattern: source_options.AnswerPatternOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print accuracy against compute, with intervals over problems and paired differences against majority voting."""
    from crucible.api.curves import Curve, write_curves

    opened_sources = source_options.open_sources_from_options(
        sources,
        column,
        despite,
        regrade=regrade,
        combine=combine,
        first=first,
        join=join,
        answer_type=answer_type,
        answer_pattern=answer_pattern,
    )
    curves = [Curve.from_source(source, axis) for source in opened_sources]
    if out:
        write_curves(curves, out)
        print_message(f"Wrote tables and figures to {out}.")
    if as_json:
        print_json([row for curve in curves for row in curve.rows()])
        return
    for curve in curves:
        _print_curve(curve)


def _print_curve(curve: Curve) -> None:
    from crucible.report import tables

    intervals = f"{100 * curve.confidence:g}% intervals over problems"
    print_frame(f"{curve.source}: accuracy in percent, {intervals}", tables.readable_curve(curve.points))
    if len(curve.differences):
        title = f"{curve.source}: points gained over majority, matching {curve.axis}, paired {intervals}"
        print_frame(title, tables.readable_differences(curve.differences))
    if curve.harnesses:
        for name, frame in curve.harnesses.formatted_tables.items():
            print_frame(f"{curve.source}: {_HARNESS_TABLE_TITLES[name].format(intervals=intervals)}", frame)
