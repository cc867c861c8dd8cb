"""`crucible arms` and `crucible cells`."""

from pathlib import Path
from typing import Annotated

import typer

from crucible.cli.options import JsonOption
from crucible.cli.output import print_json, print_message, print_table


def run_arms(as_json: JsonOption = False) -> None:
    """List the harness arms. A privileged arm reads the reference, so its accuracy is a ceiling."""
    from crucible.strategies.harnesses import HARNESSES

    if as_json:
        print_json(
            [
                {"id": arm_id, "label": arm.label, "description": arm.description, "privileged": arm.privileged}
                for arm_id, arm in HARNESSES.items()
            ]
        )
    else:
        rows = [(arm_id, "privileged" if arm.privileged else "", arm.description) for arm_id, arm in HARNESSES.items()]
        print_table("Harness arms", ("id", "", "Description"), rows, 3)


def run_cells(
    studies: Annotated[list[str], typer.Argument(metavar="STUDY...", help="Studies that have harness arms.")],
    out: Annotated[Path, typer.Option(help="Write to index/ in this directory. Other experiments there are kept.")],
    as_json: JsonOption = False,
) -> None:
    """Write studies as an experiment manifest and cell files, which `crucible curve` can read."""
    from crucible.api.exporting import write_experiment_index
    from crucible.report.wording import join_items

    path, index = write_experiment_index(studies, out, print_message)
    if as_json:
        print_json(index.manifest.model_dump())
    else:
        print(f"Wrote {path} and the cells of {join_items(list(index.benchmark_cells))}.")
