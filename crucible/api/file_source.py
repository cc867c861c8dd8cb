"""Open sample files as a source."""

from collections.abc import Sequence
from dataclasses import replace

from crucible.api.source import Source
from crucible.importers.joining import RunPart
from crucible.importers.labels import find_disputed_labels
from crucible.importers.loader import SCORE_VERIFIER, import_run
from crucible.importers.options import ImportOptions


def import_source(parts: Sequence[RunPart], options: ImportOptions) -> Source:
    """Join `parts` into one run, grade and check it, and return it as a source."""
    name, warnings = parts[0].name, []
    if len(parts) > 1:
        name = f"{name} and {len(parts) - 1} more"
        warnings.append(f"read as one run, from {', '.join(part.name for part in parts)}.")
    run = import_run(parts, name, options)
    verifier = SCORE_VERIFIER if "score" in run.samples and not run.is_score_privileged else ""
    return Source(
        name,
        run.compute_runs(),
        run.policy,
        warnings + run.warnings,
        fingerprints=run.samples.groupby("problem")["gold_form"].first(),
        disputes=find_disputed_labels(run.samples),
        pools={verifier: replace(run.pools, verifier=verifier)} if run.search_width is None else {},
    )
