"""`crucible init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from crucible.cli.options import JsonOption
from crucible.cli.output import print_json


def run_init(
    directory: Annotated[Path, typer.Argument(help="The directory of the new project.")], as_json: JsonOption = False
) -> None:
    """Create a small paper project for a file of your own problems."""
    from crucible.api.project_creation import create_project

    paths = create_project(directory)
    if as_json:
        print_json({"files": list(map(str, paths))})
    else:
        print("Put your problems in problems.csv, and your model's name in params.yaml. Or try it as it is:\n")
        print(f"    cd {shlex.quote(str(directory))}\n    make record\n    make paper")
