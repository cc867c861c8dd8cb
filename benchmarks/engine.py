"""Compare the CPU backend with transformers and OpenVINO GenAI: python -m benchmarks.engine [MODEL...]

Each baseline first runs a short probe in each of its precisions, and is then timed in the fastest.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import torch

from benchmarks import gguf_export, workload_runners
from benchmarks.workload_runners import OpenVinoRunner, Workload, WorkloadRunner
from crucible.core import FlopsModel, Template
from crucible.datasets import load_problems
from crucible.engines import checkpoint, fidelity
from crucible.engines.cpu.linear import INT8_LINEAR, ScratchBuffers
from crucible.engines.cpu.network import CpuNetwork
from crucible.engines.prompts import PromptRenderer
from crucible.settings import Model, Study, load_params

OPENVINO_MODES: dict[str, dict[str, object]] = {
    "default": {},
    "int8, groups of 32": {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 32},
}


def measure_seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure_peak_mac_rates() -> dict[str, float]:
    """Measure the peak multiply-adds per second of int8 products whose operands stay in the CPU's cache."""
    row_count, in_features, out_features = 192, 2048, 1024
    weight, scratch = torch.randint(-127, 127, (out_features, in_features), dtype=torch.int8), ScratchBuffers()
    x, out = scratch.get_buffer("x", row_count, in_features), scratch.get_buffer("out", row_count, out_features)
    packed = torch.ops.onednn.qlinear_prepack(weight, [row_count, in_features])
    scales, zeros = torch.ones(out_features), torch.zeros(out_features, dtype=torch.int64)
    operands = (torch.ones(row_count, in_features, dtype=torch.uint8), 1.0, 0, packed, scales, zeros, None, 1.0, 0)
    kernels: dict[str, Callable[[], object]] = {
        "own": partial(INT8_LINEAR(weight, scratch), x, out),
        "oneDNN": partial(torch.ops.onednn.qlinear_pointwise, *operands, torch.float32, "none", [], ""),
    }
    return {
        name: row_count * in_features * out_features / min(measure_seconds(kernel) for _ in range(2000))
        for name, kernel in kernels.items()
    }


def build_workloads(study: Study) -> dict[str, Workload]:
    questions, policy = [problem.question for problem in load_problems(study.problems)], study.policy
    return {
        "8 × 8 × 64": Workload(policy.template, questions[:8], 8, 64, policy.temperature, allows_end_token=False),
        "study slice": Workload(
            policy.template, questions[:2], 32, policy.max_tokens, policy.temperature, allows_end_token=True
        ),
    }


def select_fastest(
    factories: Mapping[str, Callable[[], WorkloadRunner]], probe: Workload
) -> tuple[str, WorkloadRunner]:
    seconds = {}
    for name, create_runner in factories.items():
        runner = create_runner()
        runner(replace(probe, questions=probe.questions[:1], sample_count=1, max_tokens=2))
        seconds[name] = measure_seconds(partial(runner, probe))
        del runner
    print(f"probe seconds: {seconds}", file=sys.stderr)
    best = min(seconds, key=lambda name: seconds[name])
    return best, factories[best]()


def require_same_model(
    openvino: OpenVinoRunner, network: CpuNetwork, renderer: PromptRenderer, workload: Workload
) -> None:
    """Compare greedy outputs. A corrupt export would be as fast, but its samples would have other lengths."""
    greedy = replace(workload, sample_count=1, max_tokens=6, temperature=0.0)
    expected_texts = {
        job.question: reply.text for job, reply in workload_runners.generate_samples(network, renderer, greedy)
    }
    match_count = sum(
        expected_texts[question] == renderer.decode(ids)
        for question, ids in zip(workload.questions, openvino.generate_tokens(greedy), strict=True)
    )
    if 2 * match_count < len(expected_texts):
        sys.exit(f"OpenVINO's greedy text matches on only {match_count} of {len(expected_texts)} prompts.")


def measure_throughput(
    runner: WorkloadRunner, workload: Workload, renderer: PromptRenderer, flops_model: FlopsModel
) -> tuple[float, float]:
    """Return the generated tokens per second, and the matrix multiply-adds per second that they needed."""
    lengths: list[int] = []
    seconds = measure_seconds(lambda: lengths.extend(runner(workload)))
    assert len(lengths) == len(workload.questions) * workload.sample_count and (
        workload.allows_end_token or set(lengths) == {workload.max_tokens}
    )
    prompt_tokens = sum(map(len, workload.render_prompts(renderer)))
    macs = prompt_tokens * flops_model.layer_macs + sum(lengths) * (flops_model.layer_macs + flops_model.lm_head_macs)
    return sum(lengths) / seconds, macs / seconds


