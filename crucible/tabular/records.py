"""The numbered record that every file reader yields, and how its column names are compared."""

from typing import Any

type Record = tuple[int, dict[str, Any]]
"""A row's 1-based line or row number in its file, and its cells by column name."""

MAX_LISTED_NAMES = 30
"""The maximum number of column names or keys that an error message lists."""


def normalize_column_name(name: object) -> str:
    """Return `name` in lower case, without leading or trailing whitespace."""
    return str(name).strip().lower()
