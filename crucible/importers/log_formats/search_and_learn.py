"""The completions that Hugging Face's search-and-learn writes, for best-of-N or for a beam search."""

from typing import Any

import pandas as pd

from crucible.importers import duplicates
from crucible.importers.log_formats.base import ParsedLog
from crucible.importers.options import DataCheck, ImportOptions
from crucible.tabular.records import Record


def matches_row(row: dict[str, Any]) -> bool:
    return {"problem", "completions", "pred", "answer"} <= row.keys()


def read_log(records: list[Record], options: ImportOptions) -> ParsedLog:
    """Read a search's prediction, or else the pools, with the tool's `agg_scores` unless `options.combine` is set."""
    numbers, pools = zip(*records, strict=True)
    rows = [
        {"problem": pool.get("unique_id", pool["problem"]), "question": pool["problem"], "gold": pool["answer"]}
        for pool in pools
    ]
    if DataCheck.beams not in options.despite and _is_beam_search(pools):
        predictions = [row | {"response": pool["pred"]} for row, pool in zip(rows, pools, strict=True)]
        warning = "it holds a search's beams, which are no independent samples. Only its own prediction is scored."
        width = max(len(pool["completions"]) for pool in pools)
        return ParsedLog(zip(numbers, predictions, strict=True), search_width=width, warnings=[warning])
    for row, pool in zip(rows, pools, strict=True):
        scores = pool.get("agg_scores" if options.combine is None and "agg_scores" in pool else "scores")
        row |= {"response": pool["completions"], "tokens": pool.get("completion_tokens"), "score": scores}
    return ParsedLog(zip(numbers, rows, strict=True))


def _is_beam_search(pools: tuple[dict[str, Any], ...]) -> bool:
    """The tool's searches record no token counts, and their beams share prefixes."""
    count_lists = (pool.get("completion_tokens") for pool in pools)
    if any(isinstance(counts, list) and any(counts) for counts in count_lists):
        return False
    samples = pd.DataFrame({"text": [pool["completions"] for pool in pools]})
    samples = samples.explode("text").reset_index(names="problem")
    samples = samples.assign(seed=0, text=samples["text"].fillna(""))
    duplicate_share = duplicates.find_repeated_long_texts(samples).mean()
    return bool(duplicate_share > duplicates.MAX_DUPLICATE_SHARE or duplicates.find_beam_evidence(samples))
