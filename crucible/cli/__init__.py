"""The command line. Each command parses its options, calls the library, and prints the result.

`crucible --help` imports every module here, so each command imports the library inside its function.
"""

import sys
from collections.abc import Callable

import typer

from crucible.cli import audit, crux, curve, export, grade, harnesses, init, lab, plan, record, solve
from crucible.cli.output import print_message
from crucible.core import CrucibleError

COMMANDS: dict[str, Callable[..., None]] = {
    "init": init.run_init,
    "record": record.run_record,
    "curve": curve.run_curve,
    "plan": plan.run_plan,
    "solve": solve.run_solve,
    "crux": crux.run_crux,
    "grade": grade.run_grade,
    "arms": harnesses.run_arms,
    "cells": harnesses.run_cells,
    "export": export.run_export,
    "audit": audit.run_audit,
    "lab": lab.run_lab,
}

app = typer.Typer(
    help="How much accuracy does test-time compute buy, with the verifier's compute counted?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for name, function in COMMANDS.items():
    app.command(name)(function)


def main() -> None:
    """Run the command in `sys.argv`. On a `CrucibleError`, print its message and exit with status 2."""
    try:
        app(prog_name="crucible")
    except CrucibleError as error:
        print_message(f"crucible: {error}")
        sys.exit(2)
