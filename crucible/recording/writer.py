"""Write to a cassette so that a kill at any moment loses no call.

Each call is appended to the spool before any strategy sees it. Sealing writes new files under new names,
and takes effect only when the manifest is replaced.
"""

import gzip
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from crucible.cassettes.cassette import Cassette
from crucible.cassettes.codec import (
    FORMAT_VERSION,
    CassetteRecord,
    decode_checked_lines,
    decode_flops_model,
    decode_record,
    encode_checked_line,
    encode_flops_model,
    encode_line,
    encode_record,
    require_format,
)
from crucible.cassettes.manifest import MANIFEST_FILE, SPOOL_FILE, Chunk, Manifest, encode_manifest
from crucible.core import CrucibleError, FlopsModel, compute_digest
from crucible.core.files import write_atomically

MAX_CHUNK_CALLS = 20_000
_SPOOL_HEADER_FIELDS = {"selection", "answer_format", "inherited", "problems"}


class DraftCassette(Cassette):
    """A cassette with its spool: every call that has finished, sealed or not. Changes to it stay in memory.

    Attributes:
        unsealed_records: The calls that are in no chunk yet.
        spooled_manifest: The selection, answer settings and problems in the spool's last header, if it has one.
        spooled_bytes: The size of the spool's complete lines.
    """

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.unsealed_records: list[CassetteRecord] = []
        self.spooled_manifest: Manifest | None = None
        path = directory / SPOOL_FILE
        # A last line with no newline was truncated by a kill or a full disk.
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        self.spooled_bytes = sum(len(line) + 1 for line in lines)
        for row in decode_checked_lines(lines, str(path)):
            self._apply_row(row)

    @property
    def latest_manifest(self) -> Manifest:
        """The selection, answer settings and problems of the latest recording, sealed or not."""
        return self.spooled_manifest or self.manifest

    def add_in_memory(self, record: CassetteRecord) -> None:
        """Add a call that is not in the spool. It reaches the disk only by `CassetteWriter.seal`."""
        self.unsealed_records.append(record)
        self.records[record.request.key] = record

    def replace_grades(self, grades: Sequence[CassetteRecord]) -> None:
        """Replace all the grading calls by `grades`. They reach the disk only by `CassetteWriter.seal`."""
        self.records = {key: record for key, record in self.records.items() if not record.is_grading}
        self.records.update((record.request.key, record) for record in grades)
        self.manifest.grader, self.spooled_manifest = min(self.grader_versions, default=None), None

    def add_base_cassette(self, base: Cassette) -> None:
        """Answer requests from the calls of `base` too, without storing them again."""
        self.records = base.records | self.records
        self.manifest.models |= base.manifest.models

    def _apply_row(self, row: Mapping[str, Any]) -> None:
        if "format" in row:
            require_format(row["format"], str(self.directory / SPOOL_FILE))
            if "listing" in row:
                self.spooled_manifest = Manifest.model_validate(row["listing"])
        elif "engine" in row:
            self.manifest.engines[row["engine"]] = row["provenance"]
            self.manifest.models[row["provenance"]["model"]] = decode_flops_model(row["shape"])
        elif row["key"] not in self.records:
            self.add_in_memory(decode_record(row))


