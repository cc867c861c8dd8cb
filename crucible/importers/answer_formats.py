"""Resolve the answer format of each problem in a sample table."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import pandas as pd

from crucible.core import AnswerFormat, AnswerType, CrucibleError
from crucible.core.answer_formats import format_answer_types, parse_answer_type
from crucible.grading.formats import parse_choices, resolve_format, resolve_option_indexes
from crucible.importers.columns import get_source_name
from crucible.tabular.values import is_blank, parse_list

type Options = tuple[str, ...]


def resolve_formats(
    samples: pd.DataFrame, format_override: AnswerFormat, *, is_graded: bool
) -> tuple[pd.DataFrame, list[AnswerFormat], list[str]]:
    """Return `samples` with `format_index`, the formats that it indexes, and warnings.

    `format_override` comes from the import options, and overrides the column `answer_type`. Golds that are option
    indexes become letters. Ambiguous indexes raise `CrucibleError` only if `is_graded`.
    """
    columns = samples.filter(["gold", "choices", "answer_type"])
    columns = columns.assign(gold=columns["gold"].where(columns["gold"] != ""))
    problem_indexes = pd.factorize(samples["problem"])[0]
    problems = columns.groupby(problem_indexes).first().reindex(columns=["gold", "choices", "answer_type"])
    golds = problems["gold"].fillna("").tolist()
    warnings = []
    type_names = problems["answer_type"].tolist()
    types_by_name = {name: _parse_known_type(name) for name in problems["answer_type"].dropna().unique()}
    unknown_names = [name for name, answer_type in types_by_name.items() if answer_type is None]
    if unknown_names and not format_override.answer_type:
        warnings.append(
            f"answer_type {unknown_names[0]!r} is not {format_answer_types()}, so the gold's shape suggests the type."
        )
    answer_types = [format_override.answer_type or types_by_name.get(name) for name in type_names]
    choice_cells = [
        cell if answer_type in (None, "choice") else None
        for cell, answer_type in zip(problems["choices"], answer_types, strict=True)
    ]
    choices = [_parse_options(cell) for cell in choice_cells]
    if invalid_count := sum(not is_blank(cell) and cell != [] for cell in choice_cells) - sum(map(bool, choices)):
        warnings.append(f"choices is not a list of 2 to 10 options for {invalid_count} problems, and is ignored there.")
    if any(choices):
        letters, choices = _resolve_golds(samples, golds, choices, is_graded)
        if letters != golds:
            golds = letters
            samples = samples.assign(gold=pd.Series(golds, dtype=object).to_numpy()[problem_indexes])
    formats: dict[AnswerFormat, int] = {}

    @cache
    def get_format_index(answer_type: AnswerType | None, options: Options, gold: str) -> int:
        return formats.setdefault(
            resolve_format(AnswerFormat(answer_type, options, format_override.pattern), gold), len(formats)
        )

    format_indexes = pd.Series(list(map(get_format_index, answer_types, choices, golds, strict=True)))
    return samples.assign(format_index=format_indexes.to_numpy()[problem_indexes]), list(formats), warnings


def _parse_known_type(name: str) -> AnswerType | None:
    """Data sets use this column's name for types of their own, such as `integer`."""
    with suppress(CrucibleError):
        return parse_answer_type(name)
    return None


def _parse_options(cell: Any) -> Options:
    """Return no options for a `cell` that contains other data, such as an API's completions."""
    options = cell if isinstance(cell, Mapping) else parse_list(cell)
    if not options or any(isinstance(option, Mapping | list) for option in options):
        return ()
    with suppress(CrucibleError):
        return parse_choices(options)
    return ()


def _resolve_golds(
    samples: pd.DataFrame, golds: list[str], choices: list[Options], is_graded: bool
) -> tuple[list[str], list[Options]]:
    """Return each problem's gold and options. Where both golds and answers are integers, they compare as they are."""
    without_options: tuple[list[str], list[Options]] = golds, [()] * len(choices)
    texts = samples["text"].unique()
    if samples["bare"].all() and all(text.strip().isdecimal() for text in [*golds, *texts] if text.strip()):
        return without_options
    try:
        return resolve_option_indexes(golds, choices), choices
    except CrucibleError as error:
        if not is_graded:
            return without_options
        raise CrucibleError(f"{get_source_name(samples['location_prefix'].iloc[0])}: {error}") from None
