"""The runs that a study specifies, and the list of completed runs in its manifest."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from crucible.cassettes.manifest import Manifest, ManifestProblem
from crucible.core import CrucibleError, FlopsModel, Problem, ProblemRef, Strategy, get_by_name
from crucible.runtime.run import Run, RunId
from crucible.runtime.tools import RunContext
from crucible.settings import Arm, Model, Params, ProblemSettings, Study
from crucible.strategies import STRATEGIES, get_strategy_spec

SHARDS_DIRECTORY = ".shards"


class Shard(NamedTuple):
    """Every `total`-th problem, starting from the one-based position `number`."""

    number: int
    total: int

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


@dataclass(frozen=True)
class Plan:
    """A study of `params`, with the location of its cassette. Construction validates its arms and options.

    Attributes:
        name: The study's key under `studies`.
        params: The validated params.yaml.
        cassettes: The directory that holds a cassette for each study.
        custom_strategies: A user's strategies, by the names that arms give them.
        shard: The subset of problems to run, or None for all.
    """

    name: str
    params: Params
    cassettes: Path = Path("cassettes")
    custom_strategies: Mapping[str, Strategy] = field(default_factory=dict)
    shard: Shard | None = None

    def __post_init__(self) -> None:
        for arm in self.study.arms:
            self._validate_arm(arm)
        for name, options in self.study.options.items():
            parameters = inspect.signature(self._get_strategy(name)).parameters.values()
            defaults = {p.name: p.default for p in parameters if p.kind == p.KEYWORD_ONLY}
            for option, value in options.items():
                if isinstance(get_by_name(f"{name} option", option, defaults), int) and not isinstance(value, int):
                    raise CrucibleError(f"The {name} option {option} must be a whole number; got {value}.")

    def _get_strategy(self, name: str) -> Strategy:
        built_in = {name: spec.function for name, spec in STRATEGIES.items() if spec.function}
        return get_by_name("strategy", name, {**built_in, **self.custom_strategies})

    def _validate_arm(self, arm: Arm) -> None:
        self._get_strategy(arm.strategy)
        spec, policy = get_strategy_spec(arm.strategy), self.study.policy
        if arm.strategy in STRATEGIES and spec.needs_verifier != (arm.verifier is not None):
            raise CrucibleError(
                f"The arm {arm.name} {'takes no' if arm.verifier else 'needs a'} verifier, "
                f"because {arm.strategy} has needs_verifier={spec.needs_verifier}."
            )
        if spec.is_harness and policy.opening:
            raise CrucibleError(
                f"The arm {arm.name} is a harness, whose roles cannot have the policy's opening; "
                f"got policy.opening={policy.opening!r}."
            )
        if policy.moves and not spec.supports_moves:
            raise CrucibleError(f"The arm {arm.name} writes free text, so policy.moves must be false.")
        if self.study.proof_judge and not spec.supports_proofs:
            raise CrucibleError(f"The arm {arm.name} needs answers that can be compared. On proofs, use a harness.")

    @property
    def study(self) -> Study:
        return get_by_name("study", self.name, self.params.studies)

    @cached_property
    def models(self) -> dict[str, Model]:
        return self.params.get_study_models(self.study)

    @property
    def directory(self) -> Path:
        return self.cassettes / self.name

    @property
    def shards_directory(self) -> Path:
        return self.cassettes / SHARDS_DIRECTORY / self.name

    @property
    def project(self) -> Path:
        return self.cassettes.parent

    @cached_property
    def inherited_settings(self) -> dict[str, Any]:
        """For a study on a user's file, the fields of `ProblemSettings` that its cassette fixes."""
        if (file := self.study.problems.file) is None:
            return {}
        # Inferring them can require the file's rows, so this imports from above the replay library.
        from crucible.recording.inherited import read_inherited_settings

        return read_inherited_settings(
            self.project / file, self.directory, sorted(self.shards_directory.glob("*-of-*"))
        )

    @cached_property
    def problems(self) -> ProblemSettings:
        """The study's problem settings, with the inherited ones applied and the split made explicit."""
        problems = self.study.problems
        problems = problems.model_copy(update=problems.select_applicable(self.inherited_settings))
        return problems.model_copy(update={"split": problems.effective_split})

    @property
    def selection(self) -> dict[str, Any]:
        return self.problems.model_dump(exclude={"count", "ask_for_box", "ignore_columns"}, exclude_none=True)

    @property
    def answer_settings(self) -> dict[str, str]:
        return self.study.model_dump(include={"answer_type", "answer_pattern"}, exclude_none=True)

    def iter_runs(
        self,
        problems: Sequence[ManifestProblem],
        flops_models: Mapping[str, FlopsModel],
        arms: Sequence[Arm] = (),
        only: Set[str] | None = None,
    ) -> Iterator[Run]:
        """Yield the runs in problem order, so that an interrupted recording holds complete problems.

        Args:
            problems: The study's problems, in order.
            flops_models: By model id. It may be empty if the runs are only listed and not executed.
            arms: The arms to run, or none for all of the study's.
            only: The digests of the problems to run, or None for all.
        """
        study = self.study
        arms = arms or study.arms
        strategies: dict[str, Strategy] = {
            arm.strategy: partial(self._get_strategy(arm.strategy), **study.options.get(arm.strategy, {}))
            for arm in arms
        }
        reference_digests = {problem.id: problem.reference for problem in problems}
        context = RunContext(study, self.models, strategies, reference_digests, flops_models)
        for (index, problem), seed, arm in product(self.enumerate_problems(problems), study.seeds, arms):
            if index < study.get_problem_limit(arm) and (only is None or problem.digest in only):
                yield Run(context, arm, ProblemRef(problem.id, problem.digest), seed)

    def enumerate_problems(self, problems: Sequence[ManifestProblem]) -> list[tuple[int, ManifestProblem]]:
        """Return this shard's `problems` with their indexes. Equal questions share calls, so they share a shard."""
        number, total = self.shard or Shard(1, 1)
        digests = set(list(dict.fromkeys(problem.digest for problem in problems))[number - 1 :: total])
        selected = enumerate(problems[: self.study.problems.count])
        return [(index, problem) for index, problem in selected if problem.digest in digests]


