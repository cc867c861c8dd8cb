"""Attention over a paged float16 KV cache, for both prefill and decoding.

A page holds 16 tokens. Keys have the layout [page, head, channel, token], so that one multiply-add covers a page.
Values have the layout [page, head, token, channel]. A token's context is a list of pages, with the length of each.
"""

import numpy as np
from numba import prange

from crucible.engines.cpu import simd
from crucible.engines.cpu.simd import (
    LANE_COUNT,
    broadcast_element,
    broadcast_scalar,
    compile_inline,
    compile_kernel,
    load_floats,
    load_halves,
    multiply_add,
)

PAGE_SIZE = LANE_COUNT
CHANNEL_BLOCK_SIZE = 4 * LANE_COUNT
"""The head dimension must be a multiple of this."""
TILE_SIZE = 8
"""The number of consecutive tokens of one prompt whose attention is computed together."""

# The columns of a batch's `token_table`, which has one row per token.
POSITION, FIRST_PAGE, LAST_PAGE, SLOT = range(4)

Quad = tuple[simd.Vector, simd.Vector, simd.Vector, simd.Vector]
"""Four independent accumulators, because a single one would stall on its previous multiply-add."""

_MASKS = np.where(np.arange(PAGE_SIZE) < np.arange(PAGE_SIZE + 1)[:, None], 0, -1e30).astype(np.float32)


@compile_kernel
def rotate_and_cache(
    qkv: np.ndarray,
    rotary_table: np.ndarray,
    token_table: np.ndarray,
    pages: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
) -> None:
    """Apply rotary embeddings to `qkv` in place, and store each token's key and value in the cache.

    Each row of `rotary_table` holds one position's cosines, then its sines.
    """
    _, kv_head_count, head_dim, _ = keys.shape
    width, half_dim = qkv.shape[1], head_dim // 2
    head_count = width // head_dim - 2 * kv_head_count
    for row in prange(len(qkv)):
        start, rotary_offset = np.int64(row) * width, token_table[row, POSITION] * head_dim
        for head_offset in range(start, start + (head_count + kv_head_count) * head_dim, head_dim):
            for i in range(0, half_dim, LANE_COUNT):
                cosine, sine = (
                    load_floats(rotary_table, rotary_offset + i),
                    load_floats(rotary_table, rotary_offset + half_dim + i),
                )
                a, b = load_floats(qkv, head_offset + i), load_floats(qkv, head_offset + half_dim + i)
                simd.store_floats(qkv, head_offset + i, a * cosine - b * sine)
                simd.store_floats(qkv, head_offset + half_dim + i, b * cosine + a * sine)
        page, slot = pages[token_table[row, LAST_PAGE]], token_table[row, SLOT]
        for kv_head in range(kv_head_count):
            block_offset = (page * kv_head_count + kv_head) * head_dim * PAGE_SIZE
            key_offset, value_offset = (
                start + (head_count + kv_head) * head_dim,
                start + (head_count + kv_head_count + kv_head) * head_dim,
            )
            for i in range(0, head_dim, LANE_COUNT):
                simd.store_halves(
                    keys, block_offset + i * PAGE_SIZE + slot, load_floats(qkv, key_offset + i), PAGE_SIZE
                )
                simd.store_halves(values, block_offset + slot * head_dim + i, load_floats(qkv, value_offset + i), 1)


@compile_inline
def _prefetch_quad(cache: np.ndarray, offset: int) -> None:
    """Prefetch the 64 float16 values at `offset`, which a later block needs."""
    simd.prefetch(cache, offset)
    simd.prefetch(cache, offset + 2 * LANE_COUNT)


@compile_inline
def _load_quad(cache: np.ndarray, offset: int) -> Quad:
    first, second = load_halves(cache, offset), load_halves(cache, offset + LANE_COUNT)
    return first, second, load_halves(cache, offset + 2 * LANE_COUNT), load_halves(cache, offset + 3 * LANE_COUNT)


@compile_inline
def _accumulate_scores(sums: Quad, keys: Quad, qkv: np.ndarray, offset: int) -> Quad:
    return (
        multiply_add(broadcast_element(qkv, offset), keys[0], sums[0]),
        multiply_add(broadcast_element(qkv, offset + 1), keys[1], sums[1]),
        multiply_add(broadcast_element(qkv, offset + 2), keys[2], sums[2]),
        multiply_add(broadcast_element(qkv, offset + 3), keys[3], sums[3]),
    )


@compile_inline
def _accumulate_values(sums: Quad, values: Quad, weight: simd.Vector) -> Quad:
    return (
        multiply_add(weight, values[0], sums[0]),
        multiply_add(weight, values[1], sums[1]),
        multiply_add(weight, values[2], sums[2]),
        multiply_add(weight, values[3], sums[3]),
    )


