"""Open a recorded study as a source."""

import os
from pathlib import Path

import pandas as pd

from crucible.api.source import Source, describe_incomplete_cells
from crucible.core import CrucibleError
from crucible.importers.options import ImportOptions
from crucible.report import wording
from crucible.report.project import find_project_root
from crucible.runtime.plan import Plan
from crucible.settings import load_params
from crucible.studies.judges import find_judge_warning, measure_judge_agreement
from crucible.studies.study import ReplayedStudy

MAX_NO_ANSWER_RATE = 0.2
"""A larger share of traces with no answer gives a warning."""


def open_study_source(name: str, options: ImportOptions) -> Source:
    """Open the study `name` of the current project. Of `options`, only `regrade` applies to a study."""
    if options.answer_type or options.answer_pattern:
        raise CrucibleError(f"--answer-type and --answer-pattern are for files, and {name} is a study.")
    if options.first or options.combine or options.join:
        raise CrucibleError(f"--first, --combine and --join are for files, and {name} is a study.")
    project = Path(os.path.relpath(find_project_root()))
    plan = Plan(name, load_params(project / "params.yaml"), project / "cassettes")
    study = ReplayedStudy.open(plan, regrade=options.regrade)
    if any(arm.strategy == "rate_proof" for arm in plan.study.arms) and study.has_runs:
        agreement = wording.describe_agreement(measure_judge_agreement(study), is_complete=study.is_complete)
        raise CrucibleError(" ".join([f"{name} measures a judge, so it has no curve.", agreement, *study.warnings]))
    runs = study.require_runs()
    cells, reviews = (study.cells, study.reviews) if study.has_harness_runs else (None, None)
    return Source(
        name,
        runs,
        policy=plan.models[plan.study.policy.model].name,
        warnings=_collect_warnings(study, cells),
        fingerprints=pd.Series({problem.id: problem.digest for problem in study.manifest.problems}),
        is_study=True,
        has_flops=study.has_flops,
        analysis=plan.params.analysis,
        cells=cells,
        reviews=reviews,
        pools=study.pools,
    )


def _collect_warnings(study: ReplayedStudy, cells: pd.DataFrame | None) -> list[str]:
    warnings = study.warnings + ([] if cells is None else describe_incomplete_cells(cells))
    if judge_warning := find_judge_warning(study):
        warnings.append(f"{judge_warning}, so these accuracies may not feed a claim.")
    warnings += [f"{arm} has {recorded} of {planned} runs." for arm, recorded, planned in study.progress.to_numpy()]
    if overflow_count := study.overflow_count:
        warnings.append(f"{overflow_count} traces were too long for their verifier or refused by it, and abstain.")
    if (rate := study.no_answer_rate) > MAX_NO_ANSWER_RATE:
        warnings.append(f"{rate:.0%} of the traces state no answer that can be read. Check the prompt and max_tokens.")
    return warnings
