"""A recorded study as tables. They are read from tables/ if those are current, and are otherwise replayed."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from math import nan
from typing import Any, NamedTuple

import pandas as pd

from crucible.analysis.pools import COST_COLUMNS, ESTIMATED_STRATEGIES, RUN_KEYS, SERIES_KEYS, Pools, compute_pool_runs
from crucible.cassettes.cassette import Cassette
from crucible.cassettes.manifest import Manifest
from crucible.core import CrucibleError
from crucible.runtime.plan import Plan, get_completed_runs
from crucible.runtime.replay import Replay
from crucible.runtime.run import RunId, RunResult
from crucible.runtime.unanswered import describe_unanswered
from crucible.settings import Arm, ClaimSide
from crucible.strategies import get_strategy_spec
from crucible.strategies.search.adaptive import is_vote_decided
from crucible.studies import tables, trajectories
from crucible.studies.snapshot import Snapshot, load_snapshot
from crucible.studies.store import TableStore, write_store

type TableBuilder = Callable[[ReplayedStudy], pd.DataFrame]
"""A module-level function of a study. Its table has a default index, and cells that are scalars or tuples.

To be stored, it may read only the sections `models` and `studies`, and call only its own file and `REPLAY_PACKAGES`.
"""

STANDARD_BUILDERS: tuple[TableBuilder, ...] = (
    tables.build_sample_table,
    tables.build_charge_table,
    tables.build_search_run_table,
    tables.build_count_table,
    trajectories.build_cell_table,
    trajectories.build_review_table,
    trajectories.build_protocol_flag_table,
    trajectories.build_rating_table,
)


class Provenance(NamedTuple):
    """The runs that a value was computed from: for each arm's name, the number of the study's leading problems."""

    study: str
    arms: dict[str, int]


class ReplayedStudy:
    """A study's results. Create one with `open`.

    `snapshot`, `cassette`, `replay`, `outcomes` and `harness_outcomes` always parse the cassette. The other members
    do so only if there are no current stored tables.
    """

    def __init__(self, plan: Plan, store: TableStore | None = None) -> None:
        self.plan, self._store = plan, store
        self._tables: dict[TableBuilder, pd.DataFrame] = {}

    @classmethod
    def open(cls, plan: Plan, *, regrade: bool = False, use_stored_tables: bool = True) -> ReplayedStudy:
        """Open a study. Outdated grades are redone in memory if its problems are available.

        Args:
            plan: The study and the location of its cassette.
            regrade: Redo every grade in memory, which may download the problems.
            use_stored_tables: Read the tables in tables/, if their fingerprint matches.

        Returns:
            The study. Each arm is replayed on first use.

        Raises:
            CrucibleError: The cassette is damaged, or was recorded on other problems.
        """
        study = cls(plan, TableStore.open_current(plan) if use_stored_tables and not regrade else None)
        if not study.uses_stored_tables:
            study.snapshot = load_snapshot(plan, regrade=regrade)
            study.replay = Replay(plan, study.cassette)
        return study

    # The cassette and its replay

    @cached_property
    def snapshot(self) -> Snapshot:
        return load_snapshot(self.plan)

    @property
    def cassette(self) -> Cassette:
        return self.snapshot.cassette

    @cached_property
    def replay(self) -> Replay:
        return Replay(self.plan, self.cassette)

    @property
    def outcomes(self) -> list[RunResult]:
        """The result of every run, by arm."""
        return [result for arm in self.plan.study.arms for result in self.replay.get_results(arm)]

    @cached_property
    def harness_outcomes(self) -> list[RunResult]:
        arms = [arm for arm in self.plan.study.arms if get_strategy_spec(arm.strategy).is_harness]
        return [result for arm in arms for result in self.replay.get_results(arm)]

    # Stored tables

    @property
    def uses_stored_tables(self) -> bool:
        """If true, the cassette is sealed and its grades are current."""
        return self._store is not None

    def get_table(self, builder: TableBuilder) -> pd.DataFrame:
        """Return `builder(self)`, from the stored tables if they have a current copy."""
        if builder not in self._tables:
            stored = self._store.read_table(builder) if self._store else None
            self._tables[builder] = builder(self) if stored is None else stored
        return self._tables[builder].copy(deep=False)

    def write_tables(self, extra_builders: Iterable[TableBuilder] = ()) -> None:
        """Store the tables of `STANDARD_BUILDERS` and `extra_builders`, or none if the snapshot has a warning."""
        builders = () if self.snapshot_warnings else (*STANDARD_BUILDERS, *extra_builders)
        # The fingerprint covers no other section, so a builder that reads one must raise.
        params = self.plan.params.model_copy()
        for section in type(params).model_fields.keys() - {"models", "studies"}:
            del vars(params)[section]
        restricted = ReplayedStudy(replace(self.plan, params=params))
        restricted.snapshot, restricted.replay = self.snapshot, self.replay
        write_store(self.plan, {builder: restricted.get_table(builder) for builder in builders})

    # Settings and progress

    @property
    def manifest(self) -> Manifest:
        return self._store.manifest if self._store else self.cassette.manifest

    @property
    def labels(self) -> dict[str, str]:
        """Each verifier's display name."""
        return {name: verifier.label or name for name, verifier in self.plan.study.verifiers.items()}

    @property
    def has_flops(self) -> bool:
        return all(model.size != "unknown" for model in self.plan.models.values())

    @property
    def axis(self) -> str:
        """The default cost column."""
        return "flops" if self.has_flops else "tokens"

    @cached_property
    def _planned_runs(self) -> dict[RunId, bool]:
        """Whether each run that the settings specify on the manifest's problems is complete."""
        completed = get_completed_runs(self.manifest)
        return {run.id: run.id in completed for run in self.plan.iter_runs(self.manifest.problems, {})}

    def get_completed_runs(self, arm: Arm) -> list[RunId]:
        name = arm.name
        return [run_id for run_id, is_complete in self._planned_runs.items() if is_complete and run_id[0] == name]

    @cached_property
    def progress(self) -> pd.DataFrame:
        """For each `arm`, the numbers of `recorded` and `planned` runs."""
        study = self.plan.study
        problem_count = study.problems.count or len(self.manifest.problems) or self.snapshot.problem_count or 1
        planned = {arm: min(study.get_problem_limit(arm), problem_count) * len(study.seeds) for arm in study.arms}
        rows = [(arm.name, len(self.get_completed_runs(arm)), run_count) for arm, run_count in planned.items()]
        return pd.DataFrame(rows, columns=["arm", "recorded", "planned"])

    @property
    def is_complete(self) -> bool:
        return self.progress["recorded"].equals(self.progress["planned"])

    @property
    def has_runs(self) -> bool:
        """Whether any run is complete, or is a harness run that failed."""
        return bool(self.progress["recorded"].any()) or self.has_harness_runs

    @property
    def has_harness_runs(self) -> bool:
        return not self.cells.empty

    @property
    def leading_complete_problems(self) -> list[str]:
        """The ids before the first problem that lacks a run. Later complete ones are biased toward short runs."""
        incomplete = {problem_id for (_, _, problem_id), is_complete in self._planned_runs.items() if not is_complete}
        problem_ids = (problem.id for problem in self.manifest.problems[: self.plan.study.problems.count])
        return list(takewhile(lambda problem_id: problem_id not in incomplete, problem_ids))

    # Warnings and counts

    @property
    def snapshot_warnings(self) -> list[str]:
        """Warnings about outdated grades and unsealed runs."""
        return [] if self._store else self.snapshot.warnings

    @property
    def warnings(self) -> list[str]:
        """Every warning that must be reported with this study's results."""
        inherited = self.plan.study.problems.describe_inherited(self.plan.inherited_settings)
        unanswered = describe_unanswered(self._get_count("refused_calls"), self._get_count("unsupported_verdicts"))
        others = [*self._describe_rejected_turns(), *self._describe_negative_scores()]
        return [*self.snapshot_warnings, *inherited, *unanswered, *others]

    def _describe_negative_scores(self) -> list[str]:
        verifiers = {arm.verifier or "" for arm in self.plan.study.arms if arm.strategy == "weighted"}
        return [
            f"the verifier {name} gave a negative score, so weighted has no curve. Expected scores from 0 to 1."
            for name in sorted(verifiers & self.pool_arms.keys())
            if (self.get_samples(name)["score"] < 0).any()
        ]

    def _describe_rejected_turns(self) -> list[str]:
        """A context overflow with no output token may be real, or an endpoint's rejection of `max_tokens`."""
        turn_count = self._get_count("rejected_turns")
        if not turn_count or not self.plan.models[self.plan.study.policy.model].is_chat_only:
            return []
        return [
            f"the endpoint rejected {turn_count} turns as too long for its context, and their runs count as unsolved. "
            "If Crucible 0.6 recorded them, max_tokens may be the cause: record the study under a new name."
        ]

    @property
    def overflow_count(self) -> int:
        """The number of traces that were too long for a verifier, or that it refused."""
        return self._get_count("unscored_traces")

    @property
    def truncated(self) -> float:
        """The fraction of finished traces that the token limit truncated, or NaN if there are none."""
        finished_count = self._get_count("finished_traces")
        return self._get_count("truncated_traces") / finished_count if finished_count else nan

    @property
    def no_answer_rate(self) -> float:
        """The fraction of verdicts that are `no_answer`, refusals aside, or 0 if there are none."""
        return self._get_count("no_answer_verdicts") / max(self._get_count("verdicts"), 1)

    def _get_count(self, name: str) -> int:
        return int(self.get_table(tables.build_count_table)[name].item())

    # Pools and runs

    @cached_property
    def pool_arms(self) -> dict[str, Arm]:
        """For each verifier, and under "" for none, the largest pool among those with the most recorded runs."""
        run_counts = dict(zip(self.plan.study.arms, self.progress["recorded"], strict=True))
        candidates = [arm for arm, count in run_counts.items() if count and get_strategy_spec(arm.strategy).is_pool]
        largest: dict[str, Arm] = {}
        for arm in sorted(candidates, key=lambda arm: (arm.verifier or "", -run_counts[arm], -arm.n)):
            largest.setdefault(arm.verifier or "", arm)
        return largest

    @cached_property
    def pools(self) -> dict[str, Pools]:
        """The samples and charges of each of `pool_arms`."""

        def select_rows(builder: TableBuilder, verifier: str) -> pd.DataFrame:
            table = self.get_table(builder)
            return table[table.pop("verifier") == verifier].reset_index(drop=True)

        return {
            verifier: Pools(
                select_rows(tables.build_sample_table, verifier),
                select_rows(tables.build_charge_table, verifier),
                verifier,
            )
            for verifier in self.pool_arms
        }

    def get_samples(self, verifier: str = "") -> pd.DataFrame:
        """Return one row per sample of the pool that `verifier` scored, or by default of the unscored pool."""
        if verifier not in self.pools:
            name, kind = self.plan.name, f"judged by {verifier}" if verifier else "of plain samples"
            raise CrucibleError(f"No pool {kind} is recorded for the arms of {name}. Run `crucible record {name}`.")
        return self.pools[verifier].samples

    @cached_property
    def sampling_runs(self) -> pd.DataFrame:
        """The runs of the pool strategies, averaged over subsets, at each budget that an arm or a claim names too."""
        sides = [side for claim in self.plan.params.claims.values() for side in (claim.treatment, claim.baseline)]
        requests: list[Arm | ClaimSide] = [side for side in sides if side and side.study == self.plan.name]
        requests += self.plan.study.arms
        budgets = {request.n for request in requests if request.n and get_strategy_spec(request.strategy).is_pool}
        for arm in self.plan.study.arms:
            if get_strategy_spec(arm.strategy).is_pool and arm.strategy not in ESTIMATED_STRATEGIES:
                raise CrucibleError(f"{arm.strategy} has is_pool=True, but analysis/pools.py has no estimator for it.")
        options: dict[str, Any] = self.plan.study.options.get("adaptive", {})
        stopping_rule = partial(is_vote_decided, **options)
        pool_runs = [compute_pool_runs(pools, sorted(budgets), stopping_rule) for pools in self.pools.values()]
        return self._mask_unknown_flops(_concat_runs(pool_runs))

    def get_search_runs(self, strategies: Collection[str] | None = None) -> pd.DataFrame:
        """Return the runs of the arms that have no pool: those of `strategies`, or by default all."""
        runs = _concat_runs([self.get_table(tables.build_search_run_table)])
        if strategies is not None:
            runs = _concat_runs([runs[runs["strategy"].isin(strategies)]])
        return self._mask_unknown_flops(runs)

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row per strategy, verifier, pool size, budget, problem and seed, with its accuracy and costs."""
        search_runs, sampling_runs = self.get_search_runs(), self.sampling_runs
        # An `adaptive` arm may have a larger budget than any pool, so it replaces the series that the pools give.
        return _concat_runs([sampling_runs[~sampling_runs["strategy"].isin(search_runs["strategy"])], search_runs])

    def require_runs(self) -> pd.DataFrame:
        """Return `runs`, or raise `CrucibleError` if it is empty."""
        name = self.plan.name
        if not self.has_runs:
            raise CrucibleError(f"The study {name} has no recorded run yet. Run `crucible record {name}`.")
        if self.runs.empty:
            raise CrucibleError(f"The study {name} has only probes, which choose no answer, so it has no curve.")
        return self.runs

    def _mask_unknown_flops(self, runs: pd.DataFrame) -> pd.DataFrame:
        return runs if self.has_flops else runs.assign(**{name: nan for name in COST_COLUMNS if "flops" in name})

    # Harness runs

    @property
    def cells(self) -> pd.DataFrame:
        return self.get_table(trajectories.build_cell_table)

    @property
    def reviews(self) -> pd.DataFrame:
        return self.get_table(trajectories.build_review_table)

    @property
    def protocol_flags(self) -> pd.DataFrame:
        return self.get_table(trajectories.build_protocol_flag_table)

    # Provenance

    def evidence(self, runs: pd.DataFrame | None = None) -> Provenance:
        """Identify the recorded runs that a table was computed from, for `Results`.

        Args:
            runs: A table of runs, or the points that `curve` returns. None means every recorded arm.

        Returns:
            The study's name, and the number of problems for each arm.
        """
        if runs is None:
            problem_ids = {arm.name: {id_ for *_, id_ in self.get_completed_runs(arm)} for arm in self.plan.study.arms}
            return Provenance(self.plan.name, {name: len(ids) for name, ids in problem_ids.items() if ids})
        problem_counts = {}
        for (strategy, verifier, pool_size, n), rows in runs.groupby([*SERIES_KEYS, "n"]):
            arm = Arm(strategy=strategy, verifier=verifier or None, n=int(pool_size or n))
            if arm.name not in self.manifest.runs:
                # These rows were computed from another arm's pool.
                arm = next(
                    other for name, other in self.pool_arms.items() if other.n == pool_size and verifier in ("", name)
                )
            problem_counts[arm.name] = int(rows["problem"].nunique() if "problem" in rows else rows["problems"].max())
        return Provenance(self.plan.name, problem_counts)

    def get_pool_evidence(self, verifier: str = "") -> Provenance:
        """Return the provenance of `get_samples(verifier)`."""
        problem_count = self.get_samples(verifier)["problem"].nunique()
        return Provenance(self.plan.name, {self.pool_arms[verifier].name: problem_count})


def _concat_runs(run_tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    keys = [*SERIES_KEYS, "n", *RUN_KEYS]
    non_empty = [table for table in run_tables if len(table)]
    if not non_empty:
        return pd.DataFrame(columns=[*keys, "accuracy", *COST_COLUMNS])
    return pd.concat(non_empty).drop_duplicates(keys, ignore_index=True)
