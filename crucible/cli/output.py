"""Print results to standard output, and everything else to standard error. No text is interpreted as markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def escape_control_codes(text: str) -> str:
    """Escape control codes and surrogates, so that text from a model or a file cannot control the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def print_message(message: str) -> None:
    print(escape_control_codes(message), file=sys.stderr)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, allow_nan=False, default=str))


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int) -> None:
    """Print a table whose first `text_column_count` columns are aligned left, and whose others are aligned right."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Table

    table = Table(title=title, title_justify="left", box=SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index < text_column_count else "right", no_wrap=True)
    for row in rows:
        table.add_row(*map(escape_control_codes, row))
    # A narrow terminal may wrap a line, but must not truncate a number.
    Console(markup=False, emoji=False, highlight=False, width=200).print(table, crop=False)


def print_frame(title: str, frame: pd.DataFrame) -> None:
    """Print a frame of formatted strings, whose first column holds the row labels."""
    print_table(title, list(frame), frame.to_numpy().tolist(), text_column_count=1)
