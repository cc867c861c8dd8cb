"""Measure whether the runner, the grader and the cassette sustain a GPU's rate, by recording from a stub engine.

The stub returns a study's recorded replies at a fixed token rate, and idles whenever it has no job. Scores are instant.
"""

import math
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from crucible.cassettes.cassette import Cassette
from crucible.core import Engine, FlopsModel, Generation, Job, ModelReply
from crucible.datasets import load_problems
from crucible.engines.vllm import VllmEngine
from crucible.recording.progress import record_with_progress
from crucible.recording.writer import open_writer
from crucible.runtime.plan import Plan
from crucible.settings import load_params

TOKENS_PER_SECOND = 20_000
PROBLEM_COUNTS = {"svamp": 40, "svamp-big": 150}
"""The number of problems to record from each study."""


@dataclass
class SimulatedGpu:
    """One GPU, which all the models share."""

    tokens_per_second: float
    free_at: float = 0

    def schedule_reply(self, reply: ModelReply) -> float:
        if not isinstance(reply, Generation):
            return 0
        self.free_at = max(self.free_at, time.perf_counter()) + reply.output.tokens / self.tokens_per_second
        return self.free_at


class StubEngine(Engine):
    def __init__(self, cassette: Cassette, flops_model: FlopsModel, gpu: SimulatedGpu) -> None:
        self._cassette, self._gpu, self.flops_model = cassette, gpu, flops_model
        self.provenance = {"engine": "stub"}

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        running: deque[tuple[float, Job, ModelReply]] = deque()
        while queue or running:
            while queue and len(running) < VllmEngine.max_in_flight:
                reply = self._cassette.require_reply(queue[0].request)
                assert isinstance(reply, ModelReply)
                running.append((self._gpu.schedule_reply(reply), queue.popleft(), reply))
            due_time, job, reply = running.popleft()
            if (delay := due_time - time.perf_counter()) > 0:
                time.sleep(delay)
            yield job, reply


def measure_recording_rate(
    plan: Plan, problem_count: int, cassette: Cassette, tokens_per_second: float
) -> tuple[float, int]:
    """Return the generated tokens per second, and the number of calls."""
    problems = load_problems(plan.study.problems)[:problem_count]
    gpu, flops_models = SimulatedGpu(tokens_per_second), cassette.manifest.models
    with tempfile.TemporaryDirectory() as directory:
        plan, start_time = replace(plan, cassettes=Path(directory)), time.perf_counter()
        with open_writer(plan.directory) as writer:
            writer.manifest.models |= flops_models
            stats = record_with_progress(
                plan, problems, writer, engines=lambda model: StubEngine(cassette, flops_models[model.id], gpu)
            )
        return stats.generated / (time.perf_counter() - start_time), stats.calls


def main() -> None:
    rows = []
    for name, problem_count in PROBLEM_COUNTS.items():
        plan = Plan(name, load_params())
        cassette = Cassette(plan.directory)
        (limited_rate, call_count), (unlimited_rate, _) = (
            measure_recording_rate(plan, problem_count, cassette, tokens_per_second)
            for tokens_per_second in (TOKENS_PER_SECOND, math.inf)
        )
        share = limited_rate / TOKENS_PER_SECOND
        rows.append(f"| {name} | {call_count:,} | {limited_rate:,.0f} | {share:.0%} | {unlimited_rate:,.0f} |")
    print("| Study | Calls | Tokens per second | Share | With no rate limit |", "|---" * 5 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
