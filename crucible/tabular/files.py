"""Read a file of any supported format, or a DataFrame, as numbered records."""

import json
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

import pandas as pd

from crucible.core import CrucibleError
from crucible.tabular.json_files import read_json_line_records, read_json_records
from crucible.tabular.records import Record
from crucible.tabular.spreadsheets import read_csv_records, read_excel_records

MAX_BYTES = 2**30
SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".parquet", ".json", ".jsonl", ".ndjson", ".eval")
_UNSUPPORTED_SUFFIXES = (".xls", ".ods", ".numbers", ".gz", ".zip")
_ROW_NUMBERED_SUFFIXES = (".xlsx", ".xlsm", ".parquet", ".json", ".eval")
_PARQUET_BATCH_SIZE = 4096


def read_records(path: Path, expected_columns: Set[str]) -> Iterator[Record]:
    """Read a file in the format that its suffix names. An unknown suffix means JSON Lines.

    Args:
        path: The file.
        expected_columns: Normalized column names. They identify a spreadsheet's header, and the orientation of a JSON
            object. Other columns are read too.

    Yields:
        One record per row. A JSON document that is not a table is a single record.

    Raises:
        CrucibleError: The file is unreadable, malformed, of an unsupported format, or larger than `MAX_BYTES`.
    """
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED_SUFFIXES:
        raise CrucibleError(f"{path}: {suffix} files are not supported. Save or extract it as .xlsx, .csv or .jsonl.")
    with _translate_errors(path):
        _validate_size(path, path.stat().st_size)
        match suffix:
            case ".csv" | ".tsv":
                yield from read_csv_records(path, expected_columns)
            case ".xlsx" | ".xlsm":
                _validate_archive_size(path)
                yield from read_excel_records(path, expected_columns)
            case ".json":
                yield from read_json_records(path, expected_columns)
            case ".parquet":
                yield from _read_parquet_records(path)
            case ".eval":
                _validate_archive_size(path)
                yield 1, _read_inspect_archive(path)
            case _:
                yield from read_json_line_records(path)


def get_location_prefix(path: Path) -> str:
    """Return the text that precedes a record's number in a message, such as `samples.csv, line`."""
    return f"{path}, {'row' if path.suffix.lower() in _ROW_NUMBERED_SUFFIXES else 'line'}"


def read_frame_records(frame: pd.DataFrame) -> Iterator[Record]:
    """Read a DataFrame as records.

    Args:
        frame: The table. A named index is read as columns.

    Yields:
        One record per row, with NumPy values converted to built-in types.

    Raises:
        CrucibleError: Two columns have the same name.
    """
    if any(frame.index.names):
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns))
    if frame.columns.has_duplicates:
        name = frame.columns[frame.columns.duplicated()][0]
        raise CrucibleError(f"The DataFrame has two columns with the same name, {name!r}; expected unique names.")
    for number, row in enumerate(frame.itertuples(index=False, name=None), 1):
        yield number, dict(zip(frame.columns, map(_convert_to_builtin, row), strict=True))


def _convert_to_builtin(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_convert_to_builtin(item) for item in value]
    return None if value is pd.NA else value


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    """Re-raise I/O and parser errors as `CrucibleError`."""
    try:
        yield
    except OSError as error:
        raise CrucibleError(f"Could not read {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise CrucibleError(f"{path} is not UTF-8 text. Save it as UTF-8, or in Excel as 'CSV UTF-8'.") from None
    except (BadZipFile, ParseError, ValueError, KeyError, RecursionError) as error:
        raise CrucibleError(f"{path} is damaged, or is not a {path.suffix} file: {error}.") from None


def _validate_size(path: Path, byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise CrucibleError(f"{path} has {byte_count:,} bytes uncompressed, which is over the limit of 1 GiB.")


def _validate_archive_size(path: Path) -> None:
    with ZipFile(path) as archive:
        _validate_size(path, sum(member.file_size for member in archive.infolist()))


def _read_parquet_records(path: Path) -> Iterator[Record]:
    from pyarrow import parquet  # Slow to import.

    with parquet.ParquetFile(path) as file:
        row_groups = map(file.metadata.row_group, range(file.num_row_groups))
        _validate_size(path, sum(group.total_byte_size for group in row_groups))
        yield from enumerate((row for batch in file.iter_batches(_PARQUET_BATCH_SIZE) for row in batch.to_pylist()), 1)


def _read_inspect_archive(path: Path) -> dict[str, Any]:
    """Return an Inspect `.eval` log in its JSON form. An unfinished log has no `header.json` yet."""
    with ZipFile(path) as archive:
        names = set(archive.namelist())
        header = json.loads(archive.read("header.json" if "header.json" in names else "_journal/start.json"))
        samples = (json.loads(archive.read(name)) for name in sorted(names) if name.startswith("samples/"))
        return header | {"samples": [sample | {"events": None} for sample in samples]}
