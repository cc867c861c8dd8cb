"""Queue jobs for several models, and take each reply from the model with the greatest load.

This keeps a policy's batch full while a verifier scores the steps that have finished.
"""

from bisect import insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from crucible.core import CrucibleError, Engine, GenerateRequest, Job, ModelReply
from crucible.settings import Model

PREFILL_JOB_WEIGHT = 16
"""A job with no decoding fills a batch as much as this many sampling jobs, each of which adds one token per step."""


@dataclass
class _ModelQueue:
    queued_jobs: deque[Job] = field(default_factory=deque)
    pending_keys: set[str] = field(default_factory=set)
    """The keys of the jobs that are queued or in progress."""
    load: int = 0
    engine: Engine | None = None
    replies: Iterator[tuple[Job, ModelReply]] = iter(())

    def add_pending(self, job: Job) -> None:
        self.pending_keys.add(job.request.key)
        self.load += _get_job_weight(job)

    def remove_pending(self, job: Job) -> None:
        self.pending_keys.discard(job.request.key)
        self.load -= _get_job_weight(job)


def _get_job_weight(job: Job) -> int:
    return 1 if isinstance(job.request, GenerateRequest) else PREFILL_JOB_WEIGHT


class Dispatcher:
    """A job queue for each model. `open_engine` is called when the first reply of a model is needed."""

    def __init__(self, open_engine: Callable[[Model], Engine]) -> None:
        self._open_engine = open_engine
        self._queues: dict[Model, _ModelQueue] = defaultdict(_ModelQueue)
        self._problem_order: dict[str, int] = {}

    @property
    def pending_count(self) -> int:
        return sum(len(queue.pending_keys) for queue in self._queues.values())

    def submit_job(self, model: Model, job: Job) -> None:
        queue = self._queues[model]
        self._problem_order.setdefault(job.request.problem, len(self._problem_order))
        if job.messages:
            # The oldest problem goes first, or the cache would evict a conversation's prefix while its turn waited.
            insort(queue.queued_jobs, job, key=lambda queued: self._problem_order[queued.request.problem])
        elif isinstance(job.request, GenerateRequest):
            queue.queued_jobs.append(job)
        else:
            # If a policy is its own judge, its scores must not wait behind all of the study's samples.
            queue.queued_jobs.appendleft(job)
        queue.add_pending(job)

    def cancel_queued_jobs(self) -> None:
        """Discard the jobs that no engine has started."""
        for queue in self._queues.values():
            while queue.queued_jobs:
                queue.remove_pending(queue.queued_jobs.pop())

    def drain_replies(self) -> Iterator[tuple[Model, Job, ModelReply]]:
        """After a failure, cancel the queued jobs, and yield the replies to those in progress."""
        self.cancel_queued_jobs()
        for model, queue in self._queues.items():
            with suppress(CrucibleError):
                yield from ((model, job, reply) for job, reply in queue.replies)

    def take_reply(self) -> tuple[Model, Job, ModelReply]:
        """Wait for the next reply of the model with the greatest load."""
        model, queue = max(self._queues.items(), key=lambda item: item[1].load)
        if (completed := next(queue.replies, None)) is None:
            queue.engine = queue.engine or self._open_engine(model)
            queue.replies = queue.engine.serve(queue.queued_jobs)
            completed = next(queue.replies, None)
        if completed is None:
            raise CrucibleError(f"The engine for {model.name} left {len(queue.pending_keys)} calls unanswered.")
        job, reply = completed
        queue.remove_pending(job)
        return model, job, reply

    def abandon_pending_jobs(self) -> set[str]:
        """After `drain_replies`, reset the queues, and return the keys of the jobs that started and got no reply."""
        queues, self._queues = self._queues, defaultdict(_ModelQueue)
        return {key for queue in queues.values() for key in queue.pending_keys}
