"""Read a cassette's sealed calls."""

import gc
import gzip
import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from crucible.cassettes.codec import CassetteRecord, decode_record, require_format
from crucible.cassettes.manifest import Chunk, read_manifest
from crucible.cassettes.open_reasoning import split_open_reasoning
from crucible.core import CrucibleError, Reply, Request

_BATCH_BYTES = 2**17
"""Lines are parsed in batches of about this size: one call shares their keys' strings, and the rows stay in cache."""


class CassetteMissError(CrucibleError):
    """Replay needs a call that is not recorded."""


class Cassette:
    """The sealed calls of one study, in memory.

    Args:
        directory: The cassette's directory. If it has no manifest and no chunk, the cassette is empty.

    Attributes:
        manifest: The table of contents.
        records: Every call, by request key.

    Raises:
        CrucibleError: If the manifest or a chunk is missing or damaged, or has another format version.
    """

    def __init__(self, directory: Path) -> None:
        self.directory, self.manifest = directory, read_manifest(directory)
        self.records: dict[str, CassetteRecord] = {}
        with _pause_garbage_collection():
            for chunk in self.manifest.all_chunks:
                self.records |= {record.request.key: record for record in self._read_chunk(chunk)}
            self.records |= split_open_reasoning(self.records.values())

    @property
    def grader_versions(self) -> set[str]:
        """The versions of the graders that made its grades."""
        sources = {record.source for record in self.records.values() if record.is_grading}
        return {source.partition("/")[0] for source in sources}

    def get_reply(self, request: Request) -> Reply | None:
        """Return the recorded reply to `request`, or None if there is none."""
        record = self.records.get(request.key)
        return record.reply if record else None

    def require_reply(self, request: Request) -> Reply:
        """Return the recorded reply to `request`, or raise a `CassetteMissError` that names the nearest request."""
        if record := self.records.get(request.key):
            return record.reply
        raise CassetteMissError(
            f"{self.directory} has no {request.kind} call {request.key}. {self._describe_nearest_request(request)} "
            f"Restore the setting, or run `crucible record {self.directory.name}`."
        )

    def _describe_nearest_request(self, request: Request) -> str:
        expected = request.get_fields()

        def describe_differences(candidate: Request) -> list[str]:
            recorded = candidate.get_fields()
            names = [name for name in expected | recorded if expected.get(name) != recorded.get(name)]
            return [f"{name} (recorded {recorded.get(name)!r}, requested {expected.get(name)!r})" for name in names]

        candidates = (record.request for record in self.records.values() if record.request.kind == request.kind)
        nearest = min(candidates, key=lambda candidate: len(describe_differences(candidate)), default=None)
        if nearest is None:
            return "It has none of that kind."
        return f"The nearest is {nearest.key}, which differs in {', '.join(describe_differences(nearest))}."

    def _read_chunk(self, chunk: Chunk) -> Iterator[CassetteRecord]:
        path = self.directory / chunk.file
        if not path.exists():
            raise CrucibleError(f"{path} is missing. Restore it from git or your DVC remote.")
        data = path.read_bytes()
        if hashlib.sha256(data).hexdigest() != chunk.sha256:
            raise CrucibleError(f"{path} is damaged or was edited: its SHA-256 is not the manifest's.")
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
            require_format(json.loads(file.readline())["format"], str(path))
            while lines := file.read(_BATCH_BYTES) + file.readline():
                # JSON escapes each newline inside a string, so the others separate rows.
                yield from map(decode_record, json.loads(b"[%b]" % lines.strip().replace(b"\n", b",")))


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Records form no reference cycle, so the collector would only traverse them repeatedly as they accumulate."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
