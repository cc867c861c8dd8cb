"""The analysis files of Best-of-Infinity: each row is a pool of answers with their token counts."""

from typing import Any

from crucible.importers.log_formats.base import ParsedLog
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record


def matches_row(row: dict[str, Any]) -> bool:
    return {"problem_num", "all_answers"} <= row.keys()


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    return ParsedLog([(number, _build_row(pool)) for number, pool in records])


def _build_row(pool: dict[str, Any]) -> dict[str, Any]:
    answers, token_counts = map(list, zip(*pool["all_answers"], strict=True))
    return {"problem": pool["problem_num"], "gold": pool["gold_answer"], "answer": answers, "tokens": token_counts}
