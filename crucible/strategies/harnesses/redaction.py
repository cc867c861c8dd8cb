"""Remove copies of the reference from the feedback of a reviewer that has read it."""

import re
from collections.abc import Sequence

from crucible.core import RedactRequest, Tools, Trace

VERSION = "1"
SPAN_WORDS = 8
"""A copy is this many consecutive words, ignoring case and punctuation."""

_WORD = re.compile(r"[^\W_]+")
_CLAUSE = re.compile(r".+?(?:[.,;:!?]+(?:\s+|\Z)|\n+|\Z)", re.DOTALL)


async def redact_feedback(tools: Tools, feedback: Trace, work: Sequence[Trace]) -> str:
    """Return the text of `feedback` without the spans that it copies from the reference and not from `work`."""
    traces = (*work, feedback)
    combined = Trace(tuple(trace.keys[-1] for trace in traces), tuple(trace.parts[-1] for trace in traces))
    (reply,) = await tools.submit_requests(RedactRequest, [combined], version=VERSION)
    return reply.text


def _list_spans(words: list[str]) -> list[tuple[str, ...]]:
    return [tuple(words[start : start + SPAN_WORDS]) for start in range(len(words) - SPAN_WORDS + 1)]


def _split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def remove_copied_spans(feedback: str, reference: str, candidate: str) -> str:
    """Remove each clause of `feedback` that overlaps a span of words found in `reference` and not in `candidate`.

    It repeats until none is left, because a removal can join two clauses into a new span.
    """
    forbidden_spans = set(_list_spans(_split_words(reference))) - set(_list_spans(_split_words(candidate)))
    clauses = _CLAUSE.findall(feedback)
    while True:
        clause_indexes = [index for index, clause in enumerate(clauses) for _ in _split_words(clause)]
        starts = (
            start for start, span in enumerate(_list_spans(_split_words("".join(clauses)))) if span in forbidden_spans
        )
        if not (copied := {index for start in starts for index in clause_indexes[start : start + SPAN_WORDS]}):
            return "".join(clauses)
        clauses = [clause for index, clause in enumerate(clauses) if index not in copied]
