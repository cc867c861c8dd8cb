"""Run any causal language model on any device with transformers' forward pass, in left-padded batches."""

import inspect
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from crucible.core import Job, JudgeRequest, ModelReply, RewardRequest
from crucible.engines.chat_decoding import create_sequence
from crucible.engines.decoding import SequenceState
from crucible.engines.prompts import Prompt, PromptRenderer
from crucible.engines.request_kinds import require_request_kind
from crucible.engines.scores import (
    RewardHead,
    build_judge_score,
    build_overflow_reply,
    build_step_scores,
    require_finite,
)


@dataclass(frozen=True)
class BatchLimits:
    """The limits on one batch. A batch of a single job may exceed them."""

    max_rows: int = 16
    max_prompt_tokens: int = 4096
    """Prompt tokens, including padding."""
    max_cached_tokens: float = np.inf
    """The padded prompt tokens plus the maximum number of generated tokens."""


class _BatchRow(NamedTuple):
    job: Job
    prompt: Prompt
    sequence: SequenceState | None


class TransformersRunner:
    def __init__(
        self,
        network: Any,
        renderer: PromptRenderer,
        reward_head: RewardHead | None = None,
        limits: BatchLimits = BatchLimits(),  # noqa: B008
    ) -> None:
        # With frozen weights, torch would copy the output matrix for each row of a batch's first step.
        self._network = network.requires_grad_()
        self._renderer, self._reward_head, self._limits = renderer, reward_head, limits
        self._accepts_position_ids = "position_ids" in inspect.signature(network.base_model.forward).parameters

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        while queue:
            if not (batch := self._take_batch(queue)):
                job = queue.popleft()
                yield job, build_overflow_reply(job)
            elif batch[0].sequence:
                yield from self._generate_batch(batch)
            else:
                yield from zip([row.job for row in batch], self._score_batch(batch), strict=True)

    def _take_batch(self, queue: deque[Job]) -> list[_BatchRow]:
        """Take leading jobs of one kind from `queue`. The batch is empty if the first job exceeds the context."""
        batch: list[_BatchRow] = []
        max_prompt_length = max_output_length = 0
        while queue and len(batch) < self._limits.max_rows:
            job, prompt = queue[0], self._renderer.render(queue[0])
            if not self._renderer.fits_context(job, prompt):
                break
            sequence = create_sequence(job, prompt, self._renderer)
            max_prompt_length, max_output_length = (
                max(max_prompt_length, len(prompt.tokens)),
                max(max_output_length, sequence.max_tokens if sequence else 0),
            )
            row_count, total_length = len(batch) + 1, max_prompt_length + max_output_length
            exceeds_limits = (
                row_count * max_prompt_length > self._limits.max_prompt_tokens
                or row_count * total_length > self._limits.max_cached_tokens
            )
            if batch and (
                exceeds_limits
                or total_length > self._renderer.context_length
                or job.request.kind != batch[0].job.request.kind
            ):
                break
            batch.append(_BatchRow(queue.popleft(), prompt, sequence))
        return batch

    @torch.inference_mode()
    def _score_batch(self, batch: Sequence[_BatchRow]) -> list[ModelReply]:
        require_request_kind(batch[0].job.request, RewardRequest if self._reward_head else JudgeRequest)
        inputs = self._build_inputs(*self._pad_prompts(batch)) | {"use_cache": False}
        if self._reward_head:
            hidden_states = self._network.base_model(**inputs).last_hidden_state
            step_indices = ([end - len(row.prompt.tokens) for end in row.prompt.step_end_indices] for row in batch)
            step_states = (
                _convert_to_numpy(row_states[indices])
                for row_states, indices in zip(hidden_states, step_indices, strict=True)
            )
            return [
                build_step_scores(self._reward_head(states), row.prompt)
                for row, states in zip(batch, step_states, strict=True)
            ]
        if (exact_weight := getattr(self._network.get_output_embeddings(), "exact_weight", None)) is not None:
            logits = self._network.base_model(**inputs).last_hidden_state[:, -1] @ exact_weight.T
        else:
            logits = self._network(**inputs, logits_to_keep=1).logits[:, -1]
        label_tokens = [
            self._renderer.encode_judge_labels(row.job.request)
            for row in batch
            if isinstance(row.job.request, JudgeRequest)
        ]
        label_logits = _convert_to_numpy(logits.gather(1, torch.tensor(label_tokens, device=logits.device)))
        return [
            build_judge_score(logits_pair, row.prompt) for row, logits_pair in zip(batch, label_logits, strict=True)
        ]

    def _generate_batch(self, batch: Sequence[_BatchRow]) -> Iterator[tuple[Job, ModelReply]]:
        sequences = [row.sequence for row in batch if row.sequence]
        (tokens, mask), cache, active_indices = self._pad_prompts(batch), None, list(range(len(batch)))
        while active_indices:
            with torch.inference_mode():
                output = self._network(
                    **self._build_inputs(tokens, mask), cache=cache, use_cache=True, logits_to_keep=1
                )
                sample_next_tokens([sequences[index] for index in active_indices], output.logits[active_indices, -1])
            for index in list(active_indices):
                if reply := sequences[index].build_reply():
                    active_indices.remove(index)
                    yield batch[index].job, reply
            # Finished rows stay in the batch, because not every type of KV cache can drop a row.
            tokens, cache = mask.new_tensor([sequence.tokens[-1:] for sequence in sequences]), output.cache
            mask = torch.nn.functional.pad(mask, (0, 1), value=1)

    def _pad_prompts(self, batch: Sequence[_BatchRow]) -> tuple[torch.Tensor, torch.Tensor]:
        prompts = [torch.tensor(row.prompt.tokens) for row in batch]
        tokens = torch.nn.utils.rnn.pad_sequence(prompts, batch_first=True, padding_value=-1, padding_side="left")
        tokens = tokens.to(self._network.device)
        return tokens.clamp_min(0), (tokens >= 0).long()

    def _build_inputs(self, tokens: torch.Tensor, mask: torch.Tensor) -> dict[str, Any]:
        inputs = {"input_ids": tokens, "attention_mask": mask}
        if self._accepts_position_ids:
            inputs["position_ids"] = (mask.cumsum(1) - 1).clamp_min(0)[:, -tokens.shape[1] :]
        return inputs


