"""Store a study's tables as Parquet files in tables/STUDY/, so that readers need not replay its cassette.

index.json holds a fingerprint of the replay's inputs, and the hash of each table and of its builder's source file.
A table is read only if all three match. Otherwise the caller replays, so a stale or edited table is never used.
"""

import hashlib
import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from crucible.cassettes.manifest import Manifest, read_manifest
from crucible.cassettes.versions import GRADER_VERSIONS
from crucible.core import CrucibleError, compute_digest
from crucible.runtime.plan import Plan
from crucible.studies.snapshot import has_unsealed_inputs

INDEX_FILE = "index.json"
REPLAY_PACKAGES = ("core", "strategies", "verifiers", "settings", "cassettes", "games", "runtime", "studies")
"""The code that determines a table. Estimates are not stored, since their last bit depends on the CPU."""
_OBJECT_COLUMNS_KEY = b"object_columns"


@dataclass(frozen=True)
class TableStore:
    """The stored tables of one study, whose fingerprint matched when it was opened."""

    directory: Path
    manifest: Manifest
    entries: dict[str, dict[str, str]]

    @classmethod
    def open_current(cls, plan: Plan) -> TableStore | None:
        """Return the store of `plan`, or None if it is missing, unreadable or stale."""
        directory = get_store_directory(plan)
        try:
            index = json.loads((directory / INDEX_FILE).read_bytes())
            stored_fingerprint, entries = index["fingerprint"], dict(index["tables"])
        except OSError, ValueError, KeyError, TypeError:
            return None
        if stored_fingerprint is None or stored_fingerprint != compute_fingerprint(plan):
            return None
        return cls(directory, read_manifest(plan.directory), entries)

    def read_table(self, builder: Callable[..., pd.DataFrame]) -> pd.DataFrame | None:
        """Return the stored result of `builder`, or None if there is none or its file or `builder` has changed."""
        if not inspect.isfunction(builder) or builder.__closure__:
            return None
        file_name = _get_file_name(builder)
        if file_name not in self.entries or not (path := self.directory / file_name).is_file():
            return None
        data = path.read_bytes()
        return _decode_table(data) if self.entries[file_name] == _build_index_entry(builder, data) else None


def get_store_directory(plan: Plan) -> Path:
    return plan.project / "tables" / plan.name


def write_store(plan: Plan, tables: Mapping[Callable[..., pd.DataFrame], pd.DataFrame]) -> None:
    """Replace the stored tables of `plan`.

    Args:
        plan: The study that was replayed.
        tables: Each builder's result. With none, the index has no fingerprint, so readers replay.

    Raises:
        CrucibleError: A table would not be read back unchanged, or two builders have the same name.
    """
    files, entries = {}, {}
    for builder, table in tables.items():
        # Parquet does not keep the dtypes of an empty table. Readers call its builder instead.
        if table.empty:
            continue
        file_name, data = _get_file_name(builder), _encode_table(table)
        if file_name in files:
            raise CrucibleError(f"Two table builders of {plan.name} would write {file_name}; rename one.")
        if not _decode_table(data).equals(table):
            raise CrucibleError(
                f"The table from {builder.__name__} changes when it is stored. "
                "Expected a default index, and cells that are scalars or tuples."
            )
        files[file_name], entries[file_name] = data, _build_index_entry(builder, data)
    index = {"fingerprint": compute_fingerprint(plan) if tables else None, "tables": entries}
    files[INDEX_FILE] = f"{json.dumps(index, indent=1)}\n".encode()
    directory = get_store_directory(plan)
    directory.mkdir(parents=True, exist_ok=True)
    for previous_table in directory.glob("*.parquet"):
        previous_table.unlink()
    for file_name, data in files.items():
        (directory / file_name).write_bytes(data)


def compute_fingerprint(plan: Plan) -> str | None:
    """Return a digest of the cassette, settings and code that replay `plan`, or None if it has other inputs too."""
    if plan.custom_strategies or plan.shard or has_unsealed_inputs(plan):
        return None
    manifest = read_manifest(plan.directory)
    return compute_digest(
        {
            "manifest": manifest.model_dump(mode="json"),
            "chunks": [_hash_file(plan.directory / chunk.file) for chunk in manifest.all_chunks],
            "study": plan.study.model_dump(mode="json"),
            "selection": plan.selection,
            "models": {name: model.model_dump(mode="json") for name, model in plan.models.items()},
            "graders": GRADER_VERSIONS,
            "code": _hash_replay_code(),
        }
    )


@cache
def _hash_replay_code() -> dict[str, str | None]:
    root = Path(__file__).parents[1]
    paths = (path.relative_to(root) for package in REPLAY_PACKAGES for path in (root / package).rglob("*.py"))
    # Editors leave hidden copies, such as those in .ipynb_checkpoints/.
    return {path.as_posix(): _hash_file(root / path) for path in paths if "/." not in path.as_posix()}


def _hash_file(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _get_file_name(builder: Callable[..., pd.DataFrame]) -> str:
    return f"{builder.__name__.removeprefix('build_').removesuffix('_table')}.parquet"


def _build_index_entry(builder: Callable[..., pd.DataFrame], data: bytes) -> dict[str, Any]:
    return {"sha256": hashlib.sha256(data).hexdigest(), "builder_sha256": _hash_file(Path(inspect.getfile(builder)))}


def _encode_table(table: pd.DataFrame) -> bytes:
    object_columns = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    arrow_table = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    output = pa.BufferOutputStream()
    pq.write_table(
        arrow_table.replace_schema_metadata({_OBJECT_COLUMNS_KEY: json.dumps(object_columns)}),
        output,
        compression="zstd",
        compression_level=9,
        write_statistics=False,
        # Large enough for the pools of several verifiers to share one copy of each response.
        dictionary_pagesize_limit=2**26,
    )
    return output.getvalue().to_pybytes()


def _decode_table(data: bytes) -> pd.DataFrame:
    arrow_table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
    table = arrow_table.to_pandas(use_threads=False)
    # pandas would turn None into NaN, and a sequence into an array.
    for name in json.loads(arrow_table.schema.metadata[_OBJECT_COLUMNS_KEY]):
        cells = [tuple(cell) if isinstance(cell, list) else cell for cell in arrow_table[name].to_pylist()]
        table[name] = pd.Series(cells, dtype=object)
    return table
