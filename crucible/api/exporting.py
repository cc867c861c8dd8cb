"""Export recorded studies for other tools: as decisions, or as an experiment index."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from crucible.api.cell_export import add_study
from crucible.core import CrucibleError, get_by_name
from crucible.importers.experiment_index import INDEX_MANIFEST_FILE, ExperimentIndex, IndexManifest
from crucible.report import wording
from crucible.report.project import find_project_root, open_study
from crucible.settings import load_params
from crucible.site.decisions import iter_decisions


def iter_study_decisions(study_name: str, arm_names: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    """Replay a study of the current project, and yield each decision.

    Args:
        study_name: A study in params.yaml.
        arm_names: The arms to replay, such as `beam(step)@4`. The default is all of them.

    Yields:
        The state, action and outcome of one decision.

    Raises:
        CrucibleError: If an arm is unknown, or if none of the arms has a recorded run.
    """
    study = open_study(study_name, load_params(find_project_root() / "params.yaml"))
    arms_by_name = {arm.name: arm for arm in study.plan.study.arms}
    arms = [get_by_name("arm", name, arms_by_name) for name in dict.fromkeys(arm_names or arms_by_name)]
    results = [result for arm in arms for result in study.replay.get_results(arm)]
    if not results:
        selection = ", ".join(arm_names) or study_name
        raise CrucibleError(f"No run of {selection} is recorded yet. Run `crucible record {study_name}`.")
    for result in results:
        yield from iter_decisions(study_name, result)


def write_experiment_index(
    study_names: Sequence[str], output_directory: Path, log: Callable[[str], None]
) -> tuple[Path, ExperimentIndex]:
    """Write studies of the current project as an experiment manifest and cell files.

    Args:
        study_names: Studies in params.yaml that have harness arms.
        output_directory: The index is in its subdirectory `index`. Other experiments there are kept.
        log: Receives each study's progress.

    Returns:
        The path of the manifest, and the index.
    """
    path = output_directory / "index" / INDEX_MANIFEST_FILE
    params = load_params(find_project_root() / "params.yaml")
    if path.exists():
        index = ExperimentIndex.read_file(path)
    else:
        index = ExperimentIndex(IndexManifest(benchmarks=[], experiments=[]), {})
    for name in study_names:
        study = open_study(name, params)
        add_study(index, study)
        log(wording.progress(study.progress, name))
    index.write_file(path)
    return path, index
