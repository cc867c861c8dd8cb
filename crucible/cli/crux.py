"""`crucible crux`."""

import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.cli.options import JsonOption, ModelOption, SeedOption
from crucible.cli.output import escape_control_codes, print_json

if TYPE_CHECKING:
    from crucible.api.debating import Argument


def run_crux(
    question: Annotated[str, typer.Argument(help="An open question, in quotes.")],
    position: Annotated[list[str], typer.Option(help="A position on the question. Give exactly two.")],
    n: Annotated[int, typer.Option("--n", "-n", help="The maximum number of samples to reach both positions.")] = 8,
    study: Annotated[str | None, typer.Option(help="The study whose policy to use. The default is the first.")] = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Show the step at which an argument for each of two positions commits to it. No model judges the steps."""
    from crucible.api.debating import find_crux

    with redirect_stdout(sys.stderr):
        arguments = find_crux(question, position, n, study=study, model=model, seed=seed)
    if as_json:
        print_json(list(map(asdict, arguments)))
    elif arguments:
        for argument in arguments:
            print(escape_control_codes(_format_argument(argument)))
        print("Each test was one continuation, classified by the position in its last line. You judge the two steps.")
    else:
        print(f"In {n} samples the model did not argue for both positions. Raise -n, or try another --model.")


def _format_argument(argument: Argument) -> str:
    lines = [f"For: {argument.position}"]
    for index, step in enumerate(argument.steps):
        lines.append(f"{'crux >' if index == argument.crux else '':6} {step or '(ends)'}")
    conclusion = f"reached: {argument.instead_reaches}" if argument.instead_reaches else "reached neither position."
    lines += [f"With that step resampled, it {conclusion}", textwrap.indent(argument.instead, " " * 7), ""]
    return "\n".join(lines)
