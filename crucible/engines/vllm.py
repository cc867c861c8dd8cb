"""The `vllm` engine: vLLM, started and stopped by this process."""

import multiprocessing
import os
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from crucible.core import CrucibleError, Engine, Job, ModelReply
from crucible.engines import checkpoint, exchanges, reward_heads
from crucible.engines.exchanges import (
    BackendRequest,
    CompletionResponse,
    LogprobRequest,
    PoolingRequest,
    TokenExchangeFactory,
)
from crucible.engines.local import LocalEngine, describe_hardware
from crucible.settings.engines import LocalSettings, VllmSettings
from crucible.settings.models import Model
from crucible.verifiers.families import FAMILIES

ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    # A forked engine would inherit the cassette's lock.
    "VLLM_WORKER_MULTIPROC_METHOD": "spawn",
}


def open_vllm_engine(model: Model, settings: VllmSettings) -> Engine:
    """Start vLLM. A reward model that it cannot pool runs in transformers, with the same share of GPU memory."""
    if not model.family or FAMILIES[model.family].supports_pooling:
        return VllmEngine(model, settings)
    return _ColocatedRewardEngine(model, settings)


class _ColocatedRewardEngine(LocalEngine):
    """A reward model in transformers, on the GPU that vLLM uses."""

    _total_memory_fraction = 0.0
    """The sum over all instances, because torch's memory limit applies to the process."""

    def __init__(self, model: Model, settings: VllmSettings) -> None:
        self._memory_fraction = settings.memory or 1.0
        self._reserve_memory(self._memory_fraction)
        super().__init__(model.model_copy(update={"precision": settings.precision}), LocalSettings(kind="local"))

    def close(self) -> None:
        super().close()
        self._reserve_memory(-self._memory_fraction)

    def _reserve_memory(self, fraction: float) -> None:
        _ColocatedRewardEngine._total_memory_fraction = round(
            _ColocatedRewardEngine._total_memory_fraction + fraction, 9
        )
        if torch.cuda.is_available():
            torch.cuda.set_per_process_memory_fraction(min(_ColocatedRewardEngine._total_memory_fraction or 1.0, 1.0))


def _start_watchdog(pids: Sequence[int | None]) -> subprocess.Popen[bytes]:
    """Kill `pids` when this process exits. vLLM's processes outlive a killed recorder, and would keep the GPU."""
    command = ["sh", "-c", 'read -r _; kill -9 "$@" 2>/dev/null', "sh", *map(str, pids)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)


