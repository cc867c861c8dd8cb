"""The exact int8 matrix product on x86.

VNNI (Intel since Ice Lake, AMD since Zen 4) multiplies four bytes per lane. AVX2's byte product saturates, so without
VNNI the operands are widened to 16 bits, two per lane.
"""

import os
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import prange, types
from numba.core import cgutils

from crucible.engines.cpu.simd import (
    I32,
    call_intrinsic,
    compile_kernel,
    define_instruction,
    emit_broadcast,
    emit_pointer,
    emit_prefetch,
)

_FEATURES = (os.environ.get("NUMBA_CPU_FEATURES") or binding.get_host_cpu_features().flatten()).split(",")
_HAS_VNNI = "+avx512vnni" in _FEATURES or "+avxvnni" in _FEATURES
IS_AVAILABLE = _HAS_VNNI or "+avx2" in _FEATURES
_GROUP_SIZE, ACTIVATION_DTYPE = (4, np.uint8) if _HAS_VNNI else (2, np.uint16)

# A tile's accumulators fill most registers: 24 of AVX-512's 32, or 12 of AVX2's 16. Widening leaves only 8 for them.
TILE_ROWS = 6 if _HAS_VNNI else 4
_LANE_COUNT, _VECTORS_PER_ROW = (16, 4) if "+avx512vnni" in _FEATURES else (8, 2)
TILE_COLUMNS = _LANE_COUNT * _VECTORS_PER_ROW
_SUM_VECTOR = ir.VectorType(I32, _LANE_COUNT)
_BYTE_VECTOR = ir.VectorType(ir.IntType(8), _GROUP_SIZE * _LANE_COUNT)
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), _LANE_COUNT)


def pack_weights(weights: np.ndarray) -> np.ndarray:
    """Reorder an int8 matrix [out_features, in_features] in the order that the tiles read it, cache-line aligned."""
    out_features = len(weights)
    memory = np.empty(weights.size + 64, np.int8)
    packed = memory[-memory.ctypes.data % 64 :][: weights.size]
    groups = weights.view(f"i{_GROUP_SIZE}").reshape(out_features // TILE_COLUMNS, TILE_COLUMNS, -1)
    packed.view(groups.dtype).reshape(out_features // TILE_COLUMNS, -1, TILE_COLUMNS)[:] = groups.transpose(0, 2, 1)
    return packed


def _emit_widen(builder: Any, group: Any) -> Any:
    if _HAS_VNNI:
        return builder.bitcast(group, _SUM_VECTOR)
    return builder.sext(group, ir.VectorType(ir.IntType(16), 2 * _LANE_COUNT))


def _emit_accumulate(builder: Any, sums: Any, activations: Any, weights: Any) -> Any:
    if _HAS_VNNI:
        return call_intrinsic(
            builder, f"x86.avx512.vpdpbusd.{32 * _LANE_COUNT}", _SUM_VECTOR, sums, activations, weights
        )
    pairs = call_intrinsic(
        builder, "x86.avx2.pmadd.wd", _SUM_VECTOR, builder.bitcast(activations, weights.type), weights
    )
    return builder.add(sums, pairs)


@define_instruction(types.void, *[None] * 6, *[types.intp] * 6, types.boolean)
def _multiply_tile(builder: Any, *arguments: Any) -> None:
    """Emit the product of one tile of `TILE_ROWS` by `TILE_COLUMNS` outputs, which starts at (`row`, `column`)."""
    x, x_scales, weights, scales, zero_point_offsets, out = arguments[:6]
    row, column, in_features, out_features, prefetch_offset, prefetch_stride, add = arguments[6:]
    constant = row.type

    def emit_address(data: Any, value_type: Any, start: Any, extra_offset: int = 0) -> Any:
        return emit_pointer(builder, data, builder.add(start, constant(extra_offset)), value_type)

    rows = [builder.add(row, constant(tile_row)) for tile_row in range(TILE_ROWS)]
    initial_sums = [
        builder.load(emit_address(zero_point_offsets, _SUM_VECTOR, column, vector_index * _LANE_COUNT), align=4)
        for vector_index in range(_VECTORS_PER_ROW)
    ]
    sums = [[cgutils.alloca_once_value(builder, start) for start in initial_sums] for _ in rows]
    panel_offset = builder.mul(column, in_features)
    with cgutils.for_range(builder, builder.sdiv(in_features, constant(_GROUP_SIZE))) as loop:
        emit_prefetch(builder, weights, builder.add(prefetch_offset, builder.mul(loop.index, prefetch_stride)))
        weight_offset = builder.add(panel_offset, builder.mul(loop.index, constant(_GROUP_SIZE * TILE_COLUMNS)))
        groups = (
            builder.load(
                emit_address(weights, _BYTE_VECTOR, weight_offset, _GROUP_SIZE * vector_index * _LANE_COUNT), align=4
            )
            for vector_index in range(_VECTORS_PER_ROW)
        )
        columns = [_emit_widen(builder, group) for group in groups]
        for row_index, row_sums in zip(rows, sums, strict=True):
            input_offset = builder.add(
                builder.mul(row_index, in_features), builder.mul(loop.index, constant(_GROUP_SIZE))
            )
            activations = emit_broadcast(
                builder, builder.load(emit_address(x, I32, input_offset), align=1), _LANE_COUNT
            )
            for accumulator, values in zip(row_sums, columns, strict=True):
                builder.store(_emit_accumulate(builder, builder.load(accumulator), activations, values), accumulator)

    for row_index, row_sums in zip(rows, sums, strict=True):
        row_scale = emit_broadcast(builder, builder.load(builder.gep(x_scales, [row_index])), _LANE_COUNT)
        for vector_index, accumulator in enumerate(row_sums):
            scale = builder.fmul(
                row_scale,
                builder.load(emit_address(scales, _FLOAT_VECTOR, column, vector_index * _LANE_COUNT), align=4),
            )
            value = builder.fmul(builder.sitofp(builder.load(accumulator), _FLOAT_VECTOR), scale)
            target = emit_address(
                out,
                _FLOAT_VECTOR,
                builder.add(builder.mul(row_index, out_features), column),
                vector_index * _LANE_COUNT,
            )
            with builder.if_else(add) as (accumulate_branch, overwrite_branch):
                with accumulate_branch:
                    builder.store(builder.fadd(value, builder.load(target, align=4)), target, align=4)
                with overwrite_branch:
                    builder.store(value, target, align=4)


@compile_kernel
def multiply_matrices(
    x: np.ndarray,
    x_scales: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    zero_point_offsets: np.ndarray,
    out: np.ndarray,
    add: bool,
) -> None:
    """Compute out (+)= x @ weights. `x`, `x_scales` and `out` need memory up to a multiple of `TILE_ROWS` rows."""
    (row_count, in_features), out_features = x.shape, out.shape[1]
    tile_count = -(-row_count // TILE_ROWS)
    # Each tile prefetches its share of the next panel, which hides the memory latency.
    prefetch_stride = min(64, -(-_GROUP_SIZE * TILE_COLUMNS // tile_count))
    for panel in prange(out_features // TILE_COLUMNS):
        column = np.int64(panel) * TILE_COLUMNS
        for tile in range(tile_count):
            prefetch_offset = (column + TILE_COLUMNS) * in_features + tile * prefetch_stride * (
                in_features // _GROUP_SIZE
            )
            row = tile * TILE_ROWS
            _multiply_tile(
                x,
                x_scales,
                weights,
                scales,
                zero_point_offsets,
                out,
                row,
                column,
                in_features,
                out_features,
                prefetch_offset,
                prefetch_stride,
                add,
            )
