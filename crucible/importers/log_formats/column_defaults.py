"""Helpers for formats to whose rows users add their own columns.

Such a format only supplies defaults. A column with a canonical name overrides a default, and `--column` overrides both.
"""

from collections.abc import Mapping
from typing import Any

from crucible.importers.log_formats.base import ParsedLog
from crucible.tabular.column_paths import get_path_value
from crucible.tabular.records import Record, normalize_column_name
from crucible.tabular.values import is_blank


def is_sample_row(row: dict[str, Any]) -> bool:
    """Return whether `row` has every required canonical column, and so needs no defaults."""
    return all(row.keys() & names for names in ({"problem"}, {"response", "answer"}, {"gold", "correct"}))


def apply_defaults(
    records: list[Record],
    default_rows: list[dict[str, Any]],
    renames: Mapping[str, str],
    label_candidates: Mapping[str, list[Any]] | None = None,
) -> ParsedLog:
    """Merge a format's defaults with the user's columns.

    Args:
        records: The file's records.
        default_rows: For each record, the default value of each canonical column.
        renames: `ImportOptions.columns`.
        label_candidates: Columns that may be labels, with one value per record. The first that is entirely binary
            becomes `correct`, unless the user supplies a gold or labels.

    Returns:
        The merged records.
    """
    warnings = []
    if not ({"gold", "correct"} & renames.keys() or "correct" in records[0][1]):
        for name, labels in (label_candidates or {}).items():
            if all(label in (0, 1) for label in labels):
                default_rows = [row | {"correct": label} for row, label in zip(default_rows, labels, strict=True)]
                warnings.append(f"its labels are the column {name}.")
                break
    # Omit all-blank defaults, so that the error for a missing column lists the file's columns and names --column.
    blank_columns = {
        name for name in default_rows[0] if name != "response" and all(is_blank(row[name]) for row in default_rows)
    }
    merged_records = [
        (number, merge_columns(row, {name: defaults[name] for name in defaults if name not in blank_columns}, renames))
        for (number, row), defaults in zip(records, default_rows, strict=True)
    ]
    return ParsedLog(merged_records, warnings=warnings, is_renamed=True)


def merge_columns(
    row: dict[str, Any], defaults: dict[str, Any], renames: Mapping[str, str], reserved_column: str | None = None
) -> dict[str, Any]:
    """Overlay `defaults` with `row`, and then with `renames`. The format uses `reserved_column` for other data."""
    omitted_columns = {reserved_column, *map(normalize_column_name, renames.values())}
    columns = {
        normalize_column_name(name): value
        for name, value in row.items()
        if normalize_column_name(name) not in omitted_columns
    }
    renamed = {name: get_path_value(row, source_name) for name, source_name in renames.items()}
    if renames.get("response") == reserved_column:
        renamed.pop("response", None)
    return defaults | columns | renamed
