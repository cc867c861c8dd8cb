"""Look up the provenance of a published value, and replay the runs behind it."""

import difflib
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from crucible.audit.provenance import CassetteSource, ProvenanceIndex, ProvenanceRecord
from crucible.core import CrucibleError
from crucible.runtime.plan import Plan
from crucible.runtime.run import RunResult
from crucible.settings import load_params
from crucible.studies.study import ReplayedStudy


def find_provenance(project: Path, key: str) -> tuple[ProvenanceRecord, list[dict[str, Any]]]:
    """Find where a value of the paper comes from.

    Args:
        project: The directory that holds dvc.yaml and params.yaml.
        key: The value's key, such as `curve.one_sample`, or the path of a figure's SVG file.

    Returns:
        The provenance record, and a row for each run behind the value, with its traces.

    Raises:
        CrucibleError: If no value has `key`.
    """
    index = ProvenanceIndex(project)
    if key.endswith(".svg"):
        key = f"figure.{Path(key).stem}"
    if key not in index.entries:
        nearest_keys = difflib.get_close_matches(key, index.entries, n=5, cutoff=0.4)
        raise CrucibleError(
            f"There is no key {key!r}. The nearest: {', '.join(nearest_keys) or 'none'}. site/numbers.html lists all."
        )
    record = index.get_record(key)
    return record, [row for source in record.cassettes for row in _iter_run_rows(project, source)]


def _iter_run_rows(project: Path, source: CassetteSource) -> Iterator[dict[str, Any]]:
    study = ReplayedStudy.open(Plan(source.study, load_params(project / "params.yaml"), project / "cassettes"))
    for arm in study.plan.study.arms:
        if problem_ids := set(source.problems.get(arm.name, ())):
            results = (result for result in study.replay.get_results(arm) if result.problem.id in problem_ids)
            yield from (_build_run_row(source.study, result) for result in results)


def _build_run_row(study_name: str, result: RunResult) -> dict[str, Any]:
    scores = {trace: trace_score.score for trace, trace_score in result.scores.items() if trace_score.steps}
    return {
        "study": study_name,
        "arm": result.arm.name,
        "problem": result.problem.id,
        "seed": result.seed,
        "flops": result.compute.total.flops,
        "traces": [
            {"key": trace.keys[-1], **asdict(verdict), "score": scores.get(trace), "text": trace.text}
            for trace, verdict in result.verdicts.items()
        ],
    }
