"""The `local` engine: a model from the Hub or a local directory, run in this process."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from crucible.core import CrucibleError, Engine, Job, ModelReply
from crucible.engines import checkpoint, fidelity, reward_heads
from crucible.engines.cpu import network
from crucible.engines.cpu.batching import ContinuousBatcher
from crucible.engines.cpu.linear import INT8_LINEAR, FloatLinear
from crucible.engines.transformers_runner import BatchLimits, TransformersRunner
from crucible.settings.engines import LocalSettings
from crucible.settings.models import Model

CPU_MAX_STEP_CALLS = 96
"""With more pending calls, step searches would evict each other's prefixes from the KV cache."""
GPU_MAX_BATCH_SIZE, GPU_MAX_PROMPT_TOKENS = 512, 32_768


def select_device(settings: LocalSettings) -> str:
    """Return `settings.device`, or for `auto` the first available of cuda, mps and cpu."""
    is_available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available_devices = [device for device in is_available if is_available[device]]
    if settings.device == "auto":
        return available_devices[0]
    if settings.device not in available_devices:
        raise CrucibleError(f"engine.device is {settings.device}, but torch finds only {', '.join(available_devices)}.")
    return settings.device


def describe_hardware(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    processor = torch.cpu.get_capabilities()["cpu_name"]
    return f"{processor}, its GPU" if device == "mps" else f"{processor}, {os.cpu_count()} cores"


class LocalEngine(Engine):
    """Uses the CPU kernels where they support the model and its precision, and transformers otherwise."""

    def __init__(self, model: Model, settings: LocalSettings) -> None:
        self._device, self._model_name = select_device(settings), model.name
        weights, renderer = checkpoint.load_model(model)
        reward_head = reward_heads.load_reward_head(weights, renderer, model)
        self.flops_model = checkpoint.compute_flops_model(model)
        hardware = describe_hardware(self._device)
        self.provenance: dict[str, Any] = {
            "engine": "local",
            "hardware": hardware,
            "torch": torch.__version__,
            "transformers": transformers.__version__,
        }
        is_quantised, has_cpu_kernels = model.precision == "int8-hadamard64", network.supports_model(weights)
        if is_quantised and not has_cpu_kernels:
            raise CrucibleError(
                f"precision={model.precision} needs a standard Mistral, Llama or Qwen2 model; got {model.name}. "
                "Set its precision to float32."
            )
        self._runner: ContinuousBatcher | TransformersRunner
        if has_cpu_kernels and self._device == "cpu" and (is_quantised or model.precision == "float32"):
            linear_type = INT8_LINEAR if is_quantised else FloatLinear
            cpu_network = network.CpuNetwork(weights, linear_type, int(model.cache_gb * 2**30))
            del weights
            if is_quantised:
                self.provenance["kl"] = fidelity.validate_cpu_network(cpu_network, renderer, model, hardware)
            self.provenance["products"] = linear_type.__name__
            self._runner, self.max_pending_step_calls = (
                ContinuousBatcher(cpu_network, renderer, reward_head),
                CPU_MAX_STEP_CALLS,
            )
        else:
            dtype = torch.float32 if is_quantised else getattr(torch, model.precision)
            if weights.dtype != dtype:
                # A cast would also round the rotary tables, which loading leaves in fp32.
                del weights
                weights, _ = checkpoint.load_model(model, dtype)
            self._runner = TransformersRunner(
                weights, renderer, reward_head, self._compute_batch_limits(model, weights)
            )
            with self._translate_out_of_memory():
                weights.to(self._device)
                if is_quantised:
                    self.provenance["kl"] = fidelity.quantise_and_validate(weights, self._runner, renderer, model)
            self.provenance["products"] = "RotatedLinear" if is_quantised else "transformers"
        if reward_head:
            reward_heads.validate_reward_head(self, model)

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        with self._translate_out_of_memory():
            yield from self._runner.serve(queue)

    def close(self) -> None:
        del self._runner
        if self._device == "cuda":
            torch.cuda.empty_cache()

    def _compute_batch_limits(self, model: Model, weights: Any) -> BatchLimits:
        text_config = weights.config.get_text_config()
        head_count = getattr(text_config, "num_attention_heads", 1)
        kv_head_ratio = (getattr(text_config, "num_key_value_heads", None) or head_count) / head_count
        bytes_per_token = self.flops_model.attention_macs * kv_head_ratio * weights.dtype.itemsize
        max_cached_tokens = model.cache_gb * 2**30 / max(bytes_per_token, 1)
        if self._device == "cpu":
            return BatchLimits(max_cached_tokens=max_cached_tokens)
        return BatchLimits(GPU_MAX_BATCH_SIZE, GPU_MAX_PROMPT_TOKENS, max_cached_tokens)

    @contextmanager
    def _translate_out_of_memory(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            # Apple's allocator raises a plain RuntimeError.
            if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
                raise
            raise CrucibleError(
                f"{self._model_name} ran out of memory on {self._device}. Lower its cache_gb, set its precision to "
                "bfloat16, or give it the engine {kind: local, device: cpu}. The completed calls are saved."
            ) from None
