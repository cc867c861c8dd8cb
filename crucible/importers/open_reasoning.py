"""Detect samples that end inside a reasoning block that their prompt opened, and so contain no reasoning tag."""

import pandas as pd

from crucible.core.reasoning import END_THINK_TAG, THINK_TAG

MIN_CLOSED_COUNT = 10


def mark_open_reasoning(samples: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Prefix the `text` of those samples with the opening tag, and return warnings too.

    Unpaired closing tags show that the run's prompts open the block. A sample with no tag then ends inside it if it is
    truncated, if its prompt ends with the opening tag, or if most samples have the closing tag and none is truncated.
    """
    if samples["bare"].all():
        return samples, []
    texts = samples["text"].tolist()
    has_opening, has_closing = (
        pd.Series([tag in text for text in texts], samples.index) for tag in (THINK_TAG, END_THINK_TAG)
    )
    if not (closed_count := (has_closing & ~has_opening).sum()):
        return samples, []
    is_usually_closed = closed_count >= max(MIN_CLOSED_COUNT, len(samples) / 2)
    is_opened = samples["truncated"] | (is_usually_closed and not samples["truncated"].any())
    for column in ("problem", "question"):
        is_opened |= samples[column].isin(
            [text for text in samples[column].unique() if text.rstrip().endswith(THINK_TAG)]
        )
    is_unclosed = is_opened & ~has_opening & ~has_closing & (samples["text"] != "")
    if not is_unclosed.any():
        return samples, []
    warning = f"its prompts open the reasoning, and {is_unclosed.sum()} samples never close it with {END_THINK_TAG}."
    return samples.assign(text=samples["text"].mask(is_unclosed, THINK_TAG + samples["text"])), [warning]
