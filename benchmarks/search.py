"""Measure what reusing the KV cache gains a beam search: python -m benchmarks.search

The same search is recorded twice, once with every call prefilling its complete prompt. Both must produce the same
trees. Plain sampling with a full batch gives the baseline for the search's generation rate.
"""

import argparse
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from crucible.core import Engine, FlopsModel, Job, ModelReply, Segment
from crucible.datasets import load_problems
from crucible.engines import checkpoint
from crucible.engines.cpu.batching import ContinuousBatcher
from crucible.engines.cpu.linear import INT8_LINEAR
from crucible.engines.cpu.network import CpuNetwork
from crucible.engines.local import CPU_MAX_STEP_CALLS
from crucible.engines.prompts import Prompt, PromptRenderer
from crucible.recording.recorder import record_study
from crucible.recording.writer import open_writer
from crucible.runtime.plan import Plan
from crucible.settings import Arm, Model, Params, load_params
from crucible.studies.study import ReplayedStudy


@dataclass(frozen=True)
class UnsharedPrompt(Prompt):
    """A prompt whose prefix hashes are unique to its request, so that it never hits the KV cache."""

    request_key: str

    @cached_property
    def segments(self) -> tuple[Segment, ...]:
        return tuple(
            Segment(self.request_key + prefix_hash, tokens) for prefix_hash, tokens in Prompt(self.spans).segments
        )


class UnsharedPromptRenderer(PromptRenderer):
    def render(self, job: Job) -> Prompt:
        return UnsharedPrompt(super().render(job).spans, job.request.key)


@dataclass
class TimedEngine(Engine):
    model: Model
    flops_model: FlopsModel
    batcher: ContinuousBatcher
    seconds: dict[Model, float]
    provenance: Mapping[str, Any] = field(default_factory=dict)
    max_pending_step_calls: int = CPU_MAX_STEP_CALLS

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        start = time.perf_counter()
        for job_and_reply in self.batcher.serve(queue):
            self.seconds[self.model] += time.perf_counter() - start
            yield job_and_reply
            start = time.perf_counter()


class SearchBenchmark:
    def __init__(self, params: Params, problem_count: int) -> None:
        self._params, study = params, params.studies["svamp"]
        problem_settings = study.problems.model_copy(update={"split": "development", "count": problem_count})
        self._study = study.model_copy(update={"problems": problem_settings, "seeds": [0]})
        self._loaded: dict[Model, tuple[CpuNetwork, PromptRenderer, FlopsModel]] = {}
        for model in {params.models[role.model] for role in study.model_roles}:
            weights, renderer = checkpoint.load_model(model)
            network = CpuNetwork(weights, INT8_LINEAR, int(model.cache_gb * 2**30))
            self._loaded[model] = network, renderer, checkpoint.compute_flops_model(model)

    def record_arm(
        self, arm: Arm, renderer_type: type[PromptRenderer] = PromptRenderer
    ) -> tuple[float, float, list[Any]]:
        """Return the total seconds, the tokens generated per second outside the verifier's time, and the trees."""
        seconds: dict[Model, float] = defaultdict(float)

        def open_timed_engine(model: Model) -> TimedEngine:
            network, renderer, flops_model = self._loaded[model]
            batcher = ContinuousBatcher(
                network, renderer_type(renderer.tokenizer, renderer.context_length, renderer.end_tokens)
            )
            return TimedEngine(model, flops_model, batcher, seconds)

        study = self._study.model_copy(update={"arms": [arm]})
        with tempfile.TemporaryDirectory() as directory:
            plan = Plan("bench", self._params.model_copy(update={"studies": {"bench": study}}), Path(directory))
            with open_writer(plan.directory) as writer:
                start = time.perf_counter()
                stats = record_study(plan, load_problems(study.problems), writer, engines=open_timed_engine)
                total_seconds = time.perf_counter() - start
            trees = [[trace.text for trace in result.choice.evidence] for result in ReplayedStudy.open(plan).outcomes]
        verifier_seconds = sum(seconds.values()) - seconds[self._params.models[study.policy.model]]
        return total_seconds, stats.generated / (total_seconds - verifier_seconds), trees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=16)
    parser.add_argument("--width", type=int, default=4)
    arguments = parser.parse_args()
    benchmark = SearchBenchmark(load_params(), arguments.problems)
    beam = Arm(strategy="beam", verifier="step", n=arguments.width)
    # Compiles the kernels.
    benchmark.record_arm(Arm(strategy="best_of_n", verifier="step", n=1, problems=1))
    _, sampling_rate, _ = benchmark.record_arm(Arm(strategy="majority", n=32))
    cached_seconds, search_rate, trees = benchmark.record_arm(beam)
    ratio = search_rate / sampling_rate
    print(f"Generation: {search_rate:.0f} tokens/s in the search, {sampling_rate:.0f} in sampling: {ratio:.0%}")
    uncached_seconds, _, uncached_trees = benchmark.record_arm(beam, UnsharedPromptRenderer)
    if trees != uncached_trees:
        raise SystemExit("The search produced different trees without the KV cache; expected the same.")
    speedup = uncached_seconds / cached_seconds
    print(f"Search: {cached_seconds:.0f} s with reuse, {uncached_seconds:.0f} s without: {speedup:.1f} times faster")


if __name__ == "__main__":
    main()
