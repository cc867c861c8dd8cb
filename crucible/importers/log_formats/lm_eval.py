"""The files that lm-evaluation-harness writes with `--log_samples`."""

from typing import Any

from crucible.importers.log_formats.base import RANKING_TASK_ERROR, ParsedLog, extract_gold
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record


def matches_row(row: dict[str, Any]) -> bool:
    return {"doc_id", "resps", "target"} <= row.keys()


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Read the rows of the first filter. The tool logs each problem once per filter, and labels one answer in each."""
    _, first_row = records[0]
    if len(first_row["resps"]) > 1 or not isinstance(first_row["resps"][0][0], str):
        raise ValueError(RANKING_TASK_ERROR)
    filter_name = first_row.get("filter")
    records = [(number, row) for number, row in records if row.get("filter") == filter_name]
    metric = next(iter(first_row.get("metrics", [])), "")
    has_labels = all(len(row["resps"][0]) == 1 and row.get(metric) in (0, 1) for _, row in records)

    def build_pool(row: dict[str, Any]) -> dict[str, Any]:
        gold = extract_gold(str(row["target"]).rpartition("####")[2])
        labels = {"correct": [row[metric]]} if has_labels else {}
        return {"problem": row["doc_id"], "gold": gold, "response": row["resps"][0], **labels}

    warnings = [f"its labels are {metric} under the filter {filter_name}."] if has_labels else []
    return ParsedLog([(number, build_pool(row)) for number, row in records], warnings=warnings)
