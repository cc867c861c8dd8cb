"""Detect which tool wrote a file, and convert its records to the canonical sample columns.

To support another tool, add a module that implements `LogFormat`, and list it in `LOG_FORMATS`.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from crucible.core import CrucibleError
from crucible.importers.log_formats import (
    best_of_infinity,
    crucible_ttc,
    evalplus,
    inspect_ai,
    lighteval,
    lm_eval,
    nemo_skills,
    openai_batch,
    opencompass,
    search_and_learn,
    verl,
)
from crucible.importers.log_formats.base import LogFormat, ParsedLog
from crucible.importers.options import ImportOptions
from crucible.tabular.records import Record

LOG_FORMATS: dict[str, LogFormat] = {
    "crucible-ttc": crucible_ttc,
    "Best-of-Infinity": best_of_infinity,
    "search-and-learn": search_and_learn,
    "lm-evaluation-harness": lm_eval,
    "Inspect": inspect_ai,
    "lighteval": lighteval,
    "EvalPlus": evalplus,
    "OpenAI's batch API": openai_batch,
    "NeMo-Skills": nemo_skills,
    "OpenCompass": opencompass,
    "verl": verl,
}
"""The formats by the name that messages show. The first one that matches a file reads it."""


def parse_log(records: Iterator[Record], name: str, options: ImportOptions) -> ParsedLog:
    """Convert a file's records with the format that matches its first row.

    Args:
        records: The file's records.
        name: The file's name, for error messages.
        options: The user's import options.

    Returns:
        The converted records and the run's metadata. If no format matches, the records are unchanged, and
        `build_sample_table` rejects them unless they have the required columns of a plain sample table.

    Raises:
        CrucibleError: There are no records, or they match a format whose reader rejects them.
    """
    if (first_record := next(records, None)) is None:
        raise CrucibleError(f"{name} has no rows.")
    records = chain([first_record], records)
    for format_name, log_format in LOG_FORMATS.items():
        if not log_format.matches_row(first_record[1]):
            continue
        try:
            log = log_format.read_log(list(records), options)
            return replace(log, records=list(log.records), format_name=format_name)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = error if type(error) is ValueError else repr(error)
            raise CrucibleError(f"{name} matches the format of {format_name}, but cannot be read: {cause}.") from None
    return ParsedLog(records)
