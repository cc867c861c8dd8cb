"""Read the project files that the audit checks: result entries, prose and YAML."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from crucible.core import CrucibleError
from crucible.report.stages import Stage


@dataclass(frozen=True)
class ResultEntry:
    """A number, table or figure in paper/results/*.json."""

    key: str
    file: str
    value: str | list[list[str]]
    cell: str = ""
    """The digest of the notebook cell that computed it."""
    runs: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each study and arm, the number of leading problems that it was computed from."""
    frozen: str | None = None
    """The frozen stage that measured it, if replay cannot recompute it."""
    estimate: float | None = None
    low: float | None = None
    high: float | None = None


def read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(path.read_bytes())
    except FileNotFoundError:
        raise CrucibleError(f"There is no {path.name} here. Run this from a Crucible project's directory.") from None
    except YAMLError as error:
        raise CrucibleError(f"{path.name} is not valid YAML: {error}") from None


def read_entries(root: Path) -> dict[str, ResultEntry]:
    entries = {}
    for path in sorted(root.glob("paper/results/*.json")):
        file = path.relative_to(root).as_posix()
        try:
            for name, fields in json.loads(path.read_bytes()).items():
                key = name if name.startswith("figure.") else f"{path.stem}.{name}"
                entries[key] = ResultEntry(key, file, **fields)
        except (ValueError, TypeError, AttributeError) as error:
            raise CrucibleError(f"{file} is damaged. Restore it from git, or run `make paper`. ({error})") from None
    return entries


def find_producer(path: str, stages: list[Stage]) -> Stage | None:
    """Return the stage whose outputs include `path`, which is relative to the project root."""
    ancestors = {Path(path), *Path(path).parents}
    return next((stage for stage in stages if not ancestors.isdisjoint(map(Path, stage.outs))), None)


def get_frozen_stage_name(entry: ResultEntry, producer: Stage | None) -> str | None:
    """Return the frozen stage whose hash verifies `entry`, or None if the entry is recomputed."""
    return entry.frozen or (producer.name if producer and producer.frozen else None)


def list_prose_files(root: Path) -> list[Path]:
    """Return the files that can cite results. paper/style.typ is excluded, since it holds only layout."""
    typst_files = (path for path in sorted(root.glob("paper/**/*.typ")) if path != root / "paper/style.typ")
    return [*typst_files, *root.glob("paper/finding.md")]


def list_files(path: Path) -> list[Path]:
    """Return `path` if it is a file, or else the files below it, excluding hidden files and bytecode caches."""
    candidates = [path, *path.rglob("*")]
    return sorted(
        file for file in candidates if file.is_file() and not _is_ignored(file.parts[len(path.parent.parts) :])
    )


def _is_ignored(path_parts: tuple[str, ...]) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in path_parts)
