"""OpenCompass's predictions files."""

from typing import Any

from crucible.importers.log_formats.base import ParsedLog, extract_gold, get_prompt_text
from crucible.importers.log_formats.column_defaults import apply_defaults, is_sample_row
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record


def matches_row(row: dict[str, Any]) -> bool:
    return {"origin_prompt", "prediction"} <= row.keys() and not is_sample_row(row)


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Identify each problem by its prompt, since the tool repeats the data set to take more samples."""
    # OpenCompass omits a falsy gold, which among integers is 0.
    omitted_gold = 0 if {type(row["gold"]) for _, row in records if "gold" in row} == {int} else None
    default_rows = [
        {
            "problem": get_prompt_text(row["origin_prompt"]),
            "gold": omitted_gold,
            "response": row["prediction"]["prediction"] if isinstance(row["prediction"], dict) else row["prediction"],
            "tokens": row.get("res_length"),
        }
        for _, row in records
    ]
    records = [(number, row | {"gold": extract_gold(row["gold"])} if "gold" in row else row) for number, row in records]
    return apply_defaults(records, default_rows, options.columns)
