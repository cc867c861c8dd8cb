"""One interface to each engine: run a workload from an empty prefix cache, and return each sample's length."""

import sys
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from crucible.core import GenerateRequest, Generation, Job, Template, Trace
from crucible.engines.cpu.batching import ContinuousBatcher
from crucible.engines.cpu.network import CpuNetwork
from crucible.engines.prompts import PromptRenderer


@dataclass(frozen=True)
class Workload:
    template: Template
    questions: list[str]
    sample_count: int
    max_tokens: int
    temperature: float
    allows_end_token: bool

    def make_job(self, question: str, index: int = 0) -> Job:
        request = GenerateRequest("", "", "", "", question, (), 0, index, self.temperature, self.max_tokens)
        return Job(request, self.template, question, Trace())

    def render_prompts(self, renderer: PromptRenderer) -> list[list[int]]:
        return [renderer.render(self.make_job(question)).tokens for question in self.questions]


WorkloadRunner = Callable[[Workload], list[int]]


def generate_samples(network: CpuNetwork, renderer: PromptRenderer, workload: Workload) -> list[tuple[Job, Generation]]:
    end_tokens = renderer.end_tokens if workload.allows_end_token else frozenset()
    jobs = deque(
        workload.make_job(question, index) for question in workload.questions for index in range(workload.sample_count)
    )
    replies = ContinuousBatcher(network, PromptRenderer(renderer.tokenizer, renderer.context_length, end_tokens)).serve(
        jobs
    )
    return [(job, reply) for job, reply in replies if isinstance(reply, Generation)]


def create_cpu_runner(network: CpuNetwork, renderer: PromptRenderer) -> WorkloadRunner:
    return lambda workload: [reply.output.tokens for _, reply in generate_samples(network, renderer, workload)]


def create_transformers_runner(model: Any, renderer: PromptRenderer) -> WorkloadRunner:
    # As transformers loads it by default. With frozen weights, torch copies the output matrix for each prefill row.
    model.requires_grad_(True)

    def run_workload(workload: Workload) -> list[int]:
        batch = renderer.tokenizer.pad(
            {"input_ids": workload.render_prompts(renderer)}, padding_side="left", return_tensors="pt"
        )
        torch.manual_seed(0)
        rows = model.generate(
            **batch,
            do_sample=True,
            temperature=workload.temperature,
            top_k=0,
            top_p=1.0,
            num_return_sequences=workload.sample_count,
            max_new_tokens=workload.max_tokens,
            min_new_tokens=0 if workload.allows_end_token else workload.max_tokens,
        )[:, batch["input_ids"].shape[1] :]
        is_end_token = np.isin(rows.numpy(), list(renderer.end_tokens))
        return np.where(is_end_token.any(axis=1), is_end_token.argmax(axis=1) + 1, rows.shape[1]).tolist()

    return run_workload


class OpenVinoRunner:
    """OpenVINO GenAI with continuous batching. Each prompt is prefilled once for all its samples."""

    def __init__(self, gguf_file: Path, renderer: PromptRenderer, properties: dict[str, Any]) -> None:
        # Without this package OpenVINO uses a stub, and so sends no telemetry.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino
        import openvino_genai

        self._tensor_type, self._genai, self._renderer = openvino.Tensor, openvino_genai, renderer
        scheduler = openvino_genai.SchedulerConfig()
        scheduler.cache_size, scheduler.max_num_batched_tokens = 3, 512
        self._pipeline = openvino_genai.ContinuousBatchingPipeline(gguf_file, scheduler, "CPU", properties)

    def generate_tokens(self, workload: Workload) -> list[list[int]]:
        config = self._genai.GenerationConfig()
        config.max_new_tokens, config.num_return_sequences = workload.max_tokens, workload.sample_count
        config.do_sample, config.temperature = bool(workload.temperature), workload.temperature or 1.0
        config.stop_token_ids, config.ignore_eos = set(self._renderer.end_tokens), not workload.allows_end_token
        config.min_new_tokens = 0 if workload.allows_end_token else workload.max_tokens
        prompts = [self._tensor_type(np.array([prompt])) for prompt in workload.render_prompts(self._renderer)]
        results = self._pipeline.generate(prompts, [config] * len(prompts))
        return [sample for result in results for sample in result.m_generation_ids]

    def __call__(self, workload: Workload) -> list[int]:
        return [len(sample) for sample in self.generate_tokens(workload)]
