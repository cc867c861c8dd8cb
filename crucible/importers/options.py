"""The options with which `crucible curve` and `crucible plan` read their sources."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import get_args

from crucible.core import AnswerFormat, CrucibleError, get_by_name
from crucible.core.answer_formats import compile_answer_pattern, parse_answer_type
from crucible.importers.columns import COLUMNS
from crucible.verifiers.base import CombineMethod


class DataCheck(StrEnum):
    """The checks on imported samples. `--despite` overrides one by its value."""

    misfiled = "misfiled"
    duplicates = "duplicates"
    beams = "beams"
    answers = "answers"
    reward = "reward"


@dataclass(frozen=True)
class ImportOptions:
    """How to read sample files. The constructor raises `CrucibleError` for an invalid value.

    Attributes:
        columns: For each canonical column to override, the file's column name or a nested path.
        regrade: Whether to ignore stored labels, and grade every sample against its gold.
        combine: How step scores become one score. None means the tool's own combined score, or else `min`.
        first: Keep only this many samples from the start of each pool.
        join: Whether all files are seeds or parts of one run.
        despite: The `DataCheck` values whose failure gives only a warning.
        answer_type: `math`, `choice` or `text`. It overrides the column `answer_type`.
        answer_pattern: A regular expression whose last match is the answer, in place of the grader's extraction.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    regrade: bool = False
    combine: CombineMethod | None = None
    first: int | None = None
    join: bool = False
    despite: Sequence[str] = ()
    answer_type: str | None = None
    answer_pattern: str | None = None

    def __post_init__(self) -> None:
        for name in self.columns:
            get_by_name("column", name, dict.fromkeys(COLUMNS))
        for check in self.despite:
            get_by_name("check", check, DataCheck.__members__)
        get_by_name("combine method", self.combine or "min", dict.fromkeys(get_args(CombineMethod)))
        if self.first is not None and self.first < 1:
            raise CrucibleError(f"first must be at least 1; got {self.first}.")
        if self.answer_type is not None:
            parse_answer_type(self.answer_type)
        if self.answer_pattern is not None:
            compile_answer_pattern(self.answer_pattern)

    @property
    def answer_format(self) -> AnswerFormat:
        answer_type = None if self.answer_type is None else parse_answer_type(self.answer_type)
        return AnswerFormat(answer_type, pattern=self.answer_pattern)
