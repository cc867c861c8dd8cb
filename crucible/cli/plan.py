"""`crucible plan`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.cli import source_options
from crucible.cli.options import ColumnOption, JsonOption
from crucible.cli.output import print_json, print_message
from crucible.core import CrucibleError

if TYPE_CHECKING:
    from crucible.api.plans import Price


def run_plan(
    sources: source_options.SourcesArgument,
    budget: Annotated[float | None, typer.Option(help="The mean cost per problem, such as 2e12 or 4000.")] = None,
    accuracy: Annotated[str | None, typer.Option(help="The target accuracy, such as 0.6 or 60%.")] = None,
    axis: source_options.AxisOption = None,
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="GENERATED[,READ]", help="The price per million tokens. Give one, or one per source."),
    ] = None,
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
    """Recommend a strategy and its size, for a budget or for a target accuracy."""
    from crucible.api.plans import build_plans

    target_accuracy = None if accuracy is None else _parse_accuracy(accuracy)
    prices = [_parse_price(text) for text in price or ()]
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
    plans = build_plans(opened_sources, budget, target_accuracy, axis, prices)
    printed_count = sum(len(source.warnings) for source in opened_sources)
    for warning in plans.remarks[printed_count:]:
        print_message(warning)
    if as_json:
        print_json(asdict(plans))
    else:
        print(plans)


def _parse_accuracy(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise CrucibleError(f"--accuracy takes a fraction such as 0.6, or 60%; got {text!r}.") from None


def _parse_price(text: str) -> Price:
    generated_price, _, read_price = text.partition(",")
    try:
        return float(generated_price), float(read_price) if read_price else None
    except ValueError:
        raise CrucibleError(f"--price takes GENERATED or GENERATED,READ, such as 0.6,0.15; got {text!r}.") from None
