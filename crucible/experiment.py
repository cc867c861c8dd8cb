"""Measure a custom strategy from a notebook cell, and compare it with those that a study has recorded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from crucible.analysis.differences import against
from crucible.analysis.intervals import curve, on_shared_problems
from crucible.core import CrucibleError, Strategy, get_by_name
from crucible.datasets import load_plan_problems
from crucible.recording.graders import require_code_permission
from crucible.recording.pinning import pin_revisions_in_file
from crucible.recording.progress import record_with_progress
from crucible.recording.regrading import is_format_changed, regrade_study
from crucible.recording.shards import open_plan_writer
from crucible.report.project import find_project_root
from crucible.runtime.plan import Plan
from crucible.sandbox import Isolation
from crucible.settings import validate_params
from crucible.strategies import STRATEGIES
from crucible.studies.study import ReplayedStudy


@dataclass(frozen=True)
class Measurement:
    """The result of `measure`.

    Attributes:
        curve: The accuracy, interval and cost of every strategy and budget, on the problems that all of them ran.
        differences: The custom strategy minus `majority`, paired by problem, at matched compute.
        study: The replayed study, with the custom strategy's arms added. Its `outcomes` has each run.
    """

    curve: pd.DataFrame
    differences: pd.DataFrame
    study: ReplayedStudy


def measure(
    strategy: Strategy,
    study: str,
    budgets: Sequence[int],
    *,
    verifier: str | None = None,
    problems: int | None = None,
    minutes: float = math.inf,
    allow_code: bool = False,
) -> Measurement:
    """Run a custom strategy with a study's policy, problems and seeds.

    The calls that the study's cassette lacks are recorded and added to it. All others are replayed.

    Args:
        strategy: An `async def` function of `(tools, n)` that returns a `Choice`. Its name identifies its runs, and
            must not be that of a built-in strategy.
        study: A study in params.yaml.
        budgets: The values of `n` to run.
        verifier: The verifier of the study that `tools.score` uses.
        problems: Run only this many of the study's first problems. The default is all of them.
        minutes: The time after which no new call starts.
        allow_code: Whether a code study may run the model's programs, in a bubblewrap sandbox.

    Returns:
        The curve of every strategy, the differences from majority voting, and the replayed study.

    Raises:
        CrucibleError: If an argument is invalid, or if no problem has finished all `budgets` after `minutes`.
    """
    name = getattr(strategy, "__name__", "")
    if not name.isidentifier() or name in STRATEGIES:
        raise CrucibleError(
            f"strategy is named {name!r}. Define it with `async def`, under a name other than {', '.join(STRATEGIES)}."
        )
    project = find_project_root()
    settings = pin_revisions_in_file(project / "params.yaml", study).model_dump(exclude_unset=True)
    study_settings = get_by_name("study", study, settings["studies"])
    custom_arms = [{"strategy": name, "n": n, "verifier": verifier, "problems": problems} for n in budgets]

    def build_plan(arms: list[dict[str, Any]]) -> Plan:
        params = validate_params(settings | {"studies": {study: study_settings | {"arms": arms}}}, f"Measuring {name}")
        return Plan(study, params, project / "cassettes", {name: strategy})

    custom_plan = build_plan(custom_arms)
    study_problems = load_plan_problems(custom_plan)
    isolation = Isolation.bubblewrap if allow_code else None
    require_code_permission(study_problems, isolation)
    combined_plan = build_plan([*study_settings["arms"], *custom_arms])
    with open_plan_writer(custom_plan) as writer:
        if is_format_changed(combined_plan, writer, study_problems):
            # Regrading under `custom_plan` would remove the runs of the study's own arms from the manifest.
            regrade_study(combined_plan, writer, study_problems)
            writer.seal()
        record_with_progress(custom_plan, study_problems, writer, minutes, isolation)
    replayed = ReplayedStudy.open(combined_plan)
    runs, analysis = on_shared_problems(replayed.require_runs()), custom_plan.params.analysis
    if name not in set(runs["strategy"]):
        raise CrucibleError(f"No problem has every budget of {name} yet. Its calls are kept: measure it again.")
    differences = against(runs[runs["strategy"].isin([name, "majority"])], analysis, axis=replayed.axis)
    return Measurement(curve(runs, analysis.confidence), differences, replayed)
