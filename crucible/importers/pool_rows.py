"""Detect rows that each contain a complete pool as lists, and expand them to one row per sample."""

import re
from itertools import repeat
from typing import Any

import numpy as np

from crucible.importers.columns import (
    MAX_INSPECTED_ROWS,
    POOL_COLUMNS,
    SAMPLE_COLUMNS,
    CellTable,
    validate_sample_count,
)
from crucible.importers.messages import is_transcript
from crucible.tabular.values import is_blank, parse_list

_COMPOUND_GOLD = re.compile(r"\s*(?:\\left)?\[|(?!\s*[-$]?[\d,.]+\s*$).*[,;]", re.DOTALL)
_ARRAY_REPR = re.compile(r"""[\[(]['"].*['"][\])]|\[ *[-\d.]+(?:\s+[-\d.]+)+ *\]""", re.DOTALL)


def has_pool_rows(table: CellTable, text_column: str) -> bool:
    """Return whether `text_column` contains pools. In a spreadsheet, `[1, 2]` may also be one answer: an interval."""
    texts = table.cells[text_column]
    first_row = {name: cells[0] for name, cells in table.cells.items() if not is_blank(cells[0])}
    if is_transcript(texts[0]):
        # A pool of one assistant message is also a transcript, so the other rows and columns decide.
        if any(isinstance(cell, list) and cell and not is_transcript(cell) for cell in texts):
            return True
        return any(_is_list(first_row.get(name)) for name in ("correct", "tokens"))
    if isinstance(texts[0], list):
        return True
    if not _is_list(texts[0]):
        if _ARRAY_REPR.fullmatch(text := str(texts[0]).strip()):
            raise table.build_error(
                0, f"{text_column} is a NumPy array or a tuple saved as text, {text[:40]!r}. Save each pool as a list."
            )
        return False
    if scalar_columns := first_row.keys() & {"correct", "tokens"}:
        return any(_is_list(first_row[name]) for name in scalar_columns)
    # `score` is weaker evidence, since one sample may have a list of step scores.
    if "score" in first_row:
        return _is_list(first_row["score"])
    inspected_texts = texts[:MAX_INSPECTED_ROWS]
    golds = table.cells.get("gold", repeat(None))
    return sum(map(_is_pool_cell, inspected_texts, golds, strict=False)) > len(inspected_texts) / 2


def explode_pools(table: CellTable, text_column: str) -> CellTable:
    """Return one row per sample. Each column that describes a sample must have one value per sample, or none."""
    pool_sizes = table.parse_column(text_column, _parse_pool).map(len).to_numpy()
    # A pool of one sample may have scalars in place of lists.
    for name in table.cells.keys() & set(SAMPLE_COLUMNS) - {"response", "answer"}:
        column = table.cells[name]
        for row_index in np.flatnonzero(pool_sizes == 1).tolist():
            if not _is_list(column[row_index]):
                column[row_index] = [column[row_index]]
    # One finish reason for a complete pool does not identify the sample that it describes.
    if not any(map(_is_list, table.cells.get("finish_reason", ()))):
        table.cells.pop("finish_reason", None)
    list_columns = {
        name: table.parse_column(name, _parse_pool)
        for name in SAMPLE_COLUMNS
        if name == text_column or table.has_values(name)
    }
    validate_sample_count(pool_sizes.sum(), table.location_prefix)
    if not pool_sizes.all():
        raise table.build_error(pool_sizes.argmin(), f"{text_column} is empty; expected at least one sample.")
    row_indexes = np.repeat(np.arange(len(pool_sizes)), pool_sizes).tolist()
    cells = {name: [table.cells[name][index] for index in row_indexes] for name in POOL_COLUMNS if name in table.cells}
    for name, lists in list_columns.items():
        cells[name] = []
        for row_index, (items, pool_size) in enumerate(zip(lists, pool_sizes, strict=True)):
            if len(items) not in (0, pool_size):
                raise table.build_error(
                    row_index, f"{name} has {len(items)} values; expected {pool_size}, one per sample."
                )
            cells[name] += items or [None] * pool_size
    return CellTable(table.location_prefix, [table.record_numbers[index] for index in row_indexes], cells)


def _is_list(cell: Any) -> bool:
    return parse_list(cell) is not None


def _is_pool_cell(cell: Any, gold: Any) -> bool:
    """A list of numbers is one answer if its `gold` is an interval, a tuple or a list too."""
    if (items := parse_list(cell)) is None:
        return False
    has_strings = any(isinstance(item, str) for item in items) and not _is_list(gold)
    return has_strings or not _COMPOUND_GOLD.match(str(gold))


def _parse_pool(cell: Any) -> list[Any]:
    if is_transcript(cell):
        return [cell]
    if (items := [] if is_blank(cell) else parse_list(cell)) is None:
        raise ValueError(f"must be a list with one value per sample, since each row is a pool; got {str(cell)[:40]!r}.")
    return items
