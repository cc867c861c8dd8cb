"""Extract, canonicalise and grade the answer of each imported sample, once for each distinct text and answer."""

import ast
from collections.abc import Callable
from functools import cache
from typing import Any
from warnings import catch_warnings

import pandas as pd

from crucible.analysis.pools import RUN_KEYS
from crucible.core import AnswerFormat, CanonicalAnswer, CrucibleError
from crucible.core.limits import MAX_GOLD_LENGTH
from crucible.core.reasoning import split_reasoning
from crucible.core.votes import group_votes
from crucible.grading import Grader
from crucible.grading.formats import validate_gold
from crucible.importers.answer_formats import resolve_formats
from crucible.importers.columns import format_location
from crucible.importers.decimal_commas import convert_decimal_commas


def label_samples(
    samples: pd.DataFrame, format_override: AnswerFormat, *, regrade: bool, is_plain_table: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Add `answer`, `ungrouped_form`, `unit_form`, `gold_form`, `correct` and `status`, and return warnings too.

    `status` is the grader's own verdict, or None where a stored label has no gold to check. `is_plain_table` means that
    the file is in no log format, so a spreadsheet may have saved it with decimal commas.
    """
    uses_stored_labels = "stored_label" in samples and not regrade
    samples, formats, warnings = resolve_formats(samples, format_override, is_graded=not uses_stored_labels)
    with Grader() as grader:

        @cache
        def is_gold_valid(gold: str, format_index: int) -> bool:
            try:
                validate_gold(gold, formats[format_index])
            except CrucibleError:
                return False
            return True

        def grade_answer(gold: str, answer: str | None, format_index: int) -> str | None:
            if uses_stored_labels and not is_gold_valid(gold, format_index):
                return None
            return grader.compare_answer(gold, answer, formats[format_index]).status

        def extract_answer(text: str, truncated: bool, bare: bool, format_index: int) -> str | None:
            return grader.extract_answer(text, truncated=truncated, bare=bare, answer_format=formats[format_index])

        def canonicalise_answer(answer: str | None, format_index: int) -> CanonicalAnswer:
            return grader.canonicalise_answer(answer, formats[format_index])

        def canonicalise_gold(gold: str, format_index: int) -> str | None:
            # The answer pattern describes responses, and would not match a gold.
            gold_format = AnswerFormat(formats[format_index].answer_type, formats[format_index].choices)
            return grader.canonical(gold[:MAX_GOLD_LENGTH], bare=True, answer_format=gold_format).form

        samples = samples.assign(
            answer=_map_cached(samples, extract_answer, "text", "truncated", "bare", "format_index")
        )
        if is_plain_table:
            samples, comma_warnings = convert_decimal_commas(samples, is_graded=not uses_stored_labels)
            warnings += comma_warnings
        canonicals = _map_cached(samples, canonicalise_answer, "answer", "format_index").tolist()
        samples["ungrouped_form"] = pd.Series([canonical.form for canonical in canonicals], samples.index, object)
        samples["unit_form"] = pd.Series([canonical.unit_form for canonical in canonicals], samples.index, object)
        samples["status"] = _map_cached(samples, grade_answer, "gold", "answer", "format_index")
        samples["gold_form"] = _map_cached(samples, canonicalise_gold, "gold", "format_index")
    if uses_stored_labels:
        # A stored label implies an answer. Where the grader extracts none, the sample votes by its final text.
        is_unparsed = samples["ungrouped_form"].isna() & ~samples["truncated"]
        samples.loc[is_unparsed, "ungrouped_form"] = _map_cached(samples[is_unparsed], _normalize_text, "text")
    samples["correct"] = samples["stored_label"] == 1 if uses_stored_labels else samples["status"] == "right"
    return samples, warnings


def label_programs(samples: pd.DataFrame) -> pd.DataFrame:
    """Add the same columns as `label_samples`, for source code with stored labels."""
    forms = _map_cached(samples, _normalize_program, "text")
    empty_columns = dict.fromkeys(("answer", "unit_form", "gold_form", "status"))
    return samples.assign(**empty_columns, ungrouped_form=forms, correct=samples["stored_label"] == 1)


def assign_vote_groups(samples: pd.DataFrame) -> pd.DataFrame:
    """Add `form`, which is equal for the samples of a pool that vote together."""
    forms = samples["ungrouped_form"].to_numpy(object, copy=True)
    has_unit = samples["unit_form"].notna().to_numpy()
    if has_unit.any():
        unit_forms = samples["unit_form"].to_numpy(object)
        for indexes in samples.groupby(samples.groupby(RUN_KEYS).ngroup()).indices.values():
            if has_unit[indexes].any():
                forms[indexes] = group_votes(forms[indexes].tolist(), unit_forms[indexes].tolist())
    return samples.assign(form=pd.Series(forms, samples.index, object))


def _normalize_text(text: str) -> str | None:
    return " ".join(split_reasoning(text).text.lower().split()) or None


def _normalize_program(source: str) -> str | None:
    """Return `source` without its comments and formatting, or None if it is empty or is not valid Python."""
    try:
        with catch_warnings(action="ignore"):
            return ast.unparse(ast.parse(source)) or None
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None


def find_disputed_labels(samples: pd.DataFrame) -> pd.DataFrame:
    """Find the stored labels with which the grader disagrees.

    Args:
        samples: `ImportedRun.samples`.

    Returns:
        One row per disputed sample, with the columns of `disputes.csv`: `place` is its location in its file, `stored`
        its label, and `status` the grader's verdict.
    """
    stored_labels = samples.get("stored_label", pd.Series(float("nan"), samples.index))
    is_disputed = samples["status"].isin(["right", "wrong", "no_answer"]) & stored_labels.notna()
    is_disputed &= (stored_labels == 1) != (samples["status"] == "right")
    disputes = samples[is_disputed].assign(stored=stored_labels[is_disputed] == 1)
    locations = zip(disputes["location_prefix"], disputes["record_number"], strict=True)
    disputes["place"] = [f"{prefix} {number}" for prefix, number in locations]
    return disputes[["place", "problem", "seed", "gold", "answer", "stored", "status"]]


def _map_cached(samples: pd.DataFrame, function: Callable[..., Any], *columns: str) -> pd.Series:
    """Apply `function` to each row's `columns`, once for each distinct tuple. An error names the row's location."""
    results: list[Any] = []
    try:
        results.extend(map(cache(function), *(samples[name].tolist() for name in columns), strict=True))
    except CrucibleError as error:
        raise CrucibleError(f"{format_location(samples.iloc[len(results)])}: {error}") from None
    return pd.Series(results, samples.index, object)
