"""The canonical column names of a sample file, and the table of its unparsed cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crucible.core import CrucibleError
from crucible.tabular.values import is_blank

POOL_COLUMNS = ("problem", "seed", "gold", "question", "choices", "answer_type")
SAMPLE_COLUMNS = ("response", "answer", "correct", "score", "tokens", "verifier_tokens", "truncated", "finish_reason")
COLUMNS = (*POOL_COLUMNS, *SAMPLE_COLUMNS)
PLURALS = {"responses": "response", "completions": "response", "answers": "answer", "scores": "score"}
MAX_SAMPLES = 2_000_000
MAX_INSPECTED_ROWS = 1000
"""How many rows are inspected to infer how a column is written."""


@dataclass
class CellTable:
    """A file's unparsed cells, stored by column because that is faster to parse than by row."""

    location_prefix: str
    record_numbers: list[int]
    cells: dict[str, list[Any]]
    """By canonical column name."""

    def build_error(self, row_index: int, message: str) -> CrucibleError:
        return CrucibleError(f"{self.location_prefix} {self.record_numbers[row_index]}: {message}")

    def has_values(self, name: str) -> bool:
        """Return whether the column `name` has a cell that is not blank."""
        return not all(map(is_blank, self.cells.get(name, ())))

    def parse_column(self, name: str, parse: Callable[[Any], Any], dtype: Any = object) -> pd.Series:
        """Apply `parse` to each cell, or to None if the column is absent. An error names the cell's location."""
        values: list[Any] = []
        try:
            if name not in self.cells:
                return pd.Series(parse(None), range(len(self.record_numbers)), dtype)
            values.extend(map(parse, self.cells[name]))
        except ValueError as error:
            raise self.build_error(len(values), f"{name} {error}") from None
        return pd.Series(values, dtype=dtype)


def validate_sample_count(sample_count: int, location_prefix: str) -> None:
    if sample_count > MAX_SAMPLES:
        raise CrucibleError(f"{get_source_name(location_prefix)} is over the limit of {MAX_SAMPLES:,} samples.")


def get_source_name(location_prefix: str) -> str:
    """Return `samples.csv` for the `location_prefix` `samples.csv, line`."""
    return location_prefix.rpartition(",")[0]


def format_location(sample: pd.Series) -> str:
    """Return the location of a sample table's row in its file, such as `samples.csv, line 3`."""
    return f"{sample['location_prefix']} {sample['record_number']}"
