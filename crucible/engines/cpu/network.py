"""The Llama, Qwen2 and Mistral forward pass over a ragged batch of tokens."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
import torch

from crucible.engines.cpu import attention, rowwise
from crucible.engines.cpu.attention import PAGE_SIZE
from crucible.engines.cpu.linear import Linear, ScratchBuffers


class Span(NamedTuple):
    """The new tokens of one sequence. They occupy the last slots of `pages`, whose token counts are `page_lengths`."""

    tokens: Sequence[int]
    pages: Sequence[int]
    page_lengths: Sequence[int]


@dataclass(frozen=True)
class Layer:
    attention_norm: np.ndarray
    qkv: Linear
    qkv_bias: np.ndarray | None
    output_projection: Linear
    mlp_norm: np.ndarray
    gate_up_projection: Linear
    down_projection: Linear
    keys: np.ndarray
    values: np.ndarray


def supports_model(model: Any) -> bool:
    """Whether the CPU kernels implement the architecture of the transformers network `model`."""
    config = model.config
    if config.model_type not in ("llama", "qwen2", "mistral"):
        return False
    first_layer = model.model.layers[0]
    return (
        config.hidden_act == "silu"
        and (getattr(config, "sliding_window", None) or math.inf) >= config.max_position_embeddings
        and model.model.rotary_emb.rope_type in ("default", "linear", "llama3", "yarn")
        and first_layer.self_attn.o_proj.bias is None
        and first_layer.mlp.down_proj.bias is None
        and first_layer.self_attn.head_dim % attention.CHANNEL_BLOCK_SIZE == 0
        and config.hidden_size % rowwise.BLOCK_SIZE == config.intermediate_size % rowwise.BLOCK_SIZE == 0
    )


def _concatenate_to_numpy(*tensors: torch.Tensor) -> np.ndarray:
    return torch.cat(tensors).float().numpy()


def _build_token_table(spans: Sequence[Span]) -> np.ndarray:
    """Return each token's position, its first and last index in the concatenated page lists, and its page slot."""
    rows: list[tuple[int, int, int, int]] = []
    first_page = 0
    for tokens, _, page_lengths in spans:
        position, page, slot = sum(page_lengths), len(page_lengths) - 1, page_lengths[-1]
        reversed_rows = []
        for _ in range(len(tokens)):
            if slot == 0:
                page -= 1
                slot = page_lengths[page]
            position, slot = position - 1, slot - 1
            reversed_rows.append((position, first_page, first_page + page, slot))
        rows.extend(reversed(reversed_rows))
        first_page += len(page_lengths)
    return np.array(rows, np.int64)


