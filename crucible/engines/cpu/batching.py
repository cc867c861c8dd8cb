"""Continuous batching: each step prefills the new prompts and extends every running sequence by one token."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from crucible.core import ChatRequest, CrucibleError, Generation, Job, JudgeRequest, ModelReply, RewardRequest
from crucible.engines.chat_decoding import create_sequence
from crucible.engines.cpu.attention import PAGE_SIZE
from crucible.engines.cpu.network import CpuNetwork, Span
from crucible.engines.cpu.page_table import CachedPrefix, PageTable
from crucible.engines.cpu.sampling import sample_next_tokens
from crucible.engines.decoding import SequenceState
from crucible.engines.prompts import Prompt, PromptRenderer
from crucible.engines.request_kinds import require_request_kind
from crucible.engines.scores import RewardHead, build_judge_score, build_overflow_reply, build_step_scores

MAX_RUNNING_JOBS = 192
MAX_STEP_TOKENS = 384
"""No job joins a step that has this many tokens, because more activations would not fit the CPU's cache."""


@dataclass
class _RunningJob:
    job: Job
    prompt: Prompt
    prefixes: list[CachedPrefix]
    sequence: SequenceState | None
    pages: list[int] = field(default_factory=list)
    page_lengths: list[int] = field(default_factory=list)
    hidden_state: np.ndarray | None = None


class ContinuousBatcher:
    def __init__(self, network: CpuNetwork, renderer: PromptRenderer, reward_head: RewardHead | None = None) -> None:
        self._network, self._renderer, self._reward_head = network, renderer, reward_head
        self._page_table: PageTable | None = None

    def serve(self, queue: deque[Job]) -> Iterator[tuple[Job, ModelReply]]:
        # An interrupted step leaves segments partly prefilled, so the cache is kept only after a normal exit.
        page_table, self._page_table = self._page_table or PageTable(self._network.page_count), None
        running: list[_RunningJob] = []
        while queue or running:
            self._run_forward_step(page_table, running, queue)
            generating = [
                (entry.sequence, entry.hidden_state)
                for entry in running
                if entry.sequence and entry.hidden_state is not None
            ]
            if generating:
                sequences, hidden_states = zip(*generating, strict=True)
                sample_next_tokens(sequences, self._network.compute_logits(hidden_states))
            replies = [(entry, self._build_reply(entry)) for entry in running]
            running = [entry for entry, reply in replies if reply is None]
            for entry, reply in replies:
                if reply is not None:
                    self._release_job(page_table, entry, reply)
                    yield entry.job, reply
        self._page_table = page_table

    def _run_forward_step(self, page_table: PageTable, running: list[_RunningJob], queue: deque[Job]) -> None:
        """Move the jobs that fit from `queue` to `running`, and compute each one's hidden state for its next token."""
        owned_spans: list[tuple[_RunningJob | CachedPrefix, Span]] = [
            (entry, self._allocate_next_span(page_table, entry)) for entry in running
        ]
        token_count, previous_job_count = len(running), len(running)
        while queue and len(running) < MAX_RUNNING_JOBS and token_count < MAX_STEP_TOKENS:
            job = queue[0]
            prompt = self._renderer.render(job)
            if not self._renderer.fits_context(job, prompt):
                prompt = Prompt(())
            sequence = create_sequence(job, prompt, self._renderer) if prompt.spans else None
            prefixes = page_table.reserve_prompt(prompt, sequence.max_tokens if sequence else 0)
            if prefixes is None:
                if not running:
                    raise CrucibleError(
                        f"A request with {len(prompt.tokens)} prompt tokens and its output do not fit the KV cache of "
                        f"{self._network.page_count * PAGE_SIZE} tokens. Increase the model's cache_gb."
                    )
                break
            for prefix in prefixes:
                if prefix.pending_tokens:
                    owned_spans.append((prefix, Span(prefix.pending_tokens, prefix.pages, prefix.page_lengths)))
                    token_count, prefix.pending_tokens = token_count + len(prefix.pending_tokens), ()
            running.append(_RunningJob(queue.popleft(), prompt, prefixes, sequence))
        if owned_spans:
            for (owner, _), hidden_state in zip(
                owned_spans, self._network.forward([span for _, span in owned_spans]), strict=True
            ):
                owner.hidden_state = hidden_state.copy()
        for entry in running[previous_job_count:]:
            entry.hidden_state = entry.prefixes[-1].hidden_state if entry.prefixes else None

    def _allocate_next_span(self, page_table: PageTable, entry: _RunningJob) -> Span:
        assert entry.sequence
        if not entry.page_lengths or entry.page_lengths[-1] == PAGE_SIZE:
            entry.pages.append(page_table.allocate_page())
            entry.page_lengths.append(0)
        entry.page_lengths[-1] += 1
        return Span(
            entry.sequence.tokens[-1:],
            entry.prefixes[-1].pages + entry.pages,
            entry.prefixes[-1].page_lengths + entry.page_lengths,
        )

    def _build_reply(self, entry: _RunningJob) -> ModelReply | None:
        if entry.sequence:
            return entry.sequence.build_reply()
        if entry.hidden_state is None:
            return build_overflow_reply(entry.job)
        if isinstance(entry.job.request, JudgeRequest):
            label_tokens = self._renderer.encode_judge_labels(entry.job.request)
            return build_judge_score(
                self._network.compute_selected_logits(entry.hidden_state, label_tokens), entry.prompt
            )
        require_request_kind(entry.job.request, RewardRequest)
        assert self._reward_head
        step_states = np.array([step.hidden_state for step in entry.prefixes[1:]])
        return build_step_scores(self._reward_head(step_states), entry.prompt)

    def _release_job(self, page_table: PageTable, entry: _RunningJob, reply: ModelReply) -> None:
        output_pages = entry.pages
        if (
            entry.sequence
            and isinstance(reply, Generation)
            and (reply.finish_reason == "stop" or isinstance(entry.job.request, ChatRequest))
        ):
            # The last token gets a slot now, but its key and value are computed only if the sequence is continued.
            last_token, pages, page_lengths = self._allocate_next_span(page_table, entry)
            output = CachedPrefix(list(pages), list(page_lengths), len(output_pages), last_token)
            if page_table.cache_output(reply.output.prefix_hash, output):
                output_pages = []
        page_table.release_prompt(entry.prompt, entry.sequence.max_tokens if entry.sequence else 0, output_pages)