class CassetteWriter(DraftCassette):
    """A draft that appends to the spool and seals it. `open_writer` creates one."""

    def __init__(self, directory: Path, spool: BinaryIO) -> None:
        super().__init__(directory)
        self._spool = spool
        self._header: dict[str, Any] = {"format": FORMAT_VERSION}
        self._is_header_written = bool(self.spooled_bytes)
        spool.truncate(self.spooled_bytes)
        if not (directory / MANIFEST_FILE).exists():
            write_atomically(directory / MANIFEST_FILE, encode_manifest(Manifest()))

    def append_record(self, record: CassetteRecord) -> None:
        """Write `record` to the spool, and add it in memory."""
        self._append_row(encode_record(record))

    def add_engine(self, model_id: str, flops_model: FlopsModel, provenance: Mapping[str, Any]) -> str:
        """Spool the engine that serves `model_id`, and return its id, which is the `source` of its calls."""
        provenance = {"model": model_id, **provenance}
        self.manifest.require_same_weights(provenance)
        engine_id = compute_digest(provenance, 8)
        self._append_row({"engine": engine_id, "provenance": provenance, "shape": encode_flops_model(flops_model)})
        return engine_id

    def set_spool_header(self, manifest: Manifest) -> None:
        """Spool the problems of `manifest` before the next call, so that analysis finds complete runs after a kill."""
        self._header = {
            "format": FORMAT_VERSION,
            "listing": manifest.model_dump(mode="json", include=_SPOOL_HEADER_FIELDS),
        }
        self._is_header_written = False

    def seal(self) -> None:
        """Write the unsealed calls as chunks and all grades as one file, replace the manifest, and clear the spool."""
        calls = [record for record in self.unsealed_records if not record.is_grading]
        for start in range(0, len(calls), MAX_CHUNK_CALLS):
            stem = f"calls-{len(self.manifest.chunks) + 1:04}"
            self.manifest.chunks.append(self._write_chunk(stem, calls[start : start + MAX_CHUNK_CALLS], {}))
        self.manifest.grader, self.manifest.grades = min(self.grader_versions, default=None), None
        if grades := [record for record in self.records.values() if record.is_grading]:
            grades.sort(key=lambda record: record.request.get_fields().get("trace", ()))
            self.manifest.grades = self._write_chunk("grades", grades, {"grader": self.manifest.grader})
        write_atomically(self.directory / MANIFEST_FILE, encode_manifest(self.manifest))
        self._spool.truncate(0)
        self.unsealed_records, self.spooled_bytes, self.spooled_manifest, self._is_header_written = [], 0, None, False
        for path in self.directory.glob("grades-*.jsonl.gz"):
            if not self.manifest.grades or path.name != self.manifest.grades.file:
                path.unlink()

    def _append_row(self, row: Mapping[str, Any]) -> None:
        data = (b"" if self._is_header_written else encode_checked_line(self._header)) + encode_checked_line(row)
        self._is_header_written = True
        self.spooled_bytes += len(data)
        while data:
            data = data[self._spool.write(data) :]
        self._apply_row(row)

    def _write_chunk(self, stem: str, records: Sequence[CassetteRecord], header: Mapping[str, Any]) -> Chunk:
        text = b"".join(map(encode_line, [{"format": FORMAT_VERSION, **header}, *map(encode_record, records)]))
        data = gzip.compress(text, mtime=0)
        sha256 = hashlib.sha256(data).hexdigest()
        # Named by content, so that sealing never overwrites a file that some manifest lists.
        chunk = Chunk(file=f"{stem}-{sha256[:8]}.jsonl.gz", sha256=sha256, calls=len(records))
        write_atomically(self.directory / chunk.file, data)
        return chunk


@contextmanager
def open_writer(directory: Path) -> Iterator[CassetteWriter]:
    """Lock a cassette for writing. The operating system releases the lock however the process ends.

    Args:
        directory: The cassette's directory. It is created if it does not exist.

    Yields:
        A writer that holds the sealed calls and those in the spool.

    Raises:
        CrucibleError: If another writer holds the lock, or on any `OSError`, such as a full disk.
    """
    import filelock  # It imports asyncio, which replay does not need.

    try:
        directory.mkdir(parents=True, exist_ok=True)
        with (
            filelock.FileLock(directory / "recorder.lock", blocking=False),
            (directory / SPOOL_FILE).open("ab", 0) as spool,
        ):
            yield CassetteWriter(directory, spool)
    except filelock.Timeout:
        raise CrucibleError(f"Another recorder is already writing to {directory}.") from None
    except OSError as error:
        raise CrucibleError(
            f"Recording to {directory} stopped: {error}. The calls written so far are safe; run it again to resume."
        ) from error
