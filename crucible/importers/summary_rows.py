"""Detect and drop the rows of a sample table that contain totals or means."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from crucible.importers.columns import CellTable
from crucible.tabular.values import is_blank, parse_number

_SUMMARY_WORD = (
    r"(?:(?:grand |sub-? ?)?totals?|sum|average|avg|mean|overall|summe|gesamt(?:ergebnis|summe)?|mittelwert|moyenne"
    r"|total général|totale|totaal|suma|promedio|итого|合计|总计|合計|平均)"
)
_SUMMARY_LABEL = re.compile(rf"\W*(?:\S+ )?{_SUMMARY_WORD}(?: \w+| ?\([^()]*\))?\W*", re.IGNORECASE)
_EXACT_LABEL = re.compile(rf"\W*{_SUMMARY_WORD}\W*", re.IGNORECASE)
MAX_LABEL_LENGTH = 60


class _SummaryRows(NamedTuple):
    certain: list[int]
    """The indexes of summary rows that have neither a response nor a gold."""
    suspected: list[int]
    """The indexes of rows that are labelled as summaries, but also have a response or a gold."""


def drop_summary_rows(table: CellTable, text_column: str) -> tuple[CellTable, list[str]]:
    """Return `table` without its summary rows, and warnings. Raise for a row that may be a summary or a sample."""
    certain, suspected = _find_summary_rows(table.cells, text_column)
    if suspected:
        label = table.cells["problem"][suspected[0]]
        raise table.build_error(suspected[0], f"{label!r} looks like a total row. Remove it, or rename that problem.")
    if not certain or len(certain) == len(table.record_numbers):
        return table, []
    kept_indexes = sorted(set(range(len(table.record_numbers))) - set(certain))
    cells = {name: [column[index] for index in kept_indexes] for name, column in table.cells.items()}
    first_location = f"{table.location_prefix.rpartition(' ')[2]} {table.record_numbers[certain[0]]}"
    warning = f"{len(certain)} total rows hold no sample, and are left out. The first is {first_location}."
    return CellTable(table.location_prefix, [table.record_numbers[index] for index in kept_indexes], cells), [warning]


def _find_summary_rows(cells: Mapping[str, Sequence[Any]], text_column: str) -> _SummaryRows:
    problems = [cell.strip() if isinstance(cell, str) else "" if is_blank(cell) else None for cell in cells["problem"]]
    row_counts = Counter(problems)
    labels = {
        name for name in row_counts if name is not None and len(name) <= MAX_LABEL_LENGTH and _is_summary_label(name)
    }

    def is_empty_row(index: int) -> bool:
        values = [cells[name][index] for name in (text_column, "gold") if name in cells]
        return all(is_blank(value) or (not problems[index] and _EXACT_LABEL.fullmatch(str(value))) for value in values)

    def is_sum_row(index: int) -> bool:
        return any(_equals_sum(cells[name], index) for name in ("tokens", "correct") if name in cells)

    label_indexes = [index for index, problem in enumerate(problems) if problem in labels] if labels else []
    # A problem may be named like a total. It then has a response in some row.
    named_problems = {problems[index] for index in label_indexes if problems[index] and not is_empty_row(index)}
    certain = [index for index in label_indexes if is_empty_row(index) and problems[index] not in named_problems]
    last_index = len(problems) - 1
    if (
        last_index not in certain
        and row_counts[problems[last_index]] == 1
        and is_empty_row(last_index)
        and is_sum_row(last_index)
    ):
        certain.append(last_index)
    suspected = [
        index
        for index in label_indexes
        if problems[index] in named_problems
        and row_counts[problems[index]] == 1
        and _EXACT_LABEL.fullmatch(problems[index] or "")
        and (
            is_blank(cells[text_column][index])
            or len(row_counts) <= len(problems) / 2 + 1 < len(problems)
            or is_sum_row(index)
        )
    ]
    return _SummaryRows(certain, suspected)


def _is_summary_label(problem: str) -> bool:
    return not problem or bool(_SUMMARY_LABEL.fullmatch(problem))


def _equals_sum(column: Sequence[Any], index: int) -> bool:
    """Return whether the cell at `index` exceeds 1, and is the sum of two or more cells above it."""
    try:
        *numbers, total = (0 if is_blank(cell) else parse_number(cell) for cell in column[: index + 1])
    except ValueError:
        return False
    return len(numbers) > 1 and total > 1 and math.isclose(total, sum(numbers))
