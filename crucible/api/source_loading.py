"""Resolve study names, paths and frames, and open each as a `Source`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from crucible.api.index_source import open_index_sources
from crucible.api.source import Source
from crucible.api.study_source import open_study_source
from crucible.core import CrucibleError
from crucible.importers.experiment_index import find_index_manifest
from crucible.importers.options import ImportOptions
from crucible.report.project import find_project_root
from crucible.settings import load_params

if TYPE_CHECKING:
    from crucible.importers.joining import RunPart

type SourceSpec = str | os.PathLike[str] | pd.DataFrame


def open_sources(specs: Sequence[SourceSpec], options: ImportOptions) -> list[Source]:
    """Open studies, sample files, experiment indexes and frames.

    Args:
        specs: Study names, paths of files or directories, and frames.
        options: How to read them.

    Returns:
        The sources, in order. Files that have one run key, or all files under `options.join`, make one source.

    Raises:
        CrucibleError: If `specs` is empty, or one of them cannot be found or read.
    """
    inputs = dict(_iter_named_inputs(specs))
    if not inputs:
        raise CrucibleError("No source was given. Name a study or a file.")
    # A value is an open source, or the list of the parts of a run that is imported last.
    groups: dict[object, Source | list[RunPart]] = {}
    for name, path_or_frame in inputs.items():
        if path_or_frame is None:
            groups[name] = open_study_source(name, options)
        elif isinstance(path_or_frame, Path) and find_index_manifest(path_or_frame):
            groups |= {source.name: source for source in open_index_sources(path_or_frame, options)}
        else:
            # These load the importers and the grader, which a study does not need.
            from crucible.api.file_source import import_source
            from crucible.importers.joining import get_run_key
            from crucible.importers.loader import read_run_part

            part = read_run_part(path_or_frame, name, options)
            parts = groups.setdefault(True if options.join else get_run_key(part), [])
            assert isinstance(parts, list)
            parts.append(part)
    return [group if isinstance(group, Source) else import_source(group, options) for group in groups.values()]


def _iter_named_inputs(specs: Sequence[SourceSpec]) -> Iterator[tuple[str, Path | pd.DataFrame | None]]:
    """Yield each input's name with its path or frame, or with None for a study. A directory yields its files."""
    for number, spec in enumerate(specs, 1):
        if isinstance(spec, pd.DataFrame):
            yield f"frame {number}", spec
        elif os.path.isfile(spec):  # noqa: PTH113 (unlike Path.is_file, it accepts a name that is too long)
            yield str(spec), Path(spec)
        elif str(spec) in (study_names := _list_studies()):
            yield str(spec), None
        elif os.path.isdir(spec):  # noqa: PTH112
            manifest_path = find_index_manifest(Path(spec))
            paths = [manifest_path] if manifest_path else _list_sample_files(Path(spec))
            yield from ((str(path), path) for path in paths)
        else:
            hint = f"Its studies are: {', '.join(study_names)}." if study_names else "This directory has no study."
            raise CrucibleError(f"{spec} is neither a file nor a study in params.yaml. {hint}")


def _list_sample_files(directory: Path) -> list[Path]:
    """List the sample files, without hidden files, lock files, and the summaries that other tools write."""
    from crucible.tabular.files import SUFFIXES

    paths = [path for path in sorted(directory.iterdir()) if path.suffix.lower() in SUFFIXES]
    # The last prefix is that of the summaries of lm-evaluation-harness and lighteval.
    paths = [path for path in paths if not path.name.startswith((".", "~$", "results_2"))]
    if not paths:
        raise CrucibleError(f"The directory {directory} holds no file that ends in {', '.join(SUFFIXES)}.")
    if any(path.name.startswith("output-rs") for path in paths):
        return [path for path in paths if path.name != "metrics.json"]
    evalplus_stems = [
        path.name[: -len("_eval_results.json")] for path in paths if path.name.endswith("eval_results.json")
    ]
    evalplus_samples = {f"{stem}{suffix}" for stem in evalplus_stems for suffix in (".jsonl", ".raw.jsonl")}
    return [path for path in paths if path.name not in evalplus_samples]


def _list_studies() -> list[str]:
    try:
        project = find_project_root()
    except CrucibleError:
        return []
    return list(load_params(project / "params.yaml").studies)
