"""Convert records, one per sample or one per pool, to a typed table with one row per sample."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import isnan, nan
from typing import Any

import pandas as pd

from crucible.core import CrucibleError
from crucible.importers.columns import (
    COLUMNS,
    MAX_INSPECTED_ROWS,
    PLURALS,
    CellTable,
    get_source_name,
    validate_sample_count,
)
from crucible.importers.messages import is_truncating_reason, parse_response, parse_truncated
from crucible.importers.pool_rows import explode_pools, has_pool_rows
from crucible.importers.summary_rows import drop_summary_rows
from crucible.tabular import values
from crucible.tabular.records import Record
from crucible.tabular.rows import build_row
from crucible.verifiers.base import CombineMethod, combine_scores

_MISSING_SCORE_MARKERS = frozenset({"nan", "na", "n/a", "#n/a", "<na>", "null", "none"})


def build_sample_table(
    records: Iterable[Record],
    location_prefix: str,
    renames: Mapping[str, str],
    combine_method: CombineMethod,
    *,
    regrade: bool,
) -> tuple[pd.DataFrame, list[str]]:
    """Parse and validate a file's records.

    Args:
        records: One record per sample or per pool.
        location_prefix: The text that precedes a record's number in a message.
        renames: For each canonical name to override, the file's column name.
        combine_method: How a list of step scores becomes one score.
        regrade: Whether every sample needs a gold, even if it has a stored label.

    Returns:
        The samples, and warnings. The table always has `problem`, `text`, `bare` (whether `text` is only the answer),
        `gold`, `question`, `truncated`, `has_comma_score`, `location_prefix` and `record_number`. It has `seed`,
        `stored_label`, `score`, `tokens`, `verifier_tokens`, `choices` and `answer_type` only if the records do.

    Raises:
        CrucibleError: A required column is missing, or a cell is invalid.
    """
    table = _collect_cells(records, location_prefix, renames, regrade)
    warnings = []
    has_responses, has_answers = table.has_values("response"), table.has_values("answer")
    is_bare = "response" not in table.cells or (has_answers and not has_responses)
    if has_responses and has_answers:
        # Many data sets name their reference `answer`, and reading that as the sample's answer would score 100%.
        is_bare = "answer" in renames and not regrade
        warnings.append(f"it has both response and answer, and {'response' if is_bare else 'answer'} is ignored.")
    text_column, ignored_column = ("answer", "response") if is_bare else ("response", "answer")
    table.cells.pop(ignored_column, None)
    table, summary_warnings = drop_summary_rows(table, text_column)
    warnings += summary_warnings
    if has_pool_rows(table, text_column):
        table = explode_pools(table, text_column)
    samples = _parse_cells(table, text_column, combine_method, regrade)
    if "score" in samples and samples["score"].isna().all():
        del samples["score"]
        warnings.append("no sample has a score, so best_of_n and weighted are left out.")
    if "score" in samples and values.parse_list(table.cells["score"][samples["score"].first_valid_index()]) is not None:
        warnings.append(f"each sample's step scores are combined by {combine_method}.")
    prefixes = pd.Categorical([location_prefix]).repeat(len(samples))
    return samples.assign(bare=is_bare, location_prefix=prefixes, record_number=table.record_numbers), warnings


def _collect_cells(
    records: Iterable[Record], location_prefix: str, renames: Mapping[str, str], regrade: bool
) -> CellTable:
    """Transpose `records` into columns. Names are resolved once for each distinct tuple of keys."""
    record_numbers: list[int] = []
    cells: dict[str, list[Any]] = defaultdict(list)
    targets_by_keys: dict[tuple[str, ...], list[tuple[list[Any], str]]] = {}
    previous_keys = None
    for number, row in records:
        if (keys := tuple(row)) != previous_keys:
            if keys not in targets_by_keys:
                source_names = _resolve_column_names(f"{location_prefix} {number}", keys, renames, regrade)
                targets_by_keys[keys] = [(cells[name], source_name) for name, source_name in source_names.items()]
            _pad_columns(cells, len(record_numbers))
            previous_keys, targets = keys, targets_by_keys[keys]
        for column, source_name in targets:
            column.append(row[source_name])
        record_numbers.append(number)
        validate_sample_count(len(record_numbers), location_prefix)
    if not record_numbers:
        raise CrucibleError(f"{get_source_name(location_prefix)} has no rows.")
    _pad_columns(cells, len(record_numbers))
    return CellTable(location_prefix, record_numbers, dict(cells))


def _pad_columns(cells: dict[str, list[Any]], length: int) -> None:
    for column in cells.values():
        column += [None] * (length - len(column))


def _resolve_column_names(
    location: str, keys: tuple[str, ...], renames: Mapping[str, str], regrade: bool
) -> dict[str, str]:
    """Return the key of each canonical column in a record with these `keys`. Raise if a required one is missing."""
    try:
        row = build_row(location, {key: key for key in keys}, renames)
        for plural, name in PLURALS.items():
            # If a row has both `answers` and `answer`, the latter is the reference.
            if plural in row.values and (name not in row.values or (name == "answer" and name not in renames)):
                row.values[name] = row.values[plural]
        row.require_column("problem")
        row.require_column("response", "answer")
        row.require_column(*(["gold"] if regrade else ["gold", "correct"]))
    except CrucibleError as error:
        raise CrucibleError(f"{error} --column ours=theirs renames a column.") from None
    return {name: row.values[name] for name in COLUMNS if name in row.values}


def _parse_cells(table: CellTable, text_column: str, combine_method: CombineMethod, regrade: bool) -> pd.DataFrame:
    is_gold_optional = table.has_values("correct") and not regrade
    samples = pd.DataFrame(
        {
            "problem": table.parse_column("problem", values.parse_required_text, "str").str.replace("\u00a0", " "),
            "text": table.parse_column(text_column, parse_response),
            "gold": table.parse_column("gold", values.parse_gold if is_gold_optional else values.parse_required_gold),
            "question": table.parse_column("question", lambda cell: cell if isinstance(cell, str) else ""),
            "truncated": table.parse_column("truncated", parse_truncated, bool)
            | table.parse_column("finish_reason", is_truncating_reason, bool),
            "has_comma_score": any(map(values.has_decimal_comma, table.cells.get("score", [])[:MAX_INSPECTED_ROWS])),
        }
    )
    optional_columns: dict[str, tuple[Callable[[Any], Any], Any]] = {
        "seed": (values.parse_required_text, "str"),
        "correct": (_parse_optional_label if regrade else values.parse_bool, float),
        "score": (partial(_parse_combined_score, combine_method), float),
        "tokens": (values.parse_count, float),
        "verifier_tokens": (values.parse_count, float),
        "choices": (lambda cell: None if values.is_blank(cell) else cell, object),
        "answer_type": (lambda cell: None if values.is_blank(cell) else str(cell), object),
    }
    for name, (parse, dtype) in optional_columns.items():
        if table.has_values(name):
            samples[name] = table.parse_column(name, parse, dtype)
    return samples.rename(columns={"correct": "stored_label"})


def _parse_optional_label(cell: Any) -> float:
    return nan if values.is_blank(cell) else values.parse_bool(cell)


def _parse_score(cell: Any) -> float:
    if type(cell) is not float and (text := str(cell).strip().lower()) in ("true", "false"):
        return float(text == "true")
    is_missing = values.is_blank(cell) or (isinstance(cell, str) and cell.strip().lower() in _MISSING_SCORE_MARKERS)
    return nan if is_missing else values.parse_number(cell)


def _parse_combined_score(combine_method: CombineMethod, cell: Any) -> float:
    """Parse a score or a list of step scores. An empty list, or one with a missing score, gives NaN."""
    if (steps := values.parse_list(cell)) is None:
        return _parse_score(cell)
    scores = list(map(_parse_score, steps))
    if not scores or any(map(isnan, scores)):
        return nan
    if combine_method == "product" and not all(0 <= score <= 1 for score in scores):
        raise ValueError(
            f"has step scores from {min(scores):g} to {max(scores):g}, but a product ranks samples only for scores "
            "from 0 to 1. Use another --combine."
        )
    return combine_scores(combine_method, scores)
