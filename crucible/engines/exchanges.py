"""Serve jobs through an external backend, such as vLLM or a server.

The backend receives and returns token ids. Crucible still renders the prompts, detects the finish reasons and counts
the tokens.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

import numpy as np

from crucible.core import CrucibleError, Generation, Job, JudgeRequest, ModelReply, RewardRequest, compute_digest
from crucible.engines.chat_decoding import create_sequence
from crucible.engines.decoding import SequenceState
from crucible.engines.prompts import Prompt, PromptRenderer
from crucible.engines.request_kinds import require_request_kind
from crucible.engines.scores import build_judge_score, build_overflow_reply, build_step_scores, require_finite


@dataclass(frozen=True)
class CompletionRequest:
    """Generate tokens after `tokens`. The response is a `CompletionResponse`."""

    tokens: list[int]
    max_tokens: int
    seed: int
    temperature: float
    top_p: float
    stop: str | None
    end_tokens: frozenset[int]
    schema: dict[str, Any] | None = None


@dataclass(frozen=True)
class CompletionResponse:
    """Every sampled token, including the end token or the token that completed the stop string."""

    tokens: Sequence[int]
    logprobs: Sequence[float | None]

    def __post_init__(self) -> None:
        if not 0 < len(self.tokens) == len(self.logprobs):
            raise ValueError(
                f"expected one or more tokens, each with a logprob; got {len(self.tokens)} and {len(self.logprobs)}"
            )


@dataclass(frozen=True)
class LogprobRequest:
    """The response is each candidate's log-probability as the next token, up to an additive constant."""

    tokens: list[int]
    candidate_tokens: list[int]


@dataclass(frozen=True)
class PoolingRequest:
    """The response is a reward model's two logits, for every token or for every step marker."""

    tokens: list[int]


BackendRequest = CompletionRequest | LogprobRequest | PoolingRequest

Exchange = Generator[Any, Any, ModelReply]
"""The coroutine of one job. It yields backend requests, is sent each response, and returns the job's reply."""


class Backend(Protocol):
    """Runs requests concurrently."""

    max_in_flight: int
    """The maximum number of concurrent requests."""

    def submit_request(self, request_id: str, request: Any) -> None: ...

    def collect_responses(self) -> list[tuple[str, Any]]:
        """Wait for progress, and return the completed (request id, response or exception) pairs."""

    def cancel_requests(self, request_ids: Sequence[str]) -> None: ...


_REQUEST_IDS = map(str, count())


def run_exchanges(
    queue: deque[Job], start_exchange: Callable[[Job], Exchange], backend: Backend
) -> Iterator[tuple[Job, ModelReply]]:
    """Run an exchange for each job in `queue`, and yield each job with its reply.

    After a failure no job is started. The jobs in flight are already paid for, so their replies are yielded before the
    error is raised.
    """
    in_flight: dict[str, tuple[Job, Exchange]] = {}
    completed: deque[tuple[Job, ModelReply]] = deque()
    failures: list[Exception] = []

    def resume_exchange(job: Job, exchange: Exchange, response: Any) -> None:
        try:
            request = exchange.throw(response) if isinstance(response, Exception) else exchange.send(response)
            request_id = next(_REQUEST_IDS)
            backend.submit_request(request_id, request)
            in_flight[request_id] = job, exchange
        except StopIteration as stop:
            completed.append((job, stop.value))
        except CrucibleError as error:
            failures.append(error)

    try:
        while completed or in_flight or (queue and not failures):
            while queue and not failures and len(in_flight) < backend.max_in_flight:
                job = queue.popleft()
                resume_exchange(job, start_exchange(job), None)
            if completed:
                yield completed.popleft()
            elif in_flight:
                for request_id, response in backend.collect_responses():
                    if request_id in in_flight:
                        resume_exchange(*in_flight.pop(request_id), response)
    finally:
        if in_flight:
            backend.cancel_requests(list(in_flight))
    if failures:
        raise failures[0]


