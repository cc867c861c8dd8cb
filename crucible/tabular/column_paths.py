"""Resolve nested paths in `--column`, such as `body.choices[0].text`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from crucible.core import CrucibleError
from crucible.tabular.records import MAX_LISTED_NAMES, Record, normalize_column_name


def is_nested_path(name: str) -> bool:
    """Return whether `name` has a key or index separator."""
    return "." in name or "[" in name


def get_path_value(row: Mapping[str, Any], path: str) -> Any:
    """Return the column that `path` names or, if there is none, the nested value. A null parent gives None.

    At a list, an integer selects one item. Any other key, `*` or `[]` applies the rest of the path to every item.
    """
    if path in row:
        return row[path]
    for name, value in row.items():
        if normalize_column_name(name) == normalize_column_name(path):
            return value
    keys = re.findall(r"[^.\[\]]+", path.replace("[]", ".*")) or [path]
    try:
        return _resolve_keys(row, keys)
    except LookupError as error:
        raise CrucibleError(f"--column names {path}, but {error.args[0]}.") from None


def add_path_columns(records: Iterable[Record], paths: Sequence[str], location_prefix: str) -> Iterator[Record]:
    """Yield each record with a column for each of `paths`. `location_prefix` precedes its number in an error."""
    for number, row in records:
        try:
            columns = {normalize_column_name(path): get_path_value(row, path) for path in paths}
        except CrucibleError as error:
            raise CrucibleError(f"{location_prefix} {number}: {error}") from None
        yield (
            number,
            {name: value for name, value in row.items() if normalize_column_name(name) not in columns} | columns,
        )


def _resolve_keys(value: Any, keys: Sequence[str]) -> Any:
    if not keys or value is None:
        return value
    key, *remaining_keys = keys
    if isinstance(value, list):
        if not re.fullmatch(r"-?[0-9]{1,9}", key):
            return [_resolve_keys(item, remaining_keys if key == "*" else keys) for item in value]
        if not -len(value) <= int(key) < len(value):
            raise LookupError(f"index {key} is out of range for a list of {len(value)} items")
        return _resolve_keys(value[int(key)], remaining_keys)
    if not isinstance(value, Mapping):
        raise LookupError(f"the parent of {key!r} is {type(value).__name__}, not an object or a list")
    for name in value:
        if normalize_column_name(name) == normalize_column_name(key):
            return _resolve_keys(value[name], remaining_keys)
    raise LookupError(f"there is no key {key!r} among {', '.join(map(repr, list(value)[:MAX_LISTED_NAMES]))}")
