"""The output of OpenAI's batch API, for chat completions, completions or responses."""

from typing import Any

from crucible.importers.log_formats.base import ParsedLog
from crucible.importers.log_formats.column_defaults import merge_columns
from crucible.importers.messages import get_final_text
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record
from crucible.tabular.values import parse_count


def matches_row(row: dict[str, Any]) -> bool:
    return {"custom_id", "response"} <= row.keys() and isinstance(row["response"], dict | None)


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Read the choices of each successful request as one pool."""
    requests = [(number, request) for number, request in records if _has_succeeded(request)]
    if not requests:
        raise ValueError(f"none of its {len(records)} requests succeeded")
    pools, has_mean_tokens = [], False
    for number, request in requests:
        completion = _parse_completion(request["response"]["body"])
        defaults = {"problem": request["custom_id"], **completion}
        row = merge_columns(request, defaults, options.columns, reserved_column="response")
        sample_count = len(completion["response"])
        if not isinstance(row["tokens"], list) and (token_count := parse_count(row["tokens"])) > 0:
            row["tokens"] = [token_count / sample_count] * sample_count
            has_mean_tokens |= sample_count > 1
        if not isinstance(row["answer" if "answer" in options.columns else "response"], list):
            # --column selects a single choice.
            per_choice = {name: row[name] for name in completion if isinstance(row[name], list)}
            row |= {name: items[0] if len(set(items)) == 1 else None for name, items in per_choice.items()}
        pools.append((number, row))
    warnings = []
    if failed_count := len(records) - len(requests):
        warnings.append(f"{failed_count} requests failed, and are left out.")
    if has_mean_tokens:
        warnings.append("each request's token count is divided evenly among its choices.")
    policy = requests[0][1]["response"]["body"].get("model")
    return ParsedLog(pools, policy=policy, warnings=warnings, is_renamed=True, has_mean_tokens=has_mean_tokens)


def _has_succeeded(request: dict[str, Any]) -> bool:
    response = request.get("response")
    if request.get("error") or not response:
        return False
    return int(response.get("status_code", 200)) == 200 and not response["body"].get("error")


def _parse_completion(body: dict[str, Any]) -> dict[str, Any]:
    """Return each choice's final text and finish reason, and the token count of all choices, reasoning included."""
    if "choices" in body:
        texts = [get_final_text(choice.get("message", choice.get("text"))) for choice in body["choices"]]
        finish_reasons = [choice.get("finish_reason") for choice in body["choices"]]
    else:
        texts = ["".join(get_final_text(item) for item in body["output"] if item["type"] == "message")]
        finish_reasons = [(body.get("incomplete_details") or {}).get("reason")]
    if not texts:
        raise ValueError("a successful request has no choices")
    usage = body.get("usage") or {}
    token_count = usage.get("completion_tokens", usage.get("output_tokens"))
    if token_count is not None and usage.get("total_tokens") and usage.get("prompt_tokens"):
        # Some providers count reasoning only in the total.
        token_count = max(int(token_count), int(usage["total_tokens"]) - int(usage["prompt_tokens"]))
    return {"response": texts, "finish_reason": finish_reasons, "tokens": token_count}
