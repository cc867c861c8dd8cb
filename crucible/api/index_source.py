"""Open an experiment index, such as `crucible cells` writes, as one source for each experiment and benchmark."""

from math import nan
from pathlib import Path

import pandas as pd

from crucible.analysis.pools import COST_COLUMNS, RUN_KEYS
from crucible.api.source import Source, describe_incomplete_cells
from crucible.core import CrucibleError
from crucible.importers.experiment_index import ExperimentIndex, IndexExperiment
from crucible.importers.options import ImportOptions
from crucible.strategies.harnesses import HARNESSES
from crucible.strategies.harnesses.proof_judge import FULL_MARKS
from crucible.strategies.harnesses.trajectory import GRADED_STATUSES


def open_index_sources(manifest_path: Path, options: ImportOptions) -> list[Source]:
    if options != ImportOptions(despite=options.despite):
        raise CrucibleError(
            f"{manifest_path} is an index of experiments, which has no samples to rename, regrade or select."
        )
    sources = [_build_source(*table) for table in ExperimentIndex.read_file(manifest_path).iter_tables()]
    if not sources:
        raise CrucibleError(f"{manifest_path} is a manifest of experiments, but its directory has no file of cells.")
    return sources


def _build_source(experiment: IndexExperiment, benchmark: str, cells: pd.DataFrame) -> Source:
    tokens = cells["generated_tokens"].astype(float)
    is_solved = cells["status"].isin(GRADED_STATUSES) & (cells["score"] == FULL_MARKS)
    costs = dict.fromkeys(COST_COLUMNS, nan) | {"policy_tokens": tokens, "tokens": tokens}
    runs = cells[["strategy", "n", *RUN_KEYS]].infer_objects()
    runs = runs.assign(verifier="", pool=0, accuracy=is_solved * 1.0, **costs)
    warnings = ["cells count generated tokens only, so prompts are not in these costs."]
    warnings += describe_incomplete_cells(cells)
    planned_count = cells["problem"].nunique() * len(experiment.seeds) * len(experiment.arms)
    if len(cells) < planned_count:
        warnings.append(f"it has {len(cells)} of {planned_count} cells on these problems.")
    if unknown_arms := sorted(set(cells["strategy"]) - set(HARNESSES)):
        warnings.append(f"Crucible has no arm {', '.join(unknown_arms)}, and cannot tell if it is privileged.")
    fingerprints = pd.Series(None, cells["problem"].unique(), dtype=object)
    return Source(f"{experiment.id} on {benchmark}", runs, experiment.model, warnings, fingerprints, cells=cells)
