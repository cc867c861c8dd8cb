"""Verify what the rebuild cannot regenerate: the cassettes, and the other outputs of frozen stages."""

import gzip
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crucible.audit.project_files import read_yaml
from crucible.cassettes.manifest import WORKING_FILES, read_manifest
from crucible.core import CrucibleError, compute_request_key
from crucible.report.stages import Stage, get_parameter
from crucible.runtime.plan import Plan, get_completed_runs
from crucible.settings import Params
from crucible.strategies import STRATEGIES
from crucible.studies.study import ReplayedStudy

_PRESENTATION_PATHS = ("README.md", "paper", "figures", "notebooks", "site")
_UNHASHED_PATTERNS = (*WORKING_FILES, "__pycache__/*")


def find_cassette_errors(root: Path, params: Params, name: str, *, skip_stored_replay: bool = False) -> Iterator[str]:
    """Check a study's cassette against its manifest and its settings.

    Opening the study verifies each file's hash. Replaying it verifies that the settings request the recorded calls.

    Args:
        root: The project directory.
        params: The contents of params.yaml.
        name: The study's name.
        skip_stored_replay: Do not replay a study whose stored tables are current. The caller must then regenerate
            those tables, which replays it.

    Yields:
        One message for each failed check.
    """
    try:
        study = ReplayedStudy.open(Plan(name, params, root / "cassettes"), use_stored_tables=skip_stored_replay)
        yield from _find_chunk_errors(study.plan.directory)
        if not study.uses_stored_tables and not study.snapshot.is_sealed:
            yield f"The results of {name} are not those of its sealed files: {study.snapshot.warnings[-1]}"
        yield from _find_omitted_runs(study)
        if not study.uses_stored_tables:
            for arm in study.plan.study.arms:
                study.replay.get_results(arm)
    except CrucibleError as error:
        yield str(error).replace(f"{root}/", "")


def _find_chunk_errors(directory: Path) -> Iterator[str]:
    manifest, prefix = read_manifest(directory), f"cassettes/{directory.name}"
    listed_names = {chunk.file for chunk in manifest.all_chunks}
    for file_name in sorted({path.name for path in directory.glob("*.jsonl.gz")} - listed_names):
        yield f"{prefix}/{file_name} is not in its manifest."
    for chunk in manifest.all_chunks:
        header_line, *lines = gzip.decompress((directory / chunk.file).read_bytes()).splitlines()
        if len(lines) != chunk.calls or json.loads(header_line).get("grader", manifest.grader) != manifest.grader:
            yield f"{prefix}/{chunk.file} differs from its manifest in its number of calls or its grader."
        records = map(json.loads, lines)
        bad_keys = (row["key"] for row in records if compute_request_key(row["kind"], row["request"]) != row["key"])
        if key := next(bad_keys, None):
            yield f"{prefix}/{chunk.file}: the request of call {key} is not the one that its key was made from."


def _find_omitted_runs(study: ReplayedStudy) -> Iterator[str]:
    """Yield an error if params.yaml omits a recorded arm, seed or problem, which would allow cherry-picking."""
    included_runs = {run_id for arm in study.plan.study.arms for run_id in study.get_completed_runs(arm)}
    # `measure` records a notebook's custom strategy without an arm in params.yaml, so only built-in ones are checked.
    arm_prefixes = tuple(f"{name}{separator}" for name in STRATEGIES for separator in "(@")
    excluded_runs = get_completed_runs(study.manifest) - included_runs
    if omitted_runs := sorted(run_id for run_id in excluded_runs if run_id[0].startswith(arm_prefixes)):
        arm, seed, problem = omitted_runs[0]
        yield (
            f"params.yaml leaves out {len(omitted_runs)} runs in the manifest of {study.plan.name}, "
            f"such as {arm} on {problem} under seed {seed}."
        )


def find_frozen_stage_errors(root: Path, stages: list[Stage]) -> Iterator[str]:
    """Yield an error for each output, dependency or parameter of a frozen stage that differs from dvc.lock."""
    lock_entries, params = read_yaml(root / "dvc.lock")["stages"], read_yaml(root / "params.yaml")
    for stage in (stage for stage in stages if stage.frozen):
        lock_entry = lock_entries.get(stage.name, {})
        locked_hashes = {output["path"]: output.get("md5") for output in lock_entry.get("outs", [])}
        for output in stage.outs:
            if Path(output).parts[0] in _PRESENTATION_PATHS and not Path(output).is_relative_to("paper/results"):
                yield f"{output} comes from the frozen stage {stage.name}, which may write only data."
            if not (root / output).exists() or compute_dvc_hash(root / output) != locked_hashes.get(output):
                yield (
                    f"{output} is not what dvc.lock has for the frozen stage {stage.name}. Restore it or, if you ran "
                    f"that stage, run `dvc commit --force {stage.name}`."
                )
        # A cassette's settings are verified by replaying it.
        if not any(Path(output).is_relative_to("cassettes") for output in stage.outs):
            for name in _find_changed_inputs(root, stage, lock_entry, params):
                yield (
                    f"{name} has changed since the frozen stage {stage.name} ran. Restore it, or run that stage "
                    f"again and then `dvc commit --force {stage.name}`."
                )


def _find_changed_inputs(root: Path, stage: Stage, lock_entry: dict[str, Any], params: Any) -> Iterator[str]:
    locked_hashes = {dependency["path"]: dependency.get("md5") for dependency in lock_entry.get("deps", [])}
    yield from (path for path in stage.deps if compute_dvc_hash(root / path) != locked_hashes.get(path))
    locked_params = lock_entry.get("params", {}).get("params.yaml", {})
    yield from (name for name in stage.params if get_parameter(params, name) != locked_params.get(name))


def compute_dvc_hash(path: Path) -> str:
    """Return the hash that dvc.lock would hold for the file or directory at `path`."""
    if path.is_file():
        return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
    files = (file for file in path.rglob("*") if file.is_file() and not any(map(file.match, _UNHASHED_PATTERNS)))
    names = sorted(file.relative_to(path).as_posix() for file in files)
    listing = json.dumps([{"md5": compute_dvc_hash(path / name), "relpath": name} for name in names])
    return f"{hashlib.md5(listing.encode(), usedforsecurity=False).hexdigest()}.dir"
