"""Convert golds and answers that were saved with a decimal comma. Otherwise `3,5` is a list, and `1,250` an integer."""

import re
from typing import NoReturn

import pandas as pd

from crucible.core import CrucibleError
from crucible.importers.columns import format_location

_GROUP_SEPARATOR = re.compile(r"[. \u00a0\u202f](?=\d{3})")
_GROUPED_DECIMAL = re.compile(rf"-?[1-9]\d{{0,2}}(?:{_GROUP_SEPARATOR.pattern}\d{{3}})+,\d+ ?%?")
_COMMA_NUMBER = re.compile(rf"-?\d+,\d+(?:[eE][-+]?\d+)? ?%?|{_GROUPED_DECIMAL.pattern}")
_POINT_NUMBER = re.compile(r"-?\d*\.\d+(?:[eE][-+]?\d+)? ?%?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_LIST_SEPARATOR = re.compile(r", |\b(?:and|or)\b")
_UNAMBIGUOUS_DECIMAL = re.compile(r"-?(?:0,\d{2,}|\d+,0\d+|\d+,\d+[eE][-+]?\d+) ?%?")


def convert_decimal_commas(samples: pd.DataFrame, *, is_graded: bool) -> tuple[pd.DataFrame, list[str]]:
    """Replace the decimal commas in `gold` and `answer` by points, if there is evidence that the file uses them.

    The evidence is a score with a decimal comma, a gold such as `0,125`, a gold and its answer that differ only in the
    separator, or semicolons as the delimiter while no answer is a list. If `is_graded`, a gold that stays ambiguous
    raises `CrucibleError`. Returns the samples and warnings.
    """
    golds, answers = set(samples["gold"].unique()), set(samples["answer"].dropna().unique())
    comma_golds, comma_answers = (set(filter(_COMMA_NUMBER.fullmatch, texts)) for texts in (golds, answers))
    if not comma_golds and not comma_answers:
        return samples, []
    pairs = samples.loc[samples["gold"].isin(comma_golds) | samples["answer"].isin(comma_answers), ["gold", "answer"]]
    matched_texts = {
        comma_text
        for pair in set(pairs.dropna().itertuples(index=False, name=None))
        for comma_text, point_text in (pair, pair[::-1])
        if "," in comma_text and _convert_number(comma_text) == point_text
    }
    certain_decimals = {
        text
        for text in matched_texts | set(filter(_UNAMBIGUOUS_DECIMAL.fullmatch, golds))
        if not _THOUSANDS.fullmatch(text)
    }
    is_implied_by_delimiter = (
        samples["has_semicolons"].any()
        and not all(map(_THOUSANDS.fullmatch, comma_golds))
        and not any(map(_LIST_SEPARATOR.search, pairs["answer"].dropna().unique()))
    )
    if not (certain_decimals or is_implied_by_delimiter or samples["has_comma_score"].any()):
        return samples, []
    converted_golds, converted_answers = set[str](), set[str]()
    if not any(map(_POINT_NUMBER.fullmatch, golds)):
        ambiguous = set(filter(_THOUSANDS.fullmatch, comma_golds)) - matched_texts
        if ambiguous and is_graded:
            _raise_ambiguous_gold(samples, ambiguous, "a thousands separator")
        converted_golds = comma_golds - ambiguous
    elif is_graded and (
        conflicting_golds := (certain_decimals & comma_golds) | set(filter(_GROUPED_DECIMAL.fullmatch, golds))
    ):
        _raise_ambiguous_gold(samples, conflicting_golds, "a list's comma, since other golds have a decimal point")
    if converted_golds or not any(map(_POINT_NUMBER.fullmatch, answers)):
        unambiguous = {text for text in comma_answers if not _THOUSANDS.fullmatch(text)}
        converted_answers = (unambiguous - (comma_golds - converted_golds)) | (
            comma_answers & (matched_texts | converted_golds)
        )
    if not (converted := converted_golds | converted_answers):
        return samples, []
    samples = samples.copy()
    for column, texts in (("gold", converted_golds), ("answer", converted_answers)):
        is_converted = samples[column].isin(texts)
        samples.loc[is_converted, column] = [_convert_number(text) for text in samples.loc[is_converted, column]]
    example = min(converted)
    return samples, [f"its numbers have a decimal comma, so {example} is read as {_convert_number(example)}."]


def _convert_number(text: str) -> str:
    """Return `text` with a decimal point, and without separators between thousands."""
    return _GROUP_SEPARATOR.sub("", text).replace(",", ".")


def _raise_ambiguous_gold(samples: pd.DataFrame, golds: set[str], alternative: str) -> NoReturn:
    sample = samples[samples["gold"].isin(golds)].iloc[0]
    raise CrucibleError(
        f"{format_location(sample)}: gold {sample['gold']!r} may have a decimal comma, or {alternative}. "
        "Write a decimal with a point, an integer with no separator, and a list with a space after each comma."
    )
