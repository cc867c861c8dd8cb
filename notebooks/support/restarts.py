"""Detect whether a policy continues from a prefix or restarts its answer."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

OPENING_WORD_COUNT = 4


def is_restart(step: str, openings: Iterable[str]) -> bool:
    """Return whether `step` starts with the same words as one of `openings`, the problem's sampled first steps."""
    return bool(_get_opening_words(step)) and _get_opening_words(step) in set(map(_get_opening_words, openings))


def _get_opening_words(step: str) -> Sequence[str]:
    return tuple(re.findall(r"[^\W_]+", step.lower())[:OPENING_WORD_COUNT])


def detect_restarts(probes: pd.DataFrame) -> pd.DataFrame:
    """Add to `probes` whether each method of continuation restarted.

    The column fresh is a positive control: a first step that is held out from the openings.
    """
    rows = [
        [is_restart(step, probe.openings) for step in (probe.fresh, probe.tokens, probe.closed_turn)]
        for probe in probes.itertuples()
    ]
    columns = ["fresh_restarts", "tokens_restarts", "closed_turn_restarts"]
    return probes.join(pd.DataFrame(rows, probes.index, columns))
