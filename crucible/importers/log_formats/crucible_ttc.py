"""The result files of crucible-ttc: scored pools, or traces split into steps."""

from typing import Any

from crucible.core import compute_digest
from crucible.importers.log_formats.base import ParsedLog
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record

_TRACE_FIELDS = {"response": "text", "tokens": "tokens", "correct": "correct", "score": "prm_score"}
_SETTING_NAMES = ("dataset", "backend", "model", "temperature", "max_tokens", "prm", "prm_aggregate")


def matches_row(row: dict[str, Any]) -> bool:
    return "records" in row and ("meta" in row or "backend" in row)


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    _, document = records[0]
    return _read_scored_pools(document) if "meta" in document else _read_stepped_traces(document)


def _read_scored_pools(document: dict[str, Any]) -> ParsedLog:
    metadata = document["meta"]
    rows = [
        {"problem": pool["problem_id"], "gold": pool["gold"], "seed": metadata["seed"]}
        | {column: [trace.get(field) for trace in pool["traces"]] for column, field in _TRACE_FIELDS.items()}
        for pool in document["records"]
    ]
    # A file that was merged from parts stores some settings only in `parts`.
    metadata = next(iter(metadata.get("parts", [])), {}) | metadata
    settings_digest = compute_digest([metadata.get(name) for name in _SETTING_NAMES])
    return ParsedLog(enumerate(rows, 1), settings_digest=settings_digest, policy=metadata.get("model"))


def _read_stepped_traces(document: dict[str, Any]) -> ParsedLog:
    rows = [
        {
            "problem": pool["problem"]["id"],
            "question": pool["problem"]["prompt"],
            "gold": pool["problem"]["answer"],
            "response": ["\n\n".join(step["text"] for step in trace["steps"]) for trace in pool["traces"]],
            "tokens": [trace["compute"]["policy_gen_tokens"] for trace in pool["traces"]],
        }
        for pool in document["records"]
    ]
    return ParsedLog(enumerate(rows, 1))