def _convert_to_numpy(values: torch.Tensor) -> np.ndarray:
    return values.float().cpu().numpy()


def sample_next_tokens(sequences: Sequence[SequenceState], logits: torch.Tensor) -> None:
    """Append one token to each sequence, as `cpu.sampling` does, without moving `logits` off their device."""
    logits = logits.float()
    settings = [
        (sequence.request.temperature, sequence.request.top_p or 1, sequence.rng.random()) for sequence in sequences
    ]
    temperatures, top_ps, uniforms = logits.new_tensor(settings).T[:, :, None]
    probabilities = (logits / temperatures.where(temperatures > 0, 1)).softmax(1)
    tokens = _invert_cdf(probabilities.cumsum(1), uniforms)
    if any(sequence.request.top_p for sequence in sequences):
        sorted_probabilities, order = probabilities.sort(1, descending=True)
        nucleus = sorted_probabilities.where(sorted_probabilities.cumsum(1) - sorted_probabilities < top_ps, 0)
        tokens = order.gather(1, _invert_cdf(nucleus.cumsum(1), uniforms)).where(top_ps < 1, tokens)
    tokens = tokens.where(temperatures > 0, logits.argmax(1, keepdim=True))
    logprobs = _convert_to_numpy(logits.log_softmax(1).gather(1, tokens)[:, 0])
    require_finite(logprobs)
    for row, (sequence, token) in enumerate(zip(sequences, tokens[:, 0].tolist(), strict=True)):
        if allowed_tokens := sequence.allowed_tokens:
            sequence.sample_allowed_token(_convert_to_numpy(logits[row, list(allowed_tokens)]))
        else:
            sequence.append_token(token, float(logprobs[row]))


def _invert_cdf(cumulative: torch.Tensor, uniforms: torch.Tensor) -> torch.Tensor:
    """Find the first index that reaches each quantile. A GPU's cumsum may decrease, which rules out binary search."""
    return (cumulative >= uniforms.clamp_min(1e-30) * cumulative[:, -1:]).byte().argmax(1, keepdim=True)
