"""Record what a cassette lacks: collect the misses of many runs, and dispatch them to engines and handlers."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from crucible.cassettes.codec import CassetteRecord
from crucible.cassettes.manifest import Manifest
from crucible.core import (
    Call,
    CrucibleError,
    Engine,
    GenerateRequest,
    Generation,
    Job,
    ModelReply,
    ModelRequest,
    Problem,
    RewardRequest,
    StepScores,
)
from crucible.engines import get_unsupported_capabilities, open_engine
from crucible.recording.capabilities import require_capabilities
from crucible.recording.dispatch import Dispatcher
from crucible.recording.graders import ProblemGrader, open_problem_grader
from crucible.recording.handlers import answer_call
from crucible.recording.regrading import is_format_changed, regrade_study
from crucible.recording.writer import CassetteWriter
from crucible.runtime.conversations import fill_placeholders
from crucible.runtime.plan import Plan, list_problems, update_manifest
from crucible.runtime.run import RunId, RunResult
from crucible.runtime.scheduler import Scheduler
from crucible.runtime.unanswered import UnansweredCounter
from crucible.sandbox import Isolation
from crucible.settings import Model
from crucible.settings.engines import ServerSettings, VllmSettings
from crucible.strategies import get_strategy_spec

MAX_PENDING_CALLS = 1500
"""A new run starts whenever fewer calls than this are pending."""
INITIAL_MAX_PENDING_STEP_CALLS = 96
"""The same for step searches and conversations, until an engine is open and gives its own limit."""


@dataclass
class RecordingStats:
    """The field names are the keys of `crucible record --json`. `whole` counts the completed runs."""

    runs: int = 0
    whole: int = 0
    calls: int = 0
    generated: int = 0
    set_aside: int = 0
    """Runs that were complete under other settings. Their calls stay in the cassette."""
    refused: int = 0
    """Calls of the complete runs that an endpoint filtered or refused."""
    unsupported: int = 0
    """Traces of the complete runs whose code the sandbox cannot judge."""


def record_study(
    plan: Plan,
    problems: Sequence[Problem],
    writer: CassetteWriter,
    *,
    minutes: float = math.inf,
    isolation: Isolation | None = None,
    engines: Callable[[Model], Engine] = open_engine,
    on_call: Callable[[CassetteRecord], None] = lambda record: None,
) -> RecordingStats:
    """Record the calls that a study's cassette lacks, and seal it.

    Args:
        plan: The study, and any shard of it.
        problems: The study's problems, in order.
        writer: The open cassette.
        minutes: The time limit. After it, calls in progress finish and no others start.
        isolation: How to sandbox a model's code. With None, code problems are rejected.
        engines: Opens the engine of a model.
        on_call: Receives each new record.

    Returns:
        The counts of runs, calls and tokens.
    """
    deadline = time.monotonic() + 60 * minutes
    _validate_proof_settings(plan, problems)
    with open_problem_grader(problems, isolation) as grader:
        if other_versions := writer.grader_versions - {grader.version}:
            raise CrucibleError(
                f"{plan.directory} was graded by version {min(other_versions)}, and this is {grader.version}. "
                f"Run `crucible record {plan.name} --regrade`."
            )
        if is_format_changed(plan, writer, problems):
            regrade_study(plan, writer, problems)
            writer.seal()
        return _Recorder(plan, problems, writer, grader, engines, on_call, deadline).record_runs()


def _validate_proof_settings(plan: Plan, problems: Sequence[Problem]) -> None:
    study, proof_specs = plan.study, [problem.proof_spec for problem in problems if problem.proof_spec]
    is_rated = any(spec.rated_proof for spec in proof_specs)
    if any((arm.strategy == "rate_proof") != is_rated for arm in study.arms) or (is_rated and study.proof_judge):
        raise CrucibleError(
            "rate_proof and the benchmark imo_proof_rated go together, with no other arm or proof_judge; "
            f"got problems {study.problems.name} and arms {', '.join(arm.name for arm in study.arms)}."
        )
    if bool(study.proof_judge) != (bool(proof_specs) and not is_rated):
        cause = "are not proofs, so it takes no" if study.proof_judge else "are proofs, so it needs a"
        raise CrucibleError(f"The problems of {plan.name} {cause} proof_judge.")


class _Recorder:
    def __init__(
        self,
        plan: Plan,
        problems: Sequence[Problem],
        writer: CassetteWriter,
        grader: ProblemGrader,
        engines: Callable[[Model], Engine],
        on_call: Callable[[CassetteRecord], None],
        deadline: float,
    ) -> None:
        self._plan, self._writer, self._grader = plan, writer, grader
        self._open_engine, self._on_call, self._deadline = engines, on_call, deadline
        self._problems_by_id = {problem.id: problem for problem in problems}
        self._listed_problems = list_problems(problems)
        self._sources: dict[Model, str] = {}
        self._engines: dict[Model, Engine] = {}
        self._dispatcher = Dispatcher(self._get_engine)
        self._program_calls: deque[Call] = deque()
        self._scheduler = Scheduler(writer.get_reply, self._submit_call, self._count_result)
        self._has_step_calls = False
        self._completed_ids: set[RunId] = set()
        self._stats, self._unanswered = RecordingStats(), UnansweredCounter()
        self._failure: CrucibleError | None = None

    def record_runs(self) -> RecordingStats:
        """After the deadline, the remaining runs are still replayed, to find which of them are complete."""
        manifest = Manifest()
        update_manifest(manifest, self._plan, self._listed_problems, set())
        self._writer.set_spool_header(manifest)
        try:
            for run in self._plan.iter_runs(self._listed_problems, self._writer.manifest.models):
                self._stats.runs += 1
                self._scheduler.start_run(run)
                self._receive_replies(max_pending=self._max_pending_calls)
            self._receive_replies(max_pending=1)
        finally:
            for engine in self._engines.values():
                engine.close()
        self._stats.set_aside = update_manifest(
            self._writer.manifest, self._plan, self._listed_problems, self._completed_ids
        )
        self._stats.refused, self._stats.unsupported = self._unanswered.counts
        self._writer.seal()
        if self._failure:
            raise self._failure
        return self._stats

    @property
    def _max_pending_calls(self) -> int:
        if not self._has_step_calls:
            return MAX_PENDING_CALLS
        return min(
            (engine.max_pending_step_calls for engine in self._engines.values()), default=INITIAL_MAX_PENDING_STEP_CALLS
        )

    @property
    def _is_past_deadline(self) -> bool:
        return time.monotonic() >= self._deadline

    def _get_engine(self, model: Model) -> Engine:
        if not self._engines:
            self._validate_engines()
        return self._open_engine_once(model)

    def _validate_engines(self) -> None:
        """Run before the first call, so that no samples are paid for that the verifier could not score."""
        models = self._plan.models.values()
        require_capabilities(self._plan, {model: get_unsupported_capabilities(model) for model in models})
        server_models = [model for model in models if isinstance(model.engine, ServerSettings)]
        require_capabilities(
            self._plan, {model: self._open_engine_once(model).unsupported_capabilities for model in server_models}
        )
        # vLLM measures free memory as it starts, so no other model may be running then.
        for model in models:
            if server_models or isinstance(model.engine, VllmSettings):
                self._open_engine_once(model)

    def _open_engine_once(self, model: Model) -> Engine:
        if model not in self._engines:
            engine = self._engines[model] = self._open_engine(model)
            self._sources[model] = self._writer.add_engine(model.id, engine.flops_model, engine.provenance)
        return self._engines[model]

    def _submit_call(self, call: Call) -> None:
        if not isinstance(call.request, ModelRequest):
            self._program_calls.append(call)
            return
        assert call.model_name
        if call.messages or (isinstance(call.request, GenerateRequest) and call.request.stop):
            self._has_step_calls = True
        problem = self._problems_by_id[call.problem.id]
        job = Job(call.request, call.template, problem.question, call.trace, fill_placeholders(call.messages, problem))
        self._dispatcher.submit_job(self._plan.models[call.model_name], job)

    def _receive_replies(self, max_pending: int) -> None:
        """Process replies until fewer than `max_pending` model calls are pending."""
        while True:
            while self._program_calls:
                call = self._program_calls.popleft()
                self._store_record(
                    answer_call(self._grader, call.request, call.trace, self._problems_by_id[call.problem.id])
                )
            if self._is_past_deadline:
                self._dispatcher.cancel_queued_jobs()
            if self._dispatcher.pending_count < max_pending:
                return
            try:
                self._store_record(self._build_record(*self._dispatcher.take_reply()))
            except CrucibleError as error:
                self._handle_engine_error(error)

    def _handle_engine_error(self, error: CrucibleError) -> None:
        """List the harness runs that lost a call as failed. That requires a seal, so `error` is raised after it."""
        # The other models' calls in progress are already paid for, so store their replies.
        for completed_job in self._dispatcher.drain_replies():
            with suppress(CrucibleError):
                self._writer.append_record(self._build_record(*completed_job))
        failed = {
            run.id
            for run in self._scheduler.get_waiting_runs(self._dispatcher.abandon_pending_jobs())
            if get_strategy_spec(run.arm.strategy).is_harness
        }
        if not failed:
            raise error
        self._writer.manifest.failed = sorted(failed.union(self._writer.manifest.failed))
        self._failure, self._deadline = error, -math.inf

    def _build_record(self, model: Model, job: Job, reply: ModelReply) -> CassetteRecord:
        _validate_step_scores(job, reply)
        self._stats.calls += 1
        self._stats.generated += reply.output.tokens if isinstance(reply, Generation) else 0
        return CassetteRecord(job.request, reply, self._sources[model])

    def _store_record(self, record: CassetteRecord) -> None:
        self._writer.append_record(record)
        self._on_call(record)
        self._scheduler.deliver_reply(record.request, record.reply)

    def _count_result(self, result: RunResult) -> None:
        self._completed_ids.add(result.id)
        self._unanswered.add_result(result)
        self._stats.whole += 1


def _validate_step_scores(job: Job, reply: ModelReply) -> None:
    if isinstance(job.request, RewardRequest) and isinstance(reply, StepScores) and reply.scores is not None:
        step_count = len(job.trace.get_steps(job.request.separator))
        if len(reply.scores) != step_count:
            raise CrucibleError(f"{job.request.model} gave {len(reply.scores)} scores for {step_count} steps.")
