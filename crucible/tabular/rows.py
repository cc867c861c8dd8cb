"""A file's rows under canonical column names. Cells are validated on access, and errors name the row's location."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crucible.core import CrucibleError
from crucible.tabular.column_paths import get_path_value, is_nested_path
from crucible.tabular.files import get_location_prefix, read_records
from crucible.tabular.records import MAX_LISTED_NAMES, normalize_column_name
from crucible.tabular.values import is_blank


@dataclass(frozen=True)
class Row:
    """One row of a file."""

    location: str
    """Such as `problems.csv, line 3`."""
    original: dict[str, Any]
    """The cells by the file's column names."""
    values: dict[str, Any]
    """The cells by canonical column name."""

    def build_error(self, message: str) -> CrucibleError:
        """Return an error with `message`, prefixed with the row's location."""
        return CrucibleError(f"{self.location}: {message}")

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Prefix any `CrucibleError` that the block raises with the row's location."""
        try:
            yield
        except CrucibleError as error:
            raise self.build_error(str(error)) from None

    def is_blank(self, name: str) -> bool:
        """Return whether the column `name` is absent, or blank in this row."""
        return is_blank(self.values.get(name))

    def require_column(self, *alternatives: str) -> None:
        """Raise `CrucibleError` unless the row has a column named in `alternatives`."""
        if not any(name in self.values for name in alternatives):
            actual_names = ", ".join(map(repr, list(self.original)[:MAX_LISTED_NAMES]))
            raise self.build_error(f"no column {' or '.join(alternatives)}. The columns are: {actual_names}.")

    def parse_column[T](self, name: str, parse: Callable[[Any], T]) -> T:
        """Parse one cell.

        Args:
            name: The canonical column name.
            parse: A parser such as those in `crucible.tabular.values`. It receives None if the column is absent.

        Returns:
            The result of `parse`.

        Raises:
            CrucibleError: `parse` raised `ValueError`.
        """
        try:
            return parse(self.values.get(name))
        except ValueError as error:
            raise self.build_error(f"{name} {error}") from None


def build_row(location: str, original: dict[str, Any], renames: Mapping[str, str]) -> Row:
    """Map a record's columns to their canonical names, ignoring letter case and surrounding whitespace.

    Args:
        location: The record's location, for error messages.
        original: The cells by the file's column names.
        renames: For each canonical name to override, the file's column name or a nested path.

    Returns:
        The row.

    Raises:
        CrucibleError: Two columns have the same normalized name, or `renames` names a missing column.
    """
    values = {normalize_column_name(name): value for name, value in original.items()}
    row = Row(location, original, values)
    if len(values) < len(original):
        name, _ = Counter(map(normalize_column_name, original)).most_common(1)[0]
        raise row.build_error(f"two columns have the same name, {name!r}; expected unique names.")
    for source_name in renames.values():
        if is_nested_path(source_name):
            with row.locate_errors():
                values[normalize_column_name(source_name)] = get_path_value(original, source_name)
        row.require_column(normalize_column_name(source_name))
    renamed = {name: values[normalize_column_name(source_name)] for name, source_name in renames.items()}
    for source_name in renames.values():
        values.pop(normalize_column_name(source_name), None)
    values.update(renamed)
    return row


def get_expected_columns(columns: Collection[str], renames: Mapping[str, str]) -> set[str]:
    """Return the names that identify a header: the canonical `columns`, and the file's names in `renames`."""
    return {*columns, *map(normalize_column_name, renames.values())}


def read_rows(path: Path, columns: Collection[str], renames: Mapping[str, str]) -> list[Row]:
    """Read every row of a file.

    Args:
        path: The file, in any format of `read_records`.
        columns: The canonical names of the columns that the caller uses. They identify a spreadsheet's header.
        renames: For each canonical name to override, the file's column name or a nested path.

    Returns:
        The rows, in file order.

    Raises:
        CrucibleError: The file is unreadable, malformed or empty.
    """
    records = read_records(path, get_expected_columns(columns, renames))
    location_prefix = get_location_prefix(path)
    rows = [build_row(f"{location_prefix} {number}", original, renames) for number, original in records]
    if not rows:
        raise CrucibleError(f"{path} has no rows.")
    return rows
