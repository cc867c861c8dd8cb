"""Load and save journey files. Writes are atomic, so a crash leaves the previous stage on disk."""

import json
import re
import uuid
from pathlib import Path

import pydantic

from crucible.core import CrucibleError
from crucible.core.files import write_atomically
from crucible.lab.journey import FORMAT_VERSION, Journey, format_validation_error
from crucible.lab.weights import has_consistent_weights

SUFFIX = ".journey.json"
MAX_FILE_BYTES = 20_000_000


def create_journey_path(directory: Path, title: str) -> Path:
    """Return a path in `directory` that consists of a slug of `title` and a random suffix."""
    slug = re.sub(r"[^a-z0-9]+", "-", title.lower())[:40].strip("-") or "untitled"
    return directory / f"{slug}-{uuid.uuid4().hex[:6]}{SUFFIX}"


def list_journeys(directory: Path) -> list[Path]:
    """Return the journey files in `directory`, most recently modified first."""
    return sorted(directory.glob(f"*{SUFFIX}"), key=lambda path: path.stat().st_mtime, reverse=True)


def load_journey(path: Path) -> Journey:
    """Read and validate a journey file.

    Args:
        path: The journey file.

    Returns:
        The validated journey.

    Raises:
        CrucibleError: The file is unreadable, larger than `MAX_FILE_BYTES`, or rejected by `parse`.
    """
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CrucibleError(f"{path} is no journey: it has more than {MAX_FILE_BYTES} bytes.")
        return parse(path.read_bytes(), str(path))
    except OSError as error:
        raise CrucibleError(f"Could not read {path}: {error.strerror}.") from None


def parse(content: str | bytes, name: str = "This") -> Journey:
    """Parse and validate a journey. Exported notebooks import this function by name.

    Args:
        content: The journey's JSON.
        name: The subject of error messages, such as the file's path.

    Returns:
        The validated journey.

    Raises:
        CrucibleError: `content` is not a valid journey, or has a newer format than `FORMAT_VERSION`.
    """
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise CrucibleError(f"{name} is no journey, since it is not JSON: {error}.") from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int:
        raise CrucibleError(f"{name} is no journey: it has no format number.")
    if version > FORMAT_VERSION:
        raise CrucibleError(f"{name} has format {version}, and this Crucible reads up to {FORMAT_VERSION}. Upgrade it.")
    try:
        journey = Journey.model_validate_json(json.dumps(document))
    except pydantic.ValidationError as error:
        raise CrucibleError(f"{name} is damaged: {format_validation_error(error)}.") from None
    if not has_consistent_weights(journey):
        raise CrucibleError(f"{name} is damaged: its ledger does not follow from its run.")
    return journey


def save_journey(journey: Journey, path: Path) -> None:
    write_text_atomically(path, journey.model_dump_json(indent=1) + "\n")


def write_text_atomically(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text.encode())
    except OSError as error:
        raise CrucibleError(f"Could not write {path}: {error.strerror}.") from None
