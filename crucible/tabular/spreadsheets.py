"""Read CSV and Excel files as records. The header is the first row with the most expected column names."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import ExitStack
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from crucible.core import CrucibleError
from crucible.tabular.records import Record, normalize_column_name
from crucible.tabular.values import is_blank

type NumberedRow = tuple[int, Sequence[Any]]

MAX_HEADER_ROWS = 50
"""How many non-blank rows are searched for the header. Those above it are titles and notes."""
_DELIMITERS = ",;\t|"
_MAX_FIELD_LENGTH = 2**30
_MAX_DENOMINATOR = 10_000


class _Header(NamedTuple):
    match_count: int
    """How many expected column names it has, or -1 if every row is blank."""
    row_number: int


def read_csv_records(path: Path, expected_columns: Set[str]) -> Iterator[Record]:
    """Return the rows below the header of a delimited text file. Every cell is a string."""
    delimiter, header_number = find_csv_header(path, expected_columns)
    rows = _read_csv_rows(path, delimiter, strict=True)
    return _build_records(rows, header_number, f"{path}, line", allow_ragged=False)


def find_csv_header(path: Path, expected_columns: Set[str]) -> tuple[str, int]:
    """Return the delimiter and the line number that give a header with the most `expected_columns`."""
    # `csv.Sniffer` infers the delimiter from character frequencies and quotes, so it fails on title rows.
    headers = {
        delimiter: _find_header(_read_csv_rows(path, delimiter, strict=False), expected_columns)
        for delimiter in _DELIMITERS
    }
    delimiter = max(headers, key=lambda candidate: headers[candidate].match_count)
    return delimiter, headers[delimiter].row_number


def _read_csv_rows(path: Path, delimiter: str, *, strict: bool) -> Iterator[NumberedRow]:
    # `pandas.read_csv` silently pads short rows, renames duplicate columns, and shifts the columns if every row has an
    # extra cell. It also gives no line numbers.
    csv.field_size_limit(_MAX_FIELD_LENGTH)
    with path.open(encoding="utf-8-sig") as file:
        reader = csv.reader(file, delimiter=delimiter, strict=strict)
        try:
            yield from ((reader.line_num, cells) for cells in reader)
        except csv.Error as error:
            raise CrucibleError(f"{path}, line {reader.line_num}: unbalanced quotes ({error}).") from None


def read_excel_records(path: Path, expected_columns: Set[str]) -> Iterator[Record]:
    """Yield the rows below the header, from the sheet whose header has the most `expected_columns`."""
    # python-calamine and `pandas.read_excel` expose neither number formats nor formulas. They read 007 as 7 and 50% as
    # 0.5, and a formula with no cached value as an empty cell.
    import openpyxl  # Slow to import.

    with ExitStack() as stack:

        @cache
        def load_workbook(data_only: bool) -> Any:
            return openpyxl.load_workbook(stack.enter_context(path.open("rb")), read_only=True, data_only=data_only)

        location_prefix = f"{path}, row"
        headers = {
            sheet.title: _find_header(_read_sheet_rows(load_workbook, sheet.title, location_prefix), expected_columns)
            for sheet in load_workbook(False).worksheets
        }
        max_match_count = max(header.match_count for header in headers.values())
        sheet_names = [name for name, header in headers.items() if header.match_count == max_match_count]
        if len(sheet_names) > 1 and max_match_count > 1:
            raise CrucibleError(
                f"{path} has the expected columns on the sheets {', '.join(map(repr, sheet_names))}. Keep one such "
                "sheet per file."
            )
        rows = _read_sheet_rows(load_workbook, sheet_names[0], location_prefix)
        yield from _build_records(rows, headers[sheet_names[0]].row_number, location_prefix, allow_ragged=True)


def _read_sheet_rows(
    load_workbook: Callable[[bool], Any], sheet_name: str, location_prefix: str
) -> Iterator[NumberedRow]:
    """Yield a sheet's rows. openpyxl reads either formulas or their cached values, so a formula takes a second pass."""

    def iter_cell_rows(*, data_only: bool) -> Iterator[NumberedRow]:
        sheet = load_workbook(data_only)[sheet_name]
        sheet.reset_dimensions()  # The stored dimensions can be wrong.
        yield from enumerate(sheet.rows, 1)

    evaluated_rows = iter_cell_rows(data_only=True)
    for number, source_cells in iter_cell_rows(data_only=False):
        cells = source_cells
        if any(cell.data_type == "f" for cell in source_cells):
            cells = next(row for row_number, row in evaluated_rows if row_number == number)
        for cell, source in zip(cells, source_cells, strict=True):
            if cell.data_type == "e" or (cell.value is None and source.value and cell.data_type == "n"):
                raise CrucibleError(
                    f"{location_prefix} {number}: the formula {str(source.value)[:40]!r} has no value. Recalculate "
                    "and save the file, or format the cell as text."
                )
        yield number, [_format_cell(cell) for cell in cells]


def _format_cell(cell: Any) -> Any:
    """Return the value of `cell`, with what only its number format stores: the zeros of 007, 50%, or 1/2."""
    value = cell.value
    if type(value) not in (int, float):
        return value
    number_format = cell.number_format or ""
    if re.fullmatch("00+", number_format) and value == int(value):
        return f"{int(value):0{len(number_format)}}"
    if number_format.endswith("%"):
        return f"{(Decimal(str(value)) * 100).normalize():f}%"
    return str(Fraction(value).limit_denominator(_MAX_DENOMINATOR)) if "?/" in number_format else value


def _find_header(rows: Iterable[NumberedRow], expected_columns: Set[str]) -> _Header:
    non_blank_rows = ((number, cells) for number, cells in rows if not all(map(is_blank, cells)))
    candidates = (
        _Header(len(expected_columns & set(map(normalize_column_name, cells))), number)
        for number, cells in islice(non_blank_rows, MAX_HEADER_ROWS)
    )
    return max(candidates, key=lambda header: header.match_count, default=_Header(-1, 0))


def _build_records(
    rows: Iterable[NumberedRow], header_number: int, location_prefix: str, *, allow_ragged: bool
) -> Iterator[Record]:
    """Yield the rows below the header, without blank rows, repeated headers and unnamed columns."""
    header: Sequence[Any] = ()
    column_indexes: dict[str, int] = {}
    for number, cells in rows:
        if number < header_number or all(map(is_blank, cells)) or cells == header:
            continue
        if not header:
            header, column_indexes = cells, _index_columns(cells, f"{location_prefix} {number}")
            continue
        if len(cells) != len(header):
            if not allow_ragged:
                raise CrucibleError(
                    f"{location_prefix} {number}: got {len(cells)} cells, but the header has {len(header)}. Remove any "
                    "note or total below the rows, and quote any cell that contains the delimiter."
                )
            cells = [*cells, *[None] * (len(header) - len(cells))]
        yield number, {name: cells[index] for name, index in column_indexes.items()}


def _index_columns(header: Sequence[Any], location: str) -> dict[str, int]:
    indexes: dict[str, int] = {}
    for index, name in enumerate(header):
        if not is_blank(name) and indexes.setdefault(str(name), index) != index:
            raise CrucibleError(f"{location}: two columns have the same name, {str(name)!r}; expected unique names.")
    return indexes
