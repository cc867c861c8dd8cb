"""Check that quantisation preserves a model: compare it with transformers in fp32, on the model's own outputs."""

import json
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import torch
from scipy.special import log_softmax, rel_entr

from crucible.core import CrucibleError, GenerateRequest, Generation, Job, Template, Trace, compute_digest
from crucible.core.files import write_atomically
from crucible.engines import checkpoint, cpu, reward_heads
from crucible.engines.cpu.attention import PAGE_SIZE
from crucible.engines.cpu.batching import ContinuousBatcher
from crucible.engines.cpu.network import CpuNetwork, Span
from crucible.engines.cpu.page_table import count_pages
from crucible.engines.hadamard_int8 import quantise_network
from crucible.engines.prompts import PromptRenderer
from crucible.engines.transformers_runner import TransformersRunner
from crucible.settings import Model

MAX_KL = 0.02

_TEMPLATE = Template("{question}\nWork through it step by step.")
_QUESTIONS = (
    "A ferry takes 48 cars a trip and makes 7 trips. On the last trip 15 places are empty. How many cars cross?",
    "Find every real x for which x^2 - 5x + 6 is negative.",
    "Write a Python function that returns the second largest number in a list.",
    "Why does a metal spoon feel colder than a wooden one in the same room?",
)

Example = tuple[list[int], list[int]]
"""The tokens of a prompt and of its continuation."""


def compute_token_kl(network: CpuNetwork, reference: Any, examples: Sequence[Example]) -> float:
    """Return KL(fp32 || `network`) in nats, averaged over the continuations' tokens. Overwrites the KV cache."""
    divergences = []
    for prompt, continuation in examples:
        tokens = (prompt + continuation)[:-1]
        boundaries = [0, *range(len(prompt), len(tokens) + 1)]
        spans = [
            Span(
                tokens[start:end],
                range(count_pages(end)),
                [min(PAGE_SIZE, end - offset) for offset in range(0, end, PAGE_SIZE)],
            )
            for start, end in pairwise(boundaries)
        ]
        logits = network.compute_logits(list(network.forward(spans)))
        logprobs = log_softmax(logits[:, : network.vocabulary_size], axis=1)
        with torch.inference_mode():
            reference_logits = reference(torch.tensor([tokens]), logits_to_keep=len(spans)).logits[0]
            reference_logprobs = reference_logits.log_softmax(1).numpy()
        divergences.append((np.exp(reference_logprobs) * (reference_logprobs - logprobs)).sum(axis=1))
    return float(np.concatenate(divergences).mean())


def generate_examples(
    runner: ContinuousBatcher | TransformersRunner, renderer: PromptRenderer, model: Model
) -> list[Example]:
    request = GenerateRequest(model.name, model.revision, model.precision, "", "", (), 0, 0, 0.7, 96)
    jobs = deque(Job(replace(request, problem=question), _TEMPLATE, question, Trace()) for question in _QUESTIONS)
    examples = []
    for job, reply in runner.serve(jobs):
        assert isinstance(reply, Generation)
        if continuation := renderer.tokenizer.encode(reply.text, add_special_tokens=False):
            prompt = renderer.render(job).tokens
            examples.append((prompt, continuation[: renderer.context_length - len(prompt)]))
    return examples


def _compute_step_probabilities(runner: ContinuousBatcher | TransformersRunner) -> np.ndarray:
    scores = np.concatenate(
        [reward_heads.score_solution(runner, *solution) for solution in reward_heads.PROBE_SOLUTIONS]
    )
    return np.clip([scores, 1 - scores], 1e-6, None).T


def _compute_mean_kl(reference_probabilities: np.ndarray, probabilities: np.ndarray) -> float:
    return float(rel_entr(reference_probabilities, probabilities).sum(axis=1).mean())


def compute_step_kl(network: CpuNetwork, reference: Any, renderer: PromptRenderer, model: Model) -> float:
    """Return a reward model's KL on the probability that a step is correct, averaged over fixed solutions."""
    reward_head = reward_heads.load_reward_head(reference, renderer, model)
    runners = TransformersRunner(reference, renderer, reward_head), ContinuousBatcher(network, renderer, reward_head)
    return _compute_mean_kl(_compute_step_probabilities(runners[0]), _compute_step_probabilities(runners[1]))


def quantise_and_validate(network: Any, runner: TransformersRunner, renderer: PromptRenderer, model: Model) -> float:
    """Quantise `network` in place on its device, and return the mean KL. Raises if it exceeds `MAX_KL`."""
    examples = [] if model.family else generate_examples(runner, renderer, model)

    @torch.inference_mode()
    def compute_probabilities() -> np.ndarray:
        if model.family:
            return _compute_step_probabilities(runner)
        inputs = (
            (torch.tensor([prompt + continuation], device=network.device), len(continuation))
            for prompt, continuation in examples
        )
        logits = torch.cat([network(tokens[:, :-1], logits_to_keep=count).logits[0] for tokens, count in inputs])
        return logits.softmax(1).clamp_min(1e-30).cpu().numpy()

    reference_probabilities = compute_probabilities()
    quantise_network(network)
    return _validate_kl(round(_compute_mean_kl(reference_probabilities, compute_probabilities()), 5), model)


def validate_cpu_network(network: CpuNetwork, renderer: PromptRenderer, model: Model, hardware: str) -> float:
    """Return the mean KL of a quantised CPU network. Raises if it exceeds `MAX_KL`.

    The result is cached on disk for each model, CPU and version of the kernels.
    """
    sources = [path.read_text(encoding="utf-8") for path in sorted(Path(cpu.__file__).parent.glob("*.py"))]
    key = compute_digest([model.name, model.revision, model.precision, model.family, model.marker, hardware, sources])
    cache_path = platformdirs.user_cache_path("crucible", ensure_exists=True) / f"kl-{key}.json"
    if cache_path.exists():
        kl = json.loads(cache_path.read_text())
    else:
        reference, _ = checkpoint.load_model(model, torch.float32)
        if model.family:
            kl = round(compute_step_kl(network, reference, renderer, model), 5)
        else:
            examples = generate_examples(ContinuousBatcher(network, renderer), renderer, model)
            kl = round(compute_token_kl(network, reference, examples), 5)
        write_atomically(cache_path, json.dumps(kl).encode())
    return _validate_kl(kl, model)


def _validate_kl(kl: float, model: Model) -> float:
    if not kl <= MAX_KL:
        raise CrucibleError(
            f"precision={model.precision} changes {model.name}: the mean KL against fp32 is {kl}; expected at most "
            f"{MAX_KL}. Set its precision to float32."
        )
    return kl
