"""The `output-rs*.jsonl` files of NeMo-Skills."""

import re
from dataclasses import replace
from typing import Any

from crucible.importers.log_formats.base import ParsedLog
from crucible.importers.log_formats.column_defaults import apply_defaults, is_sample_row
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record

_JUDGEMENT = re.compile(r"judgement[*: ]+(yes|no)\b", re.IGNORECASE)


def matches_row(row: dict[str, Any]) -> bool:
    return {"generation", "expected_answer"} <= row.keys() and not is_sample_row(row)


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Use the judge's labels, or else the symbolic checker's, if every row has one."""
    rows = [row for _, row in records]
    label_candidates = {"judgement": [_parse_judgement(row.get("judgement")) for row in rows]}
    label_candidates |= {name: [row.get(name) for row in rows] for name in ("symbolic_correct", "is_correct")}
    default_rows = [
        {
            "problem": row.get("question", row.get("id")),
            "gold": row.get("expected_answer"),
            "response": row["generation"],
            "tokens": row.get("num_generated_tokens"),
            "score": row.get("reward_model_score"),
        }
        for row in rows
    ]
    return replace(apply_defaults(records, default_rows, options.columns, label_candidates), is_pool_shard=True)


def _parse_judgement(judgement: Any) -> bool | None:
    verdicts = _JUDGEMENT.findall(str(judgement))
    return verdicts[-1].lower() == "yes" if verdicts else None