class VllmEngine(Engine):
    """An `Engine`, and the `exchanges.Backend` that serves its jobs."""

    max_in_flight = 1024
    """Enough to keep vLLM's scheduler full. Jobs that are still queued can be withdrawn at the time limit."""

    def __init__(self, model: Model, settings: VllmSettings) -> None:
        os.environ.update(ENVIRONMENT)
        os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
        import vllm
        from vllm.config import PoolerConfig
        from vllm.platforms import current_platform

        renderer = checkpoint.load_prompt_renderer(model, checkpoint.load_config(model))
        context_length = min(settings.context or renderer.context_length, renderer.context_length)
        self.flops_model, self._model_name = checkpoint.compute_flops_model(model), model.name
        self._start_exchange = TokenExchangeFactory(renderer, context_length, "Increase engine.context.")
        self._pending_requests: dict[str, BackendRequest] = {}
        is_gpu = current_platform.is_cuda_alike()
        options: dict[str, Any] = {}
        if not is_gpu:
            options["kv_cache_memory_bytes"] = int(model.cache_gb * 2**30)
            # vLLM's CPU build crashes on the chunked prefill of a seeded request.
            options |= {"enable_chunked_prefill": False, "max_num_batched_tokens": max(context_length, 4096)}
        if model.family:
            options |= {"runner": "pooling", "pooler_config": PoolerConfig(tok_pooling_type="ALL")}
        existing_children = set(multiprocessing.active_children())
        try:
            self.llm = vllm.LLM(
                model.name,
                revision=model.revision,
                tokenizer_revision=model.revision,
                trust_remote_code=False,
                dtype=settings.precision,
                max_model_len=context_length,
                gpu_memory_utilization=settings.memory,
                enable_prefix_caching=not model.family,
                enforce_eager=settings.eager,
                generation_config="vllm",
                logprobs_mode="raw_logprobs",
                structured_outputs_config={"backend": "guidance", "disable_any_whitespace": True},
                **options,
            )
        except (RuntimeError, ValueError, OSError) as error:
            raise CrucibleError(
                f"vLLM could not start {model.name} with memory={settings.memory:.2f}: {error}"
            ) from error
        self._watchdog = _start_watchdog(
            [child.pid for child in set(multiprocessing.active_children()) - existing_children]
        )
        self.provenance = {
            "engine": "vllm",
            "hardware": current_platform.get_device_name() if is_gpu else describe_hardware("cpu"),
            "vllm": vllm.__version__,
            "torch": torch.__version__,
        }
        if model.family:
            try:
                reward_heads.validate_reward_head(self, model)
            except CrucibleError:
                self.close()
                raise

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        from vllm.v1.engine.exceptions import EngineDeadError

        try:
            yield from exchanges.run_exchanges(queue, self._start_exchange, self)
        except EngineDeadError as error:
            raise CrucibleError(
                f"vLLM crashed while running {self._model_name}. The completed calls are saved."
            ) from error

    def close(self) -> None:
        self._pending_requests.clear()
        with self._watchdog:
            self._watchdog.kill()
            self._watchdog.wait()
        self.llm.llm_engine.engine_core.shutdown()

    def submit_request(self, request_id: str, request: BackendRequest) -> None:
        from vllm.exceptions import VLLMValidationError

        prompt = {"type": "token", "prompt_token_ids": request.tokens}
        try:
            self.llm.llm_engine.add_request(request_id, prompt, build_vllm_params(request))
        except VLLMValidationError as error:
            raise CrucibleError(f"vLLM rejected a call to {self._model_name}: {error}") from None
        self._pending_requests[request_id] = request

    def collect_responses(self) -> list[tuple[str, Any]]:
        outputs = (output for output in self.llm.llm_engine.step() if output.finished)
        finished = ((output, self._pending_requests.pop(output.request_id, None)) for output in outputs)
        return [(output.request_id, self._parse_output(request, output)) for output, request in finished if request]

    def cancel_requests(self, request_ids: Sequence[str]) -> None:
        """vLLM keeps running these requests, and `collect_responses` drops their outputs."""
        for request_id in request_ids:
            self._pending_requests.pop(request_id, None)

    def _parse_output(self, request: BackendRequest, output: Any) -> Any:
        if isinstance(request, PoolingRequest):
            return output.outputs.data.float().tolist()
        (choice,) = output.outputs
        if choice.finish_reason not in ("stop", "length"):
            return CrucibleError(
                f"vLLM ended a call to {self._model_name} with finish_reason={choice.finish_reason!r}; "
                "expected 'stop' or 'length'."
            )
        if isinstance(request, LogprobRequest):
            return [choice.logprobs[0][token].logprob for token in request.candidate_tokens]
        token_logprobs = zip(choice.token_ids, choice.logprobs, strict=True)
        return CompletionResponse(choice.token_ids, [logprobs[token].logprob for token, logprobs in token_logprobs])


def build_vllm_params(request: BackendRequest) -> Any:
    import vllm
    from vllm.sampling_params import RequestOutputKind, StructuredOutputsParams

    if isinstance(request, PoolingRequest):
        return vllm.PoolingParams(task="token_classify", use_activation=False)
    if isinstance(request, LogprobRequest):
        options = {
            "max_tokens": 1,
            "temperature": 0.0,
            "logprob_token_ids": request.candidate_tokens,
            "detokenize": False,
        }
    else:
        options = exchanges.build_vllm_sampling_options(request) | {"detokenize": request.stop is not None}
        if request.schema is not None:
            options["structured_outputs"] = StructuredOutputsParams(json=request.schema)
    return vllm.SamplingParams(**options, output_kind=RequestOutputKind.FINAL_ONLY)
