"""The options with which `curve` and `plan` open their sources. `ImportOptions` validates their values."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from crucible.cli.options import parse_renames
from crucible.cli.output import print_message
from crucible.core.answer_formats import format_answer_types

if TYPE_CHECKING:
    from crucible.api.source import Source

SourcesArgument = Annotated[
    list[str], typer.Argument(help="Studies in params.yaml, sample files, or directories of sample files.")
]
RegradeOption = Annotated[bool, typer.Option("--regrade", help="Ignore stored labels, and grade every sample again.")]
AxisOption = Annotated[
    Literal["flops", "flops_submitted", "tokens"] | None,
    typer.Option(help="The cost to count. The default is flops for a study, and tokens for a file."),
]
CombineOption = Annotated[
    str | None,
    typer.Option(
        metavar="METHOD", help="How to combine a file's step scores: min (the default), product, mean or last."
    ),
]
FirstOption = Annotated[int | None, typer.Option(min=1, metavar="N", help="Keep only each pool's first N samples.")]
JoinOption = Annotated[bool, typer.Option("--join", help="Treat the files as seeds or parts of one run.")]
DespiteOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CHECK", help="Continue if this data check fails: misfiled, duplicates, beams, answers or reward."
    ),
]
AnswerTypeOption = Annotated[
    str | None,
    typer.Option(metavar="TYPE", help=f"A file's answer type: {format_answer_types()}. By default it is inferred."),
]
AnswerPatternOption = Annotated[
    str | None, typer.Option(metavar="REGEX", help="Extract a file's answers with this. Its last match is the answer.")
]


def open_sources_from_options(
    names: list[str], column: list[str] | None, despite: list[str] | None, **options: Any
) -> list[Source]:
    """Open the sources `names` and print their warnings. `options` are the other fields of `ImportOptions`."""
    from crucible.api.source_loading import open_sources
    from crucible.importers.columns import COLUMNS
    from crucible.importers.options import ImportOptions

    sources = open_sources(names, ImportOptions(parse_renames(column, COLUMNS), despite=despite or (), **options))
    for source in sources:
        for warning in source.warnings:
            print_message(f"{source.name}: {warning}")
    return sources