@dataclass(frozen=True)
class TokenExchangeFactory:
    """Creates the exchanges of a backend that accepts token ids."""

    renderer: PromptRenderer
    context_length: int
    """The backend's context length, which may be less than the model's."""
    context_hint: str
    """Tells the user how to raise `context_length`."""

    def __call__(self, job: Job) -> Exchange:
        prompt, request = self.renderer.render(job), job.request
        fits_context, tokens = self.renderer.fits_context(job, prompt), prompt.tokens
        if fits_context and (sequence := create_sequence(job, prompt, self.renderer)):
            return (yield from self._generate_sequence(sequence, prompt))
        # A judge's answer takes one more position.
        required_length = len(tokens) + isinstance(request, JudgeRequest)
        if not fits_context or required_length > self.renderer.context_length:
            return build_overflow_reply(job)
        self._require_context_length(required_length)
        if isinstance(request, JudgeRequest):
            logprobs = yield LogprobRequest(tokens, self.renderer.encode_judge_labels(request))
            return build_judge_score(np.array(logprobs), prompt)
        require_request_kind(request, RewardRequest)
        logits = np.array((yield PoolingRequest(tokens)))
        if logits.shape not in (expected_shapes := ((len(tokens), 2), (len(prompt.step_end_indices), 2))):
            raise CrucibleError(
                f"{request.model} returned scores of shape {logits.shape}; expected one of {expected_shapes}."
            )
        step_logits = logits[prompt.step_end_indices] if len(logits) == len(tokens) else logits
        return build_step_scores(step_logits[:, 1] - step_logits[:, 0], prompt)

    def _generate_sequence(
        self, sequence: SequenceState, prompt: Prompt
    ) -> Generator[CompletionRequest | LogprobRequest, Any, Generation]:
        """Send requests until the sequence ends. A backend may stop early, as at a separator before the first word."""
        request, seed = sequence.request, sequence.request.seed
        self._require_context_length(len(prompt.tokens) + sequence.max_tokens)
        while True:
            tokens, (max_tokens, stop) = prompt.tokens + sequence.tokens, sequence.next_chunk_limits
            if sequence.schema is None and (allowed_tokens := sequence.allowed_tokens):
                sequence.sample_allowed_token(
                    np.array((yield LogprobRequest(tokens, list(allowed_tokens))) if len(allowed_tokens) > 1 else [0.0])
                )
            else:
                end_tokens, top_p = self.renderer.end_tokens, request.top_p or 1.0
                response = yield CompletionRequest(
                    tokens, max_tokens, seed, request.temperature, top_p, stop, end_tokens, sequence.schema
                )
                require_finite(np.array([logprob or 0 for logprob in response.logprobs]))
                sequence.append_tokens(response.tokens[:max_tokens], response.logprobs[:max_tokens])
            if reply := sequence.build_reply():
                return reply
            seed = int(compute_digest([seed], 8), 16) >> 1

    def _require_context_length(self, required_length: int) -> None:
        """Raise if the backend would truncate the call: the reply would depend on a setting that is not in its key."""
        if required_length > self.context_length:
            raise CrucibleError(
                f"A call needs a context length of {required_length}, but its engine has {self.context_length}. "
                f"{self.context_hint}"
            )


def build_vllm_sampling_options(request: CompletionRequest) -> dict[str, Any]:
    """Set every option of vLLM's sampler, so that no default of the model or the server applies."""
    return {
        "n": 1,
        "seed": request.seed,
        "max_tokens": request.max_tokens,
        "min_tokens": 0,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "top_k": 0,
        "min_p": 0.0,
        "presence_penalty": 0.0,
        "frequency_penalty": 0.0,
        "repetition_penalty": 1.0,
        "stop": [request.stop] if request.stop else [],
        "stop_token_ids": sorted(request.end_tokens),
        "ignore_eos": False,
        "logprobs": 0,
    }
