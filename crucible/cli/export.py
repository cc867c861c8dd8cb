"""`crucible export`."""

import json
from typing import Annotated

import typer


def run_export(
    study: Annotated[str, typer.Argument(help="A study in params.yaml.")],
    arm: Annotated[list[str] | None, typer.Option(help="Export only this arm, such as 'beam(step)@4'.")] = None,
) -> None:
    """Print each recorded decision as a line of JSON: its state, action and outcome."""
    from crucible.api.exporting import iter_study_decisions

    for decision in iter_study_decisions(study, arm or ()):
        print(json.dumps(decision))
