"""Replay the completed runs of a study. It needs no model, data set or grader."""

from collections.abc import Iterator, Set

from crucible.cassettes.cassette import Cassette
from crucible.core import CrucibleError
from crucible.runtime.plan import Plan, get_completed_runs
from crucible.runtime.run import Run, RunId, RunResult
from crucible.runtime.scheduler import Scheduler, execute_runs
from crucible.settings import Arm


class Replay:
    """Replays each arm on first use, and caches its results."""

    def __init__(self, plan: Plan, cassette: Cassette) -> None:
        manifest = cassette.manifest
        if manifest.problems and manifest.selection != plan.selection:
            raise CrucibleError(
                f"{plan.directory} holds the problems of {manifest.selection}, but params.yaml asks for "
                f"{plan.selection}. Restore the setting, or run `crucible record {plan.name}`."
            )
        self._plan, self._cassette, self._completed_ids = plan, cassette, get_completed_runs(manifest)
        self._results: dict[Arm, list[RunResult]] = {}

    def get_completed_runs(self, arm: Arm) -> list[Run]:
        return self._select_runs(arm, self._completed_ids)

    def get_results(self, arm: Arm) -> list[RunResult]:
        """Return the results of the completed runs of `arm`, then the partial results of its failed runs."""
        if arm not in self._results:
            completed = execute_runs(self.get_completed_runs(arm), self._cassette.require_reply)
            self._results[arm] = [*completed, *self._iter_failed_results(arm)]
        return self._results[arm]

    def _select_runs(self, arm: Arm, run_ids: Set[RunId]) -> list[Run]:
        manifest = self._cassette.manifest
        runs = self._plan.iter_runs(manifest.problems, manifest.models, [arm]) if run_ids else ()
        return [run for run in runs if run.id in run_ids]

    def _iter_failed_results(self, arm: Arm) -> Iterator[RunResult]:
        scheduler = Scheduler(self._cassette.get_reply, lambda call: None, lambda result: None)
        for run in self._select_runs(arm, set(self._cassette.manifest.failed)):
            scheduler.start_run(run)
            yield run.build_failed_result()
