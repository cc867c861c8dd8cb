"""`crucible solve`."""

import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.cli.options import JsonOption, ModelOption, SeedOption
from crucible.cli.output import escape_control_codes, print_json, print_table

if TYPE_CHECKING:
    from crucible.api.solving import Solution

_NO_ANSWER_LABELS = {"cap": "(truncated)", "end": "(none)", "refused": "(refused)"}


def run_solve(
    question: Annotated[str, typer.Argument(help="The question, in quotes.")],
    strategy: Annotated[
        str, typer.Option(help="Such as majority, adaptive, weighted, beam, mcts or gvr.")
    ] = "majority",
    n: Annotated[
        int | None,
        typer.Option(
            "--n", "-n", min=1, help="Samples, width, particles or simulations (8), or a harness's token cap."
        ),
    ] = None,
    study: Annotated[
        str | None, typer.Option(help="The study whose models and prompts to use. The default is the first.")
    ] = None,
    verifier: Annotated[str | None, typer.Option(help="A verifier of that study. The default is its first.")] = None,
    model: ModelOption = None,
    seed: SeedOption = 0,
    gold: Annotated[str | None, typer.Option(help="The correct answer, to grade the traces against.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run one strategy on one question, and show its answer, traces and cost."""
    from crucible.api.solving import solve

    with redirect_stdout(sys.stderr):
        solution = solve(question, strategy, n, study=study, verifier=verifier, model=model, seed=seed, gold=gold)
    if as_json:
        print_json(asdict(solution))
        return
    if chosen := next((row for row in solution.evidence if row["chosen"]), None):
        print(f"A chosen trace:\n{textwrap.indent(escape_control_codes(chosen['text'].strip()), '    ')}\n")
    if solution.status:
        _print_dialogue(solution)
    if solution.evidence:
        _print_evidence(solution)
    _print_cost(solution)
    tie_suffix = " (a tie)" if len(solution.answers) > 1 else ""
    print(f"Answer: {escape_control_codes(' or '.join(solution.answers)) or 'none was given'}{tie_suffix}")


def _format_tail(text: str, length: int) -> str:
    return " ".join(text.split())[-length:]


def _print_dialogue(solution: Solution) -> None:
    rows = [(turn["role"], str(turn["tokens"]), _format_tail(turn["text"], 90)) for turn in solution.dialogue]
    print_table(f"Dialogue, which ended as {solution.status}", ("Role", "Tokens", "Ends with"), rows, 3)


def _print_evidence(solution: Solution) -> None:
    """Print a row for each trace, and omit the columns that are empty."""
    rows = [
        (
            str(index),
            "" if row["parent"] is None else str(row["parent"]),
            (row["answer"] or _NO_ANSWER_LABELS.get(row["ending"], ""))[:30].replace("\n", " "),
            "" if row["score"] is None else f"{row['score']:.3f}",
            {True: "right", False: "wrong", None: ""}[row["correct"]],
            "chosen" if row["chosen"] else "",
            _format_tail(row["text"], 60),
        )
        for index, row in enumerate(solution.evidence)
    ]
    columns = zip(("Trace", "Continues", "Answer", "Score", "Verdict", "", "Ends with"), *rows, strict=True)
    header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
    print_table(f"Evidence: {solution.arm}, by {solution.policy}", header, rows, len(header))


def _print_cost(solution: Solution) -> None:
    from crucible.report.wording import format_count

    rows = []
    for role, usage in solution.bill.items():
        counts = [format_count(usage[key] or 0) for key in ("calls", "computed", "generated")]
        rows.append((role, *counts, "unknown" if usage["flops"] is None else f"{usage['flops']:.3g}"))
    print_table("Cost", ("Role", "Calls", "Tokens read", "Tokens generated", "FLOPs"), rows, 1)