class CpuNetwork:
    def __init__(
        self, model: Any, linear_type: Callable[[torch.Tensor, ScratchBuffers], Linear], cache_bytes: int
    ) -> None:
        config, base_model = model.config, model.model
        self._scratch, self._epsilon = ScratchBuffers(), config.rms_norm_eps
        head_dim, kv_head_count = base_model.layers[0].self_attn.head_dim, config.num_key_value_heads
        self._attention_width = head_dim * config.num_attention_heads
        self.page_count = cache_bytes // (len(base_model.layers) * 2 * kv_head_count * head_dim * PAGE_SIZE * 2)

        def fuse_linears(*modules: Any) -> Linear:
            return linear_type(torch.cat([module.weight for module in modules]), self._scratch)

        def allocate_cache(*page_shape: int) -> np.ndarray:
            # The operating system commits zeroed memory only when it is first accessed.
            length = self.page_count * kv_head_count * head_dim * PAGE_SIZE
            memory = np.zeros(length + 32, np.uint16)
            return memory[-memory.ctypes.data % 64 // 2 :][:length].reshape(self.page_count, kv_head_count, *page_shape)

        self._layers = []
        for layer in base_model.layers:
            qkv = (layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj)
            self._layers.append(
                Layer(
                    attention_norm=_concatenate_to_numpy(layer.input_layernorm.weight),
                    qkv=fuse_linears(*qkv),
                    qkv_bias=None if qkv[0].bias is None else _concatenate_to_numpy(*(part.bias for part in qkv)),
                    output_projection=fuse_linears(layer.self_attn.o_proj),
                    mlp_norm=_concatenate_to_numpy(layer.post_attention_layernorm.weight),
                    gate_up_projection=fuse_linears(layer.mlp.gate_proj, layer.mlp.up_proj),
                    down_projection=fuse_linears(layer.mlp.down_proj),
                    keys=allocate_cache(head_dim, PAGE_SIZE),
                    values=allocate_cache(PAGE_SIZE, head_dim),
                )
            )
        self._final_norm = _concatenate_to_numpy(base_model.norm.weight)
        self._embeddings = base_model.embed_tokens.weight
        # A reward model may have its own head and no LM head.
        if hasattr(model, "lm_head"):
            self._lm_head_weight, self.vocabulary_size = model.lm_head.weight, len(model.lm_head.weight)
            padding = (0, 0, 0, -self.vocabulary_size % rowwise.BLOCK_SIZE)
            self._lm_head = linear_type(torch.nn.functional.pad(self._lm_head_weight, padding), self._scratch)
        angles = torch.outer(torch.arange(config.max_position_embeddings), base_model.rotary_emb.inv_freq.float())
        self._rotary_table = (
            torch.cat([angles.cos(), angles.sin()], 1) * base_model.rotary_emb.attention_scaling
        ).numpy()

    def forward(self, spans: Sequence[Span]) -> np.ndarray:
        """Cache the keys and values of `spans`, and return the final hidden state of each span's last token."""
        tokens = [token for span in spans for token in span.tokens]
        pages = np.array([page for span in spans for page in span.pages], np.int64)
        page_lengths = np.array([length for span in spans for length in span.page_lengths], np.int64)
        token_table, get_buffer = _build_token_table(spans), self._scratch.get_buffer
        x = get_buffer("residual", len(tokens), len(self._final_norm))
        x[:] = self._embeddings[tokens].float().numpy()
        for layer in self._layers:
            qkv = self._apply_linear(layer.qkv, self._apply_rms_norm(x, layer.attention_norm))
            if layer.qkv_bias is not None:
                qkv += layer.qkv_bias
            attention.rotate_and_cache(qkv, self._rotary_table, token_table, pages, layer.keys, layer.values)
            if layer is self._layers[-1]:
                # The other tokens' final hidden states are not needed.
                last_rows = np.cumsum([len(span.tokens) for span in spans]) - 1
                x[: len(last_rows)] = x[last_rows]
                x, qkv, token_table = x[: len(last_rows)], qkv[last_rows], token_table[last_rows]
            attention_output = get_buffer("input", len(x), self._attention_width)
            tile_boundaries, thread_count = attention.compute_tile_boundaries(token_table), numba.get_num_threads()
            attention.compute_attention(
                qkv,
                token_table,
                tile_boundaries,
                pages,
                page_lengths,
                layer.keys,
                layer.values,
                attention_output,
                thread_count,
            )
            layer.output_projection(attention_output, x, add=True)
            gate_up = self._apply_linear(layer.gate_up_projection, self._apply_rms_norm(x, layer.mlp_norm))
            gated = get_buffer("input", len(x), gate_up.shape[1] // 2)
            rowwise.apply_swiglu(gate_up, gated)
            layer.down_projection(gated, x, add=True)
        return self._apply_rms_norm(x, self._final_norm).copy()

    def compute_logits(self, hidden_states: Sequence[np.ndarray]) -> np.ndarray:
        """Return the logits, in a buffer that the next call overwrites. Padding beyond the vocabulary is -inf."""
        logits = self._apply_linear(self._lm_head, np.stack(hidden_states))
        logits[:, self.vocabulary_size :] = -np.inf
        return logits

    def compute_selected_logits(self, hidden_state: np.ndarray, tokens: Sequence[int]) -> np.ndarray:
        return (self._lm_head_weight[list(tokens)].float().numpy() * hidden_state).sum(axis=1)

    def _apply_rms_norm(self, x: np.ndarray, weight: np.ndarray) -> np.ndarray:
        out = self._scratch.get_buffer("input", *x.shape)
        rowwise.apply_rms_norm(x, weight, self._epsilon, out)
        return out

    def _apply_linear(self, linear: Linear, x: np.ndarray) -> np.ndarray:
        out = self._scratch.get_buffer("output", len(x), linear.out_features)
        linear(x, out)
        return out
