"""Read JSON and JSON Lines files as records.

`pandas.read_json` is not used: it gives each column one type, so the id `1` becomes `1.0` beside a null, and it
reports no line numbers.
"""

import json
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

from crucible.core import CrucibleError
from crucible.tabular.records import Record, normalize_column_name
from crucible.tabular.values import parse_list

_DECODER = json.JSONDecoder(parse_constant=lambda name: None if name == "NaN" else name)


def read_json_records(path: Path, expected_columns: Set[str]) -> Iterator[Record]:
    """Yield the rows of a JSON document. A file with several documents is read as JSON Lines."""
    text = path.read_text(encoding="utf-8-sig").strip()
    document, end_offset = _DECODER.raw_decode(text) if text else ([], 0)
    if end_offset < len(text):
        yield from read_json_line_records(path)
        return
    rows = _extract_rows(document, expected_columns) if isinstance(document, dict) else parse_list(document) or []
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict):
            raise CrucibleError(f"{path}, row {number}: not a JSON object; got {type(row).__name__}.")
        yield number, row


def read_json_line_records(path: Path) -> Iterator[Record]:
    """Yield the object on each non-blank line."""
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            try:
                row = _DECODER.decode(line)
            except ValueError, RecursionError:
                row = None
            if not isinstance(row, dict):
                raise CrucibleError(
                    f"{path}, line {number}: not a JSON object; got {line.strip()[:40]!r}. The file must be JSON "
                    "Lines, with one object per line, or have the suffix of its format: .csv, .tsv, .xlsx, .json or "
                    ".parquet."
                )
            yield number, row


def _extract_rows(document: dict[str, Any], expected_columns: Set[str]) -> list[Any]:
    """Return the rows of an object that wraps one array, or is keyed by row or by column. Otherwise it is one row."""
    members = list(document.values())
    if len(members) == 1 and isinstance(members[0], list):
        return members[0]
    if members and all(isinstance(member, dict) for member in members):
        if _is_keyed_by_row(document, expected_columns):
            return [row | {"index": row.get("index", index)} for index, row in document.items()]
        # The default orientation of `DataFrame.to_json`.
        if all(column.keys() == members[0].keys() for column in members):
            return [{name: column[index] for name, column in document.items()} for index in members[0]]
    is_keyed_by_column = any(isinstance(document.get(name), list) for name in ("problem", "question"))
    if is_keyed_by_column and all(isinstance(column, list) for column in members):
        return [dict(zip(document, row, strict=True)) for row in zip(*members, strict=True)]
    return [document]


def _is_keyed_by_row(document: dict[str, Any], expected_columns: Set[str]) -> bool:
    """Return whether the outer keys of `document` identify rows, and the inner keys columns."""
    outer_match_count, inner_match_count = (
        len(expected_columns & set(map(normalize_column_name, keys)))
        for keys in (document, next(iter(document.values())))
    )
    return inner_match_count > outer_match_count or all(map(str.isdecimal, document))
