"""The audit's entry point: run the static and integrity checks, then rebuild the project."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from crucible.audit.hardcoded_values import find_hardcoded_values
from crucible.audit.integrity import find_cassette_errors, find_frozen_stage_errors
from crucible.audit.project_files import (
    find_producer,
    get_frozen_stage_name,
    list_files,
    list_prose_files,
    read_entries,
)
from crucible.audit.rebuild import rebuild_and_compare
from crucible.report.stages import Stage, read_stages
from crucible.settings import load_params

_GENERATED_DIRECTORIES = ("figures", "paper/results", "notebooks/executed")
_IMAGE_REFERENCE = re.compile(
    r"""!\[[^\]]*\]\(([^)\s]+)|<img[^>]*\bsrc=["']([^"']+)|\bimage\(\s*"([^"]+)|\]: *(\S+\.(?:svg|png|jpe?g|gif))"""
)
_PLOT_REFERENCE = re.compile(r'\bplot\(\s*"([^"]+)')


@dataclass(frozen=True)
class AuditResult:
    """The field names are keys of `crucible audit --json`."""

    faults: list[str]
    """One message for each failed check."""
    recomputed: list[str]
    """The keys that were recomputed. Empty if an earlier check failed, since the rebuild is then skipped."""
    frozen: dict[str, str]
    """The keys that were verified only by hash, each with the name of its frozen stage."""


def run_audit(root: Path, report_progress: Callable[[str], None] = lambda message: None) -> AuditResult:
    """Check that every value in the paper follows from the cassettes. The project is not modified.

    Args:
        root: The project directory.
        report_progress: Called with a message before each slow step.

    Returns:
        The failed checks, and how each key was verified.

    Raises:
        CrucibleError: dvc.yaml, dvc.lock, params.yaml or a results file is missing or invalid.
    """
    stages, entries, params = read_stages(root), read_entries(root), load_params(root / "params.yaml")
    frozen_keys = {
        key: stage_name
        for key, entry in entries.items()
        if (stage_name := get_frozen_stage_name(entry, find_producer(entry.file, stages)))
    }
    errors = [
        *find_hardcoded_values(root),
        *_find_orphaned_files(root, stages, params.studies),
        *find_frozen_stage_errors(root, stages),
    ]
    frozen_stage_names = {stage.name for stage in stages if stage.frozen}
    errors += [
        f"{key} names {stage_name}, which is no frozen stage."
        for key, stage_name in frozen_keys.items()
        if stage_name not in frozen_stage_names
    ]
    for name in params.studies:
        report_progress(f"Checking the cassette of {name}.")
        # The checks above require a stage that is not frozen to write every stored table, and the rebuild reruns it.
        errors += find_cassette_errors(root, params, name, skip_stored_replay=True)
    if errors:
        return AuditResult(errors, [], frozen_keys)
    with tempfile.TemporaryDirectory() as build_directory:
        errors = list(rebuild_and_compare(root, Path(build_directory), stages, report_progress))
    return AuditResult(errors, sorted(entries.keys() - frozen_keys.keys()), frozen_keys)


def _find_orphaned_files(root: Path, stages: list[Stage], study_names: Iterable[str]) -> Iterator[str]:
    """Yield an error for each generated file or displayed image that the rebuild would not write from scratch."""
    table_directories = [f"tables/{name}" for name in study_names]
    directories = [*_GENERATED_DIRECTORIES, *table_directories]
    paths = {path for directory in directories for path in list_files(root / directory)}
    paths.update(_iter_displayed_images(root))
    for name in sorted(os.path.relpath(path, root) for path in paths):
        producer = find_producer(name, stages)
        if producer is None:
            yield f"No stage makes {name}."
        elif not producer.frozen and any(map(Path(name).is_relative_to, producer.persistent)):
            yield f"{name} persists (`persist: true`), so its stage {producer.name} could leave it stale."
        elif producer.frozen and any(map(Path(name).is_relative_to, table_directories)):
            yield f"{name} comes from the frozen stage {producer.name}, so it cannot be checked against its cassette."


def _iter_displayed_images(root: Path) -> Iterator[Path]:
    for page in [*list_prose_files(root), *root.glob("README.md")]:
        text = page.read_text(encoding="utf-8")
        yield from (root / "figures" / f"{name}.svg" for name in _PLOT_REFERENCE.findall(text))
        for match in _IMAGE_REFERENCE.finditer(text):
            target = match[match.lastindex or 0]
            base_directory = root if page.suffix == ".md" or target.startswith("/") else page.parent
            if "://" not in target:
                yield base_directory / target.lstrip("/")
