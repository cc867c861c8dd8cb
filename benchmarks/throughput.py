"""Measure Crucible's overhead: record a study, then submit the same requests directly to the engine, all at once.

The recording's time includes the strategies, grading and sealing the cassette. Neither time includes loading the model.
"""

import argparse
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import random_model
from crucible.core import Engine, Generation, Job, ModelReply
from crucible.datasets import load_problems
from crucible.engines import open_engine
from crucible.engines.exchanges import CompletionRequest
from crucible.recording.progress import record_with_progress
from crucible.recording.writer import open_writer
from crucible.runtime.plan import Plan
from crucible.settings import Model, load_params, validate_params
from crucible.settings.models import Size

SMALL_MODEL = {"name": "HuggingFaceTB/SmolLM2-135M-Instruct", "revision": "12fd25f77366fa6b3b4b768ec3050bf629380bac"}


class CapturingEngine(Engine):
    """Wraps an engine, keeps it open across recordings, and captures its requests."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.flops_model, self.provenance = engine, engine.flops_model, engine.provenance
        self.max_pending_step_calls = engine.max_pending_step_calls
        self._jobs: list[Job] = []
        self._requests: list[Any] = []
        self._llm: Any = getattr(engine, "llm", None)
        if self._llm:
            submit_request = vars(type(engine))["submit_request"]

            def capture_request(request_id: str, request: Any) -> None:
                self._requests.append(request)
                submit_request(engine, request_id, request)

            vars(engine)["submit_request"] = capture_request

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        for job, reply in self._engine.serve(queue):
            self._jobs.append(job)
            yield job, reply

    def reset_prefix_cache(self) -> None:
        if self._llm and not self._llm.reset_prefix_cache():
            raise SystemExit("vLLM could not reset its prefix cache.")

    def rerun_requests(self) -> int:
        """Run the captured requests again, and return the number of generated tokens."""
        jobs, requests, self._jobs, self._requests = self._jobs, self._requests, [], []
        if self._llm:
            # vLLM's CPU worker imports this script, and fails to start if that loads numba.
            from crucible.engines.vllm import build_vllm_params

            prompts = [{"prompt_token_ids": request.tokens} for request in requests]
            outputs = zip(
                requests,
                self._llm.generate(prompts, list(map(build_vllm_params, requests)), use_tqdm=False),
                strict=True,
            )
            return sum(
                len(output.outputs[0].token_ids)
                for request, output in outputs
                if isinstance(request, CompletionRequest)
            )
        replies = self._engine.serve(deque(sorted(jobs, key=lambda job: job.request.kind)))
        return sum(reply.output.tokens for _, reply in replies if isinstance(reply, Generation))


def build_plan(
    model: Model, arm: dict[str, Any], problem_count: int, options: argparse.Namespace, directory: Path
) -> Plan:
    """Plan `svamp`'s prompts on development problems, with one model as both the policy and the step judge."""
    svamp = load_params().studies["svamp"].model_dump(exclude_unset=True)
    study = {
        "engine": {"kind": options.engine} | ({"precision": options.precision} if options.engine == "vllm" else {}),
        "problems": {"benchmark": "svamp", "split": "development", "count": problem_count},
        "seeds": list(range(options.seeds)),
        "policy": svamp["policy"] | {"model": "m", "max_tokens": options.max_tokens},
        "verifiers": {"step": svamp["verifiers"]["step"] | {"model": "m"}},
        "arms": [arm],
    }
    settings = {"models": {"m": model.model_dump(exclude_unset=True)}, "studies": {"bench": study}}
    return Plan("bench", validate_params(settings, "The benchmark"), directory)


def measure_rates(plan: Plan, engine: CapturingEngine) -> tuple[float, float, int]:
    """Return the tokens generated per second while recording and when submitted directly, and the call count."""
    problems = load_problems(plan.study.problems)
    engine.reset_prefix_cache()
    start_time = time.perf_counter()
    with open_writer(plan.directory) as writer:
        stats = record_with_progress(plan, problems, writer, engines=lambda model: engine)
    recording_rate = stats.generated / (time.perf_counter() - start_time)
    engine.reset_prefix_cache()
    start_time = time.perf_counter()
    return recording_rate, engine.rerun_requests() / (time.perf_counter() - start_time), stats.calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["vllm", "local"], default="vllm")
    parser.add_argument("--random", metavar="MODEL", help="Random weights, in the size of this model of params.yaml.")
    for name, default in {"problems": 8, "seeds": 1, "samples": 8, "width": 4, "max-tokens": 64, "rounds": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--cache-gb", type=float, default=2)
    parser.add_argument("--precision", choices=["bfloat16", "float32"], default="float32")
    options = parser.parse_args()
    arms: dict[str, dict[str, Any]] = {
        "sampling": {"strategy": "majority", "n": options.samples},
        "beam search": {"strategy": "beam", "verifier": "step", "n": options.width},
    }
    with tempfile.TemporaryDirectory() as name:
        directory, model = Path(name), Model.model_validate(SMALL_MODEL)
        if options.random:
            size = Size.model_validate(load_params().models[options.random].size)
            model = random_model.build_model(size, directory / "model")
        model = model.model_copy(update={"precision": options.precision, "cache_gb": options.cache_gb})
        warm_up = build_plan(model, arms["beam search"], 1, options, directory / "warm-up")
        inner_engine = open_engine(warm_up.models["m"])
        engine, rows = CapturingEngine(inner_engine), []
        measure_rates(warm_up, engine)
        for workload, arm in arms.items():
            plans = (
                build_plan(model, arm, options.problems, options, directory / f"{workload} {round_index}")
                for round_index in range(options.rounds)
            )
            measurements = [measure_rates(plan, engine) for plan in plans]
            recording_rate, direct_rate, call_count = (median(column) for column in zip(*measurements, strict=True))
            shares = ", ".join(f"{rate / baseline:.0%}" for rate, baseline, _ in measurements)
            rows.append(f"| {workload} | {call_count:,.0f} | {recording_rate:,.0f} | {direct_rate:,.0f} | {shares} |")
        inner_engine.close()
    print(
        engine.provenance,
        "| Workload | Calls | Recording | Bare | Share, by round |",
        "|---" * 5 + "|",
        *rows,
        sep="\n",
    )


if __name__ == "__main__":
    main()