def compare_with_openvino(
    model: Model, workloads: Mapping[str, Workload], round_count: int, directory: Path
) -> dict[str, tuple[float, float, float, str]]:
    """For each workload, return Crucible's token and multiply-add rates, and OpenVINO's token rate and mode."""
    weights, renderer = checkpoint.load_model(model)
    flops_model = checkpoint.compute_flops_model(model)
    network = CpuNetwork(weights, INT8_LINEAR, int(model.cache_gb * 2**30))
    fixed_length, study_slice = workloads.values()
    gguf_export.export_gguf(weights, renderer.tokenizer, directory / "model.gguf")
    del weights
    modes = {
        name: partial(OpenVinoRunner, directory / "model.gguf", renderer, mode) for name, mode in OPENVINO_MODES.items()
    }
    mode, openvino = select_fastest(modes, replace(fixed_length, max_tokens=24))
    assert isinstance(openvino, OpenVinoRunner)
    require_same_model(openvino, network, renderer, fixed_length)
    cpu_runner, results = workload_runners.create_cpu_runner(network, renderer), {}
    for name, workload in workloads.items():
        # Alternate the engines, so that background load affects both.
        measurements = [
            (
                *measure_throughput(cpu_runner, workload, renderer, flops_model),
                measure_throughput(openvino, workload, renderer, flops_model)[0],
            )
            for _ in range(round_count)
        ]
        rate, mac_rate, openvino_rate = map(median, zip(*measurements, strict=True))
        results[name] = rate, mac_rate, openvino_rate, mode
        print(f"{name}: {rate:.0f} against {openvino_rate:.0f} tokens/s, {mac_rate / 1e9:.0f} GMAC/s", file=sys.stderr)
    del openvino
    samples = workload_runners.generate_samples(
        network, renderer, replace(study_slice, questions=fixed_length.questions, sample_count=1)
    )
    encode = partial(renderer.tokenizer.encode, add_special_tokens=False)
    examples = [(renderer.render(job).tokens, encode(reply.text)) for job, reply in samples]
    kl = fidelity.compute_token_kl(network, checkpoint.load_model(model, torch.float32)[0], examples)
    print(f"{model.name}: mean KL {kl:.4f} on {sum(len(tokens) for _, tokens in examples)} tokens", file=sys.stderr)
    return results


def benchmark_model(
    model: Model, workloads: Mapping[str, Workload], peak_mac_rate: float, round_count: int, directory: Path
) -> None:
    # One baseline at a time: for the larger model, all three engines together do not fit in memory.
    results = compare_with_openvino(model, workloads, round_count, directory)
    renderer, flops_model = checkpoint.load_model(model)[1], checkpoint.compute_flops_model(model)
    fixed_length = next(iter(workloads.values()))

    def create_transformers_runner(dtype: str) -> WorkloadRunner:
        return workload_runners.create_transformers_runner(checkpoint.load_model(model, dtype)[0], renderer)

    dtypes = {name: partial(create_transformers_runner, name) for name in ("bfloat16", "float32")}
    # Use the full batch, because the faster precision depends on the batch size. Short prompts save time.
    probe = replace(fixed_length, template=Template("{question}", system=""), questions=["Hi"] * 8, max_tokens=8)
    dtype, transformers_runner = select_fastest(dtypes, probe)
    for name, (rate, mac_rate, openvino_rate, mode) in results.items():
        transformers_rate, _ = measure_throughput(transformers_runner, workloads[name], renderer, flops_model)
        print(
            f"| {model.name.split('/')[-1]} | {name} | {rate:,.0f} | {openvino_rate:,.0f} ({mode}) "
            f"| {transformers_rate:,.0f} ({dtype}) | {rate / openvino_rate:.1f} "
            f"| {rate / transformers_rate:.1f} | {mac_rate / peak_mac_rate:.0%} |",
            flush=True,
        )


def main() -> None:
    params = load_params()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["smollm2-360m", "smollm2-1_7b"], help="names in params.yaml")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    workloads, peak_rates = build_workloads(params.studies["svamp"]), measure_peak_mac_rates()
    print("Ceiling, GMAC/s:", ", ".join(f"{name} {rate / 1e9:.0f}" for name, rate in peak_rates.items()))
    print("| Model | Workload | Crucible | OpenVINO | transformers | × OpenVINO | × transformers | Of ceiling |")
    print("|---" * 8 + "|")
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as directory:
            benchmark_model(params.models[name], workloads, max(peak_rates.values()), arguments.rounds, Path(directory))


if __name__ == "__main__":
    main()
