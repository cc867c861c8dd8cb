"""Options that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.core import CrucibleError

if TYPE_CHECKING:
    from crucible.sandbox import Isolation

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column", metavar="OURS=THEIRS", help="Read the column OURS from the file's column or path (a.b[0].c) THEIRS."
    ),
]
AllowCodeOption = Annotated[
    bool, typer.Option("--allow-code", help="Run code against its tests, in a bubblewrap sandbox.")
]
NoSandboxOption = Annotated[
    bool, typer.Option("--no-sandbox", help="With --allow-code: run the code with your own privileges.")
]
ModelOption = Annotated[
    str | None, typer.Option(help="Another policy model: a name in params.yaml or on the hub, or a directory.")
]
SeedOption = Annotated[int, typer.Option(help="The run's seed.")]


def resolve_isolation(allow_code: bool, no_sandbox: bool) -> Isolation | None:
    """Return how to run a model's code, or None if it may not run."""
    from crucible.sandbox import Isolation

    if not allow_code:
        if no_sandbox:
            raise CrucibleError("--no-sandbox does not enable code execution. It needs --allow-code too.")
        return None
    return Isolation.none if no_sandbox else Isolation.bubblewrap


def parse_renames(values: Sequence[str] | None, columns: Sequence[str]) -> dict[str, str]:
    """Parse the `values` of --column into a mapping from each of our `columns` to its name in the file."""
    renames = {}
    for value in values or ():
        column, _, file_column = value.partition("=")
        if column not in columns or not file_column:
            raise CrucibleError(
                f"--column takes OURS=THEIRS, where OURS is one of {', '.join(columns)}; got {value!r}."
            )
        renames[column] = file_column
    return renames
