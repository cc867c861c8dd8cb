"""EvalPlus's `eval_results.json`."""

from typing import Any

from crucible.importers.log_formats.base import ParsedLog
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record

_UNLABELLED_SAMPLE_KEYS = {"task_id", "solution"}


def matches_row(row: dict[str, Any]) -> bool:
    return {"eval", "hash"} <= row.keys() or row.keys() == _UNLABELLED_SAMPLE_KEYS


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Label a sample as correct if it passes the base tests and, where they ran, the plus tests."""
    _, document = records[0]
    if document.keys() == _UNLABELLED_SAMPLE_KEYS:
        raise ValueError("its samples have no labels. Pass the eval_results.json that evalplus.evaluate writes for it")
    samples = [(task_id, sample) for task_id, pool in document["eval"].items() for sample in pool]
    rows = [
        {
            "problem": task_id,
            "response": sample["solution"],
            "correct": sample["base_status"] == "pass" and sample.get("plus_status") in ("pass", None),
        }
        for task_id, sample in samples
    ]
    suites = "base and plus" if any(sample.get("plus_status") for _, sample in samples) else "base"
    warning = (
        f"its labels are those of the {suites} tests. Programs vote together only if their syntax trees are equal."
    )
    return ParsedLog(enumerate(rows, 1), has_programs=True, warnings=[warning])
