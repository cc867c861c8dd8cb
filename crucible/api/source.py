"""A study or a set of files, opened as a table of runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from crucible.analysis.harnesses import count_statuses
from crucible.analysis.pools import Pools
from crucible.core import CrucibleError
from crucible.settings import Analysis
from crucible.strategies.harnesses.trajectory import TerminationStatus


@dataclass(frozen=True)
class Source:
    """The input of `curve` and `plan`.

    Attributes:
        name: The study's name, or the file's path.
        runs: A row for each strategy, budget, problem and seed.
        policy: The policy model's name, if it is known.
        warnings: Sentences that must be shown with any result.
        fingerprints: By problem id, the question's digest or the gold. They detect different problems with one id.
        is_study: Whether it is a recorded study.
        has_flops: Whether `runs` has FLOPs.
        analysis: The confidence level and the bootstrap's settings.
        disputes: The samples whose stored label the grader disagrees with.
        cells: A row for each harness run, or None if it has no harness arm.
        reviews: A row for each review in a harness run, if they are known.
        pools: The sample pools, by verifier name, and under "" for no verifier.
    """

    name: str
    runs: pd.DataFrame
    policy: str | None
    warnings: list[str]
    fingerprints: pd.Series
    is_study: bool = False
    has_flops: bool = False
    analysis: Analysis = Analysis()
    disputes: pd.DataFrame = field(default_factory=pd.DataFrame)
    cells: pd.DataFrame | None = None
    reviews: pd.DataFrame | None = None
    pools: Mapping[str, Pools] = field(default_factory=dict)

    def resolve_axis(self, axis: str | None) -> str:
        """Return the cost column for `axis`. The default is `flops` if they are known, and otherwise `tokens`."""
        if axis not in (None, "flops", "flops_submitted", "tokens"):
            raise CrucibleError(f"axis must be flops, flops_submitted or tokens; got {axis!r}.")
        if axis not in (None, "tokens") and not self.has_flops:
            cause = "has a model of unknown size, and so no FLOPs" if self.is_study else "does not state its FLOPs"
            raise CrucibleError(f"The axis is {axis}, but {self.name} {cause}. Use --axis tokens.")
        return axis or ("flops" if self.has_flops else "tokens")


def describe_incomplete_cells(cells: pd.DataFrame) -> list[str]:
    """Return warnings about the harness runs in `cells` that failed or were not judged."""
    counts, warnings = count_statuses(cells), []
    if failed_count := counts[TerminationStatus.FAILED].sum():
        warnings.append(f"it is incomplete: {failed_count} runs failed, and count as unsolved until recorded.")
    if unjudged_count := counts["unjudged"].sum():
        warnings.append(f"{unjudged_count} final answers are unjudged, so its accuracies are lower bounds.")
    return warnings
