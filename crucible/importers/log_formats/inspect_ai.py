"""Inspect's evaluation logs, in the `.json` or `.eval` form."""

from typing import Any

from crucible.importers.log_formats.base import ParsedLog
from crucible.importers.messages import get_final_text
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record
from crucible.tabular.values import is_blank

_LABELS_BY_SCORE = {"C": True, "I": False, "N": False, 1: True, 0: False}


def matches_row(row: dict[str, Any]) -> bool:
    return {"eval", "plan"} <= row.keys()


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Read a problem's epochs as its pool. Samples that Inspect omits from its metrics are omitted here too."""
    _, document = records[0]
    model = document["eval"]["model"]
    all_samples = sorted(document.get("samples") or [], key=lambda sample: sample["epoch"])
    samples = [sample for sample in all_samples if not sample.get("error")]
    if not samples:
        raise ValueError(f"none of its {len(all_samples)} samples finished without an error")
    warnings = []
    if error_count := len(all_samples) - len(samples):
        warnings.append(f"{error_count} samples ended in an error, and are left out.")
    if document.get("status") != "success":
        warnings.append("its evaluation did not finish.")
    scorer = next((name for sample in samples for name in sample.get("scores") or {}), None)
    scores = [(sample.get("scores") or {}).get(scorer, {}).get("value") for sample in samples]
    rows = [_build_row(sample, model) for sample in samples]
    # NaN marks a sample that is excluded or unscored.
    scored_rows = [(row, score) for row, score in zip(rows, scores, strict=True) if not is_blank(score)]
    if not scored_rows:
        return ParsedLog(enumerate(rows, 1), policy=model, warnings=warnings)
    if omitted_count := len(rows) - len(scored_rows):
        warnings.append(
            f"{omitted_count} samples are excluded or unscored under the scorer {scorer}, and are left out."
        )
    if all(not isinstance(score, dict | list) and score in _LABELS_BY_SCORE for _, score in scored_rows):
        rows = [row | {"correct": _LABELS_BY_SCORE[score]} for row, score in scored_rows]
        warnings.append(f"its labels are those of the scorer {scorer}.")
    else:
        rows = [row for row, _ in scored_rows]
        warnings.append(f"the scorer {scorer} has values other than right and wrong, so the grader labels the samples.")
    return ParsedLog(enumerate(rows, 1), policy=model, warnings=warnings)


def _build_row(sample: dict[str, Any], model: str) -> dict[str, Any]:
    output = sample["output"]
    targets = [sample["target"]] if isinstance(sample["target"], str) else sample["target"]
    choice = next(iter(output["choices"]), {"message": {"content": ""}})
    turn_count = sum(message["role"] == "assistant" for message in sample["messages"])
    # `model_usage` may include a scorer's calls to the same model, so it is used only for multi-turn samples.
    usage = sample.get("model_usage", {}).get(model) if turn_count > 1 else output.get("usage")
    return {
        "problem": sample["id"],
        "question": sample["input"] if isinstance(sample["input"], str) else None,
        # With choices, several targets are all required. Without, they are alternatives.
        "gold": ", ".join(targets) if len(targets) == 1 or sample.get("choices") else None,
        "choices": sample.get("choices"),
        "response": get_final_text(choice["message"]),
        "tokens": (usage or {}).get("output_tokens"),
        "finish_reason": choice.get("stop_reason"),
    }