def list_problems(problems: Iterable[Problem]) -> list[ManifestProblem]:
    return [
        ManifestProblem(id=problem.id, digest=problem.ref.digest, reference=problem.reference_digest)
        for problem in problems
    ]


def get_completed_runs(manifest: Manifest) -> set[RunId]:
    return {(arm, seed, id_) for arm, seeds in manifest.runs.items() for seed, ids in seeds.items() for id_ in ids}


def set_completed_runs(manifest: Manifest, runs: Iterable[RunId]) -> None:
    manifest.runs = {}
    for arm, seed, problem in sorted(runs):
        manifest.runs.setdefault(arm, {}).setdefault(seed, []).append(problem)


def update_manifest(manifest: Manifest, plan: Plan, problems: list[ManifestProblem], completed: set[RunId]) -> int:
    """List `problems` and the `completed` runs of `plan` in `manifest`, and return how many runs were unlisted.

    A listed run that `plan` does not specify stays listed, unless the problems changed.
    """
    shared_count, previous = min(len(manifest.problems), len(problems)), get_completed_runs(manifest)
    has_shrunk = plan.study.problems.count is None and len(problems) < len(manifest.problems)
    if manifest.problems[:shared_count] == problems[:shared_count] and not has_shrunk:
        completed = completed | (previous - {run.id for run in plan.iter_runs(problems, {})})
        manifest.problems += problems[shared_count:]
    else:
        manifest.problems = problems
    manifest.selection, manifest.answer_format = plan.selection, plan.answer_settings
    manifest.inherited = plan.inherited_settings if plan.problems.file else None
    set_completed_runs(manifest, completed)
    manifest.failed = sorted(set(manifest.failed) - completed)
    return len(previous - completed)
