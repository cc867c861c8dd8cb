"""Rerun every stage that is not frozen, in a copy of the project without their outputs, and compare the outputs."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from pathlib import Path

from crucible.audit.project_files import list_files, read_entries
from crucible.report.stages import Stage
from crucible.settings import load_params

_CONFIG_FILES = ("params.yaml", "dvc.yaml")
MAX_PARALLEL_STAGES = 4


def rebuild_and_compare(
    root: Path, build_directory: Path, stages: list[Stage], report_progress: Callable[[str], None]
) -> Iterator[str]:
    """Rebuild the project at `root` in `build_directory`, and yield an error for each failure or difference."""
    stages = [stage for stage in stages if not stage.frozen]
    _copy_inputs(root, build_directory, stages)
    errors = _run_stages(stages, build_directory, report_progress)
    for stage in stages:
        error = errors[stage.name]
        yield from [error] if error else _compare_outputs(root, build_directory, stage)
    yield from _compare_entries(root, build_directory)


def _copy_inputs(root: Path, build_directory: Path, stages: list[Stage]) -> None:
    """Copy only the inputs that `stages` declare or params.yaml names, so that reading an undeclared one fails."""
    outputs = {root / output for stage in stages for output in stage.outs if output not in stage.persistent}
    inputs = {*_CONFIG_FILES, *(path for stage in stages for path in [*stage.deps, *stage.persistent])}
    problem_files = (study.problems.file for study in load_params(root / "params.yaml").studies.values())
    inputs |= {file for file in problem_files if file and Path(os.path.normpath(root / file)).is_relative_to(root)}
    for source in {file for path in inputs for file in list_files(root / path)}:
        if outputs.isdisjoint([source, *source.parents]):
            target = build_directory / source.relative_to(root)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


def _run_stages(stages: list[Stage], directory: Path, report_progress: Callable[[str], None]) -> dict[str, str | None]:
    """Run each stage once its upstream stages have finished. Return each one's error, or None if it succeeded."""
    stages_by_name = {stage.name: stage for stage in stages}
    upstream_names = {stage.name: [other.name for other in stages if _is_upstream(other, stage)] for stage in stages}
    errors: dict[str, str | None] = {}

    def run_if_upstream_succeeded(name: str) -> str | None:
        if any(errors[upstream_name] for upstream_name in upstream_names[name]):
            return f"The stage {name} could not be rerun, since one before it failed."
        report_progress(f"Rerunning {name}.")
        return _run_stage(stages_by_name[name], directory)

    sorter = TopologicalSorter(upstream_names)
    sorter.prepare()
    pending: dict[Future[str | None], str] = {}
    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, MAX_PARALLEL_STAGES)) as executor:
        while sorter.is_active():
            pending |= {executor.submit(run_if_upstream_succeeded, name): name for name in sorter.get_ready()}
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                name = pending.pop(future)
                errors[name] = future.result()
                sorter.done(name)
    return errors


def _is_upstream(producer: Stage, consumer: Stage) -> bool:
    """Return whether an output of `producer` equals, contains or is inside a dependency of `consumer`."""
    outputs, dependencies = ([Path(path).parts for path in paths] for paths in (producer.outs, consumer.deps))
    return producer is not consumer and any(
        output[: len(dependency)] == dependency[: len(output)] for output in outputs for dependency in dependencies
    )


def _run_stage(stage: Stage, directory: Path) -> str | None:
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    # Stages run in parallel, so each one gets a single BLAS thread.
    environment = os.environ | {"PATH": search_path, "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.run(
        stage.command, shell=True, cwd=directory, env=environment, capture_output=True, text=True, errors="replace"
    )
    last_line = process.stderr.strip().rpartition("\n")[2].replace(f"{directory}/", "")
    return f"The stage {stage.name} fails: {last_line}" if process.returncode else None


def _compare_outputs(root: Path, build_directory: Path, stage: Stage) -> Iterator[str]:
    names = {
        file.relative_to(directory)
        for directory in (root, build_directory)
        for output in stage.outs
        for file in list_files(directory / output)
    }
    for name in sorted(names):
        if not (build_directory / name).exists():
            yield f"{name} is not made by the stage {stage.name}, which claims it."
        elif not (root / name).exists():
            yield f"{name} is missing."
        elif (root / name).read_bytes() != (build_directory / name).read_bytes():
            yield f"{name} is stale or was edited: the stage {stage.name} makes it differently."


def _compare_entries(root: Path, build_directory: Path) -> Iterator[str]:
    stored_entries, recomputed_entries = read_entries(root), read_entries(build_directory)
    for key in sorted(stored_entries.keys() & recomputed_entries.keys()):
        stored, recomputed = stored_entries[key].value, recomputed_entries[key].value
        if stored != recomputed:
            yield (
                f"{key} is stored as {stored!r}, but recomputes as {recomputed!r}."
                if isinstance(stored, str)
                else f"The table {key} recomputes differently."
            )
