"""`crucible grade`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from crucible.cli.options import (
    AllowCodeOption,
    ColumnOption,
    JsonOption,
    NoSandboxOption,
    parse_renames,
    resolve_isolation,
)
from crucible.cli.output import print_json, print_message
from crucible.core.answer_formats import format_answer_types


def run_grade(
    file: Annotated[Path, typer.Argument(help="A file whose rows have response, and gold or tests.")],
    bare: Annotated[bool, typer.Option("--bare", help="The responses are bare answers.")] = False,
    answer_type: Annotated[
        str | None, typer.Option(help=f"{format_answer_types()}, for rows with no answer_type.")
    ] = None,
    answer_pattern: Annotated[
        str | None, typer.Option(help="A regular expression for the answer, for rows with no answer_pattern.")
    ] = None,
    column: ColumnOption = None,
    allow_code: AllowCodeOption = False,
    no_sandbox: NoSandboxOption = False,
    as_json: JsonOption = False,
) -> None:
    """Print each row as a line of JSON, with answer, correct and status added."""
    from crucible.api.file_grading import COLUMNS, grade_file

    rows = grade_file(
        file,
        parse_renames(column, COLUMNS),
        bare=bare,
        answer_type=answer_type,
        answer_pattern=answer_pattern,
        isolation=resolve_isolation(allow_code, no_sandbox),
    )
    if as_json:
        print_json(rows)
    else:
        print("\n".join(json.dumps(row, default=str) for row in rows))
    if unsupported_count := sum(row["status"] == "unsupported" for row in rows):
        print_message(
            f"{unsupported_count} of {len(rows)} rows have the status unsupported: the sandbox cannot judge them. "
            "Each has correct false, and the reason in detail."
        )