@compile_inline
def _add_to_output(out: np.ndarray, offset: int, sums: Quad) -> None:
    for i in range(4):
        simd.store_floats(out, offset + i * LANE_COUNT, load_floats(out, offset + i * LANE_COUNT) + sums[i])


@compile_inline
def _score_block(
    qkv: np.ndarray,
    query_offset: int,
    query_count: int,
    keys: np.ndarray,
    block_offset: int,
    prefetch_offset: int,
    out: np.ndarray,
    offset: int,
) -> None:
    """Score `query_count` consecutive queries against one page of one head. Three queries share each key load."""
    head_dim, zero, stride = keys.shape[2], broadcast_scalar(0), out.shape[1]
    for _ in range(query_count // 3):
        a = b = c = (zero, zero, zero, zero)
        for i in range(0, head_dim, 4):
            _prefetch_quad(keys, prefetch_offset + i * PAGE_SIZE)
            quad = _load_quad(keys, block_offset + i * PAGE_SIZE)
            a, b = (
                _accumulate_scores(a, quad, qkv, query_offset + i),
                _accumulate_scores(b, quad, qkv, query_offset + head_dim + i),
            )
            c = _accumulate_scores(c, quad, qkv, query_offset + 2 * head_dim + i)
        for sums in (a, b, c):
            simd.store_floats(out, offset, (sums[0] + sums[1]) + (sums[2] + sums[3]))
            query_offset, offset = query_offset + head_dim, offset + stride
    for _ in range(query_count % 3):
        a = (zero, zero, zero, zero)
        for i in range(0, head_dim, 4):
            _prefetch_quad(keys, prefetch_offset + i * PAGE_SIZE)
            a = _accumulate_scores(a, _load_quad(keys, block_offset + i * PAGE_SIZE), qkv, query_offset + i)
        simd.store_floats(out, offset, (a[0] + a[1]) + (a[2] + a[3]))
        query_offset, offset = query_offset + head_dim, offset + stride


@compile_inline
def _accumulate_block(
    weights: np.ndarray,
    weight_offset: int,
    query_count: int,
    token_count: int,
    values: np.ndarray,
    block_offset: int,
    prefetch_offset: int,
    out: np.ndarray,
    offset: int,
) -> None:
    """Add one page's weighted values, for one channel block, to the outputs of `query_count` consecutive queries."""
    head_dim, zero, stride = values.shape[3], broadcast_scalar(0), weights.shape[1]
    for _ in range(query_count // 3):
        a = b = c = (zero, zero, zero, zero)
        for i in range(token_count):
            _prefetch_quad(values, prefetch_offset + i * head_dim)
            quad = _load_quad(values, block_offset + i * head_dim)
            a = _accumulate_values(a, quad, broadcast_element(weights, weight_offset + i))
            b = _accumulate_values(b, quad, broadcast_element(weights, weight_offset + stride + i))
            c = _accumulate_values(c, quad, broadcast_element(weights, weight_offset + 2 * stride + i))
        for sums in (a, b, c):
            _add_to_output(out, offset, sums)
            weight_offset, offset = weight_offset + stride, offset + head_dim
    for _ in range(query_count % 3):
        a = (zero, zero, zero, zero)
        for i in range(token_count):
            _prefetch_quad(values, prefetch_offset + i * head_dim)
            a = _accumulate_values(
                a, _load_quad(values, block_offset + i * head_dim), broadcast_element(weights, weight_offset + i)
            )
        _add_to_output(out, offset, a)
        weight_offset, offset = weight_offset + stride, offset + head_dim


@compile_inline
def _apply_softmax(weights: np.ndarray, start: int, page_lengths: np.ndarray, scale: float) -> None:
    maximum, total = broadcast_scalar(-1e30), broadcast_scalar(0)
    for page_index in range(len(page_lengths)):
        scores = multiply_add(
            load_floats(weights, start + page_index * PAGE_SIZE),
            broadcast_scalar(scale),
            load_floats(_MASKS, page_lengths[page_index] * PAGE_SIZE),
        )
        simd.store_floats(weights, start + page_index * PAGE_SIZE, scores)
        maximum = simd.compute_maximum(maximum, scores)
    maximum = broadcast_scalar(simd.reduce_max(maximum))
    for offset in range(start, start + len(page_lengths) * PAGE_SIZE, PAGE_SIZE):
        simd.store_floats(weights, offset, simd.compute_exp(load_floats(weights, offset) - maximum))
        total = total + load_floats(weights, offset)
    inverse_total = broadcast_scalar(1 / simd.reduce_sum(total))
    for offset in range(start, start + len(page_lengths) * PAGE_SIZE, PAGE_SIZE):
        simd.store_floats(weights, offset, load_floats(weights, offset) * inverse_total)


@compile_inline
def _get_block_offsets(
    context_pages: np.ndarray, page_index: int, kv_head: int, kv_head_count: int, head_dim: int
) -> tuple[int, int]:
    """Return the offset of one head's block in a page, and of the block that is read two iterations later."""
    prefetch_index = page_index * kv_head_count + kv_head + 2
    prefetch_block = (
        context_pages[min(prefetch_index // kv_head_count, len(context_pages) - 1)] * kv_head_count
        + prefetch_index % kv_head_count
    )
    return (
        context_pages[page_index] * kv_head_count + kv_head
    ) * head_dim * PAGE_SIZE, prefetch_block * head_dim * PAGE_SIZE


@compile_inline
def _attend_tile(
    queries: np.ndarray,
    context_pages: np.ndarray,
    visible_counts: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Process all heads and rows of one page before the next, so that a tile reads memory once and sequentially."""
    _, kv_head_count, head_dim, _ = keys.shape
    row_count, head_count, stride = len(queries), out.shape[1] // head_dim, weights.shape[1]
    group_size = head_count // kv_head_count
    for page_index in range(len(context_pages)):
        for kv_head in range(kv_head_count):
            head, (block_offset, prefetch_offset) = (
                kv_head * group_size,
                _get_block_offsets(context_pages, page_index, kv_head, kv_head_count, head_dim),
            )
            for row in range(row_count):
                query_offset, weight_offset = (
                    row * queries.shape[1] + head * head_dim,
                    (row * head_count + head) * stride + page_index * PAGE_SIZE,
                )
                _score_block(
                    queries, query_offset, group_size, keys, block_offset, prefetch_offset, weights, weight_offset
                )
    for row in range(row_count):
        for head in range(head_count):
            _apply_softmax(weights, (row * head_count + head) * stride, visible_counts[row], 1 / np.sqrt(head_dim))
    out[:] = 0
    for page_index in range(len(context_pages)):
        for kv_head in range(kv_head_count):
            head, (block_offset, prefetch_offset) = (
                kv_head * group_size,
                _get_block_offsets(context_pages, page_index, kv_head, kv_head_count, head_dim),
            )
            for row in range(row_count):
                weight_offset, offset = (
                    (row * head_count + head) * stride + page_index * PAGE_SIZE,
                    (row * head_count + head) * head_dim,
                )
                for i in range(0, head_dim, CHANNEL_BLOCK_SIZE):
                    _accumulate_block(
                        weights,
                        weight_offset,
                        group_size,
                        visible_counts[row, page_index],
                        values,
                        block_offset + i,
                        prefetch_offset + i,
                        out,
                        offset + i,
                    )


@compile_inline
def _count_visible_tokens(token_table: np.ndarray, page_lengths: np.ndarray, visible_counts: np.ndarray) -> None:
    """Write to `visible_counts` how many tokens of each page each row attends to."""
    for row in range(len(token_table)):
        own_page_index = token_table[row, LAST_PAGE] - token_table[row, FIRST_PAGE]
        for page_index in range(len(page_lengths)):
            visible_counts[row, page_index] = (
                page_lengths[page_index]
                if page_index < own_page_index
                else token_table[row, SLOT] + 1
                if page_index == own_page_index
                else 0
            )


def compute_tile_boundaries(token_table: np.ndarray) -> np.ndarray:
    """Return the first row of each tile, then the row count. All rows of a tile belong to one span."""
    span_offsets = np.arange(len(token_table)) - np.searchsorted(token_table[:, FIRST_PAGE], token_table[:, FIRST_PAGE])
    return np.append(np.flatnonzero(span_offsets % TILE_SIZE == 0), len(token_table))


@compile_kernel
def compute_attention(
    qkv: np.ndarray,
    token_table: np.ndarray,
    tile_boundaries: np.ndarray,
    pages: np.ndarray,
    page_lengths: np.ndarray,
    keys: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
    thread_count: int,
) -> None:
    for thread in prange(thread_count):
        # Tiles are assigned round-robin, because the oldest and longest sequences come first.
        for tile in range(np.int64(thread), len(tile_boundaries) - 1, thread_count):
            start, end = tile_boundaries[tile], tile_boundaries[tile + 1]
            rows, span = slice(start, end), slice(token_table[start, FIRST_PAGE], token_table[end - 1, LAST_PAGE] + 1)
            visible_counts = np.empty((end - start, len(page_lengths[span])), np.int64)
            _count_visible_tokens(token_table[rows], page_lengths[span], visible_counts)
            weights = np.empty(
                (len(visible_counts) * out.shape[1] // keys.shape[2], visible_counts.shape[1] * PAGE_SIZE), np.float32
            )
            _attend_tile(qkv[rows], pages[span], visible_counts, keys, values, weights, out[rows])
