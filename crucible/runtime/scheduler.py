"""Steps many coroutines at once, so that their calls can be batched. It has no event loop, so it works in notebooks."""

from collections.abc import Callable, Coroutine, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from crucible.core import Call, CrucibleError, Reply, Request
from crucible.runtime.run import Run, RunResult
from crucible.runtime.tools import CallBatch


@dataclass
class _SuspendedRun:
    run: Run
    coroutine: Coroutine[Any, Any, RunResult]
    replies: list[Reply | None]
    missing_count: int = 0


class Scheduler:
    """Resumes each run when all the calls of its batch have replies.

    Args:
        get_reply: Returns the stored reply to a request, or None.
        on_miss: Receives each call that has no stored reply once, however many runs wait for it.
        on_result: Receives the result of each run that completes.
    """

    def __init__(
        self,
        get_reply: Callable[[Request], Reply | None],
        on_miss: Callable[[Call], None],
        on_result: Callable[[RunResult], None],
    ) -> None:
        self._get_reply, self._on_miss, self._on_result = get_reply, on_miss, on_result
        self._pending_requests: dict[str, list[tuple[_SuspendedRun, int]]] = {}

    def start_run(self, run: Run) -> None:
        self._resume_run(run, run.execute_strategy(), None)

    def deliver_reply(self, request: Request, reply: Reply) -> None:
        for suspended, index in self._pending_requests.pop(request.key):
            suspended.replies[index] = reply
            suspended.missing_count -= 1
            if not suspended.missing_count:
                self._resume_run(suspended.run, suspended.coroutine, suspended.replies)

    def get_waiting_runs(self, keys: Iterable[str]) -> list[Run]:
        return [suspended.run for key in keys for suspended, _ in self._pending_requests.get(key, ())]

    def _resume_run(
        self, run: Run, coroutine: Coroutine[Any, Any, RunResult], replies: list[Reply | None] | None
    ) -> None:
        while True:
            try:
                batch = coroutine.send(replies)
            except StopIteration as stop:
                self._on_result(stop.value)
                return
            if not isinstance(batch, CallBatch):
                raise CrucibleError(
                    f"{run.arm.strategy} awaited something else, but a strategy may await only its tools. "
                    "To batch calls, pass a tool a list."
                )
            replies = [self._get_reply(call.request) for call in batch.calls]
            if not all(replies):
                self._suspend_run(_SuspendedRun(run, coroutine, replies), batch)
                return

    def _suspend_run(self, suspended: _SuspendedRun, batch: CallBatch) -> None:
        for index, (call, reply) in enumerate(zip(batch.calls, suspended.replies, strict=True)):
            if reply is None:
                suspended.missing_count += 1
                if call.request.key not in self._pending_requests:
                    self._on_miss(call)
                self._pending_requests.setdefault(call.request.key, []).append((suspended, index))


def execute_runs(runs: Iterable[Run], get_reply: Callable[[Request], Reply]) -> Iterator[RunResult]:
    """Execute `runs` one at a time. `get_reply` must return each reply immediately, or raise."""
    results: list[RunResult] = []
    scheduler = Scheduler(get_reply, lambda call: None, results.append)
    for run in runs:
        scheduler.start_run(run)
        yield results.pop()
