"""A cassette's table of contents."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic

from crucible.cassettes.codec import FORMAT_VERSION, StoredFlopsModel, require_format
from crucible.core import CrucibleError

MANIFEST_FILE = "manifest.json"
_WEIGHT_IDENTITY_FIELDS = ("weights_bytes", "served_as", "answers_as")


class ManifestModel(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid")


class Chunk(ManifestModel):
    """An immutable file of calls."""

    file: Annotated[str, pydantic.Field(pattern=r"^[\w-]+\.jsonl\.gz$")]
    sha256: str
    calls: int


class ManifestProblem(ManifestModel):
    """A problem's id, the digest of its question, and the digest of its reference."""

    id: str
    digest: str
    reference: str


class Manifest(ManifestModel):
    """The content of manifest.json. Field names are stored; docs/cassettes.md describes them."""

    format: int = FORMAT_VERSION
    selection: dict[str, Any] = {}
    """The benchmark, split and shuffle that `problems` came from."""
    answer_format: dict[str, str] = {}
    """The study's `answer_type` and `answer_pattern`, where it sets them."""
    inherited: dict[str, Any] | None = None
    """For a study on a file, the values of the fields of `ProblemSettings` that params.yaml leaves unset."""
    models: dict[str, StoredFlopsModel] = {}
    engines: dict[str, dict[str, Any]] = {}
    chunks: list[Chunk] = []
    grader: str | None = None
    grades: Chunk | None = None
    problems: list[ManifestProblem] = []
    runs: dict[str, dict[int, list[str]]] = {}
    """By arm and seed, the ids of the problems whose run is complete."""
    failed: list[tuple[str, int, str]] = []
    """The arm, seed and problem of each incomplete harness run in which an engine failed a call."""

    @property
    def all_chunks(self) -> list[Chunk]:
        return [*self.chunks, *filter(None, [self.grades])]

    def require_same_weights(self, provenance: Mapping[str, Any]) -> None:
        """Raise if `provenance` has other weights than a listed engine with the same model and recipe.

        A server's weights are in no request key, so the calls of both would be mixed.
        """
        for recorded in self.engines.values():
            if any(recorded.get(field) != provenance.get(field) for field in ("model", "recipe")):
                continue
            for field in _WEIGHT_IDENTITY_FIELDS:
                if recorded.get(field) != provenance.get(field):
                    raise CrucibleError(
                        f"{provenance['model']} was served with other weights, or under another name, before: {field} "
                        f"was {recorded.get(field)!r}, and is {provenance.get(field)!r}. "
                        "Serve the earlier weights, or give these another name in the engine's precision."
                    )


def read_manifest(directory: Path) -> Manifest:
    """Read a cassette's manifest.

    Args:
        directory: The cassette's directory.

    Returns:
        The manifest, which is empty for a study that is not recorded.

    Raises:
        CrucibleError: If it is damaged, has another format version, or is missing from a recorded cassette.
    """
    path = directory / MANIFEST_FILE
    if not path.exists():
        if any(directory.glob("*.jsonl.gz")):
            raise CrucibleError(f"{path} is missing, though its chunks are there. Restore it from git.")
        if _is_cached_by_dvc(directory):
            raise CrucibleError(f"{directory} is kept in a DVC remote. Run `dvc pull` first.")
        return Manifest()
    try:
        content = json.loads(path.read_bytes())
        require_format(content["format"], str(path))
        return Manifest.model_validate(content)
    except (ValueError, KeyError, TypeError) as error:
        raise CrucibleError(f"{path} is damaged. Restore it from git. ({error})") from None


def _is_cached_by_dvc(directory: Path) -> bool:
    """DVC adds each output that it caches to .gitignore."""
    gitignore = directory.with_name(".gitignore")
    return gitignore.exists() and f"/{directory.name}".encode() in gitignore.read_bytes().split()


def encode_manifest(manifest: Manifest) -> bytes:
    """Encode `manifest` as JSON with one line for each chunk, problem and arm, so that a diff shows additions."""

    def encode_value(value: Any) -> str:
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(f"    {json.dumps(item)}" for item in value) + "\n  ]"
        if isinstance(value, dict) and value:
            lines = (f"    {json.dumps(key)}: {json.dumps(item)}" for key, item in value.items())
            return "{\n" + ",\n".join(lines) + "\n  }"
        return json.dumps(value)

    optional_defaults: dict[str, Any] = {"failed": [], "answer_format": {}, "inherited": None}
    omitted = {name for name, default in optional_defaults.items() if getattr(manifest, name) == default}
    fields = manifest.model_dump(mode="json", exclude=omitted).items()
    return ("{\n" + ",\n".join(f'  "{name}": {encode_value(value)}' for name, value in fields) + "\n}\n").encode()


SPOOL_FILE = "spool.jsonl"


WORKING_FILES = (SPOOL_FILE, "recorder.lock", "*.partial", ".DS_Store")
