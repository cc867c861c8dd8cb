"""Export a study's harness runs as cells of an experiment index."""

import re
from pathlib import Path

import pandas as pd

from crucible.core import CrucibleError
from crucible.importers.experiment_index import (
    BenchmarkCells,
    Cell,
    ExperimentIndex,
    IndexArm,
    IndexBenchmark,
    IndexExperiment,
    IndexProblem,
)
from crucible.report import wording
from crucible.settings import ProblemSettings
from crucible.strategies import get_strategy_spec
from crucible.strategies.harnesses import HARNESSES
from crucible.strategies.harnesses.trajectory import TerminationStatus, get_trajectory
from crucible.studies.study import ReplayedStudy
from crucible.studies.trajectories import CELL_FIELDS

_BENCHMARK_LABELS = {"imo_proof": "IMO-ProofBench", "proofbench": "ProofBench"}


def add_study(index: ExperimentIndex, study: ReplayedStudy) -> None:
    """Add a study to an index as one experiment.

    Args:
        index: The index to modify. An experiment with the study's name is replaced, and the others are kept.
        study: A study with harness arms.

    Raises:
        CrucibleError: If `study` has no harness arm, or has one harness at several caps.
    """
    name, problems, manifest = study.plan.name, study.plan.study.problems, index.manifest
    experiments = {experiment.id: experiment for experiment in manifest.experiments} | {name: _build_experiment(study)}
    manifest.experiments, benchmarks = list(experiments.values()), _list_benchmarks(problems)
    for benchmark in benchmarks:
        index.benchmark_cells.setdefault(benchmark, BenchmarkCells(benchmark=benchmark, problems=[]))
        if all(existing.id != benchmark for existing in manifest.benchmarks):
            manifest.benchmarks.append(IndexBenchmark(id=benchmark, label=_BENCHMARK_LABELS.get(benchmark, benchmark)))
    for benchmark_cells in index.benchmark_cells.values():
        for problem in benchmark_cells.problems:
            problem.cells.pop(name, None)
    attempt_verdicts = {
        result.problem.id: trajectory.attempt_verdicts
        for result in study.harness_outcomes
        if (trajectory := get_trajectory(result.choice)) and trajectory.attempt_verdicts
    }
    for key, problem_cells in study.cells.sort_values("seed", kind="stable").groupby("problem"):
        problem_id = str(key)
        benchmark, local_id = problem_id.split("/", 1) if len(benchmarks) > 1 else (benchmarks[0], problem_id)
        entries = index.benchmark_cells[benchmark].problems
        if (entry := next((existing for existing in entries if existing.id == local_id), None)) is None:
            # The preview is empty because a cassette stores no problem statements.
            entries.append(entry := IndexProblem(id=local_id, preview="", bank=None, cells={}))
        if problem_id in attempt_verdicts:
            entry.bank = list(attempt_verdicts[problem_id])
        entry.cells[name] = {
            str(strategy): _list_cells(cells) for strategy, cells in problem_cells.groupby("strategy", sort=False)
        }


def _list_cells(table: pd.DataFrame) -> list[Cell]:
    rows = table[CELL_FIELDS].itertuples(index=False, name=None)
    return [
        (seed, score, TerminationStatus(status), review_codes, tokens, calls)
        for seed, score, status, review_codes, tokens, calls in rows
    ]


def _list_benchmarks(problems: ProblemSettings) -> list[str]:
    return problems.benchmarks or [re.sub(r"\W", "_", Path(problems.name).stem)]


def _build_experiment(study: ReplayedStudy) -> IndexExperiment:
    plan, arms = study.plan, [arm for arm in study.plan.study.arms if get_strategy_spec(arm.strategy).is_harness]
    if len({arm.strategy for arm in arms}) < len(arms) or not arms:
        names = ", ".join(arm.name for arm in arms) or "none"
        raise CrucibleError(f"Cells need a study with harness arms, each at one cap; {plan.name} has {names}.")
    caps = " or ".join(f"{cap:,}" for cap in sorted({arm.n for arm in arms}))
    model = plan.models[plan.study.policy.model].name
    harnesses = ((arm.strategy, HARNESSES[arm.strategy]) for arm in arms)
    return IndexExperiment(
        id=plan.name,
        label=f"{plan.name}, by {Path(model).name}",
        model=model,
        seeds=plan.study.seeds,
        description=f"A cap of {caps} generated tokens. {wording.progress(study.progress)}",
        artifact=f"cassettes/{plan.name}",
        arms=[
            IndexArm(
                id=name, label=harness.label + " (privileged)" * harness.privileged, description=harness.description
            )
            for name, harness in harnesses
        ],
    )
