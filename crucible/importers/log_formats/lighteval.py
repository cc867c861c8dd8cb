"""The files that lighteval writes with `--save-details`."""

from typing import Any

from crucible.importers.log_formats.base import RANKING_TASK_ERROR, ParsedLog, extract_gold
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record


def matches_row(row: dict[str, Any]) -> bool:
    return {"doc", "model_response", "metric"} <= row.keys()


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Read a problem's texts as its pool. A metric covers all of them, so it is a label only if there is one text."""
    numbers, details = zip(*records, strict=True)
    if not any(detail["model_response"].get("text") for detail in details):
        raise ValueError(RANKING_TASK_ERROR)
    rows = [_build_row(detail["doc"], detail["model_response"]) for detail in details]
    metric = next(iter(details[0]["metric"] or {}), "")
    labels = [(detail["metric"] or {}).get(metric) for detail in details]
    if not all(len(row["response"]) == 1 and label in (0, 1) for row, label in zip(rows, labels, strict=True)):
        return ParsedLog(zip(numbers, rows, strict=True))
    rows = [row | {"correct": [label]} for row, label in zip(rows, labels, strict=True)]
    return ParsedLog(zip(numbers, rows, strict=True), warnings=[f"its labels are the metric {metric}."])


def _build_row(doc: dict[str, Any], response: dict[str, Any]) -> dict[str, Any]:
    gold_indexes = doc["gold_index"] if isinstance(doc["gold_index"], list) else [doc["gold_index"]]
    gold_choices = [doc["choices"][index] for index in gold_indexes]
    golds = [gold for choice in gold_choices for gold in (choice if isinstance(choice, list) else [choice])]
    token_counts = list(map(_count_unpadded_tokens, response.get("output_tokens") or []))
    if len(token_counts) != len(response["text"]):
        token_counts = []
    return {
        "problem": doc.get("id") or doc["query"],
        "question": doc["query"],
        "gold": extract_gold(str(golds[0]).removeprefix("ANSWER: ")) if len(golds) == 1 else None,
        "response": response["text"],
        "tokens": token_counts,
        "truncated": [count == doc.get("generation_size") for count in token_counts],
    }


def _count_unpadded_tokens(token_ids: list[int]) -> int:
    """The transformers backend pads each output to its batch's length, so a repeated last token counts once."""
    count = len(token_ids)
    while count > 1 and token_ids[count - 1] == token_ids[count - 2]:
        count -= 1
    return count
