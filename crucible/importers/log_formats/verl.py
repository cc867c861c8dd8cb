"""verl's rollout and validation dumps, and the output of its generation script."""

from dataclasses import replace
from typing import Any

from crucible.importers.log_formats.base import ParsedLog, extract_gold, get_prompt_text
from crucible.importers.log_formats.column_defaults import apply_defaults, is_sample_row
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record


def matches_row(row: dict[str, Any]) -> bool:
    return (_is_dump_row(row) or {"prompt", "reward_model", "responses"} <= row.keys()) and not is_sample_row(row)


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    return _read_dump(records, options) if _is_dump_row(records[0][1]) else _read_generated_pools(records, options)


def _is_dump_row(row: dict[str, Any]) -> bool:
    return {"input", "output", "score"} <= row.keys() and ("step" in row or "gts" in row)


def _read_dump(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Read a file from `rollout_data_dir` or `validation_data_dir`. A training step is a seed."""
    rows = [row for _, row in records]
    default_rows = [
        {
            "problem": row["input"],
            "gold": _get_scalar_gold(row.get("gts")),
            "response": row["output"],
            "seed": row.get("step"),
        }
        for row in rows
    ]
    label_candidates = {"acc": [row.get("acc") for row in rows]}
    if all(defaults["gold"] is None for defaults in default_rows):
        label_candidates["score"] = [0 if row["score"] == -1 else row["score"] for row in rows]
    log = apply_defaults(records, default_rows, options.columns, label_candidates)
    return replace(log, has_rewards="score" not in options.columns)


def _read_generated_pools(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Read the data set to which the generation script adds `responses`."""
    default_rows = [
        {"problem": get_prompt_text(row["prompt"]), "gold": _get_scalar_gold(row["reward_model"]["ground_truth"])}
        for _, row in records
    ]
    return apply_defaults(records, default_rows, options.columns)


def _get_scalar_gold(ground_truth: Any) -> Any:
    if isinstance(ground_truth, list) and len(ground_truth) == 1:
        ground_truth = ground_truth[0]
    return None if isinstance(ground_truth, list | dict) else extract_gold(ground_truth)
