"""A vector of 16 floats as a numba type, because LLVM does not auto-vectorise these kernels.

The operations are portable LLVM vector instructions. Addresses are flat offsets into contiguous arrays,
and nothing is bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANE_COUNT = 16
I32 = ir.IntType(32)
FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
INT_VECTOR = ir.VectorType(I32, LANE_COUNT)
HALF_VECTOR = ir.VectorType(ir.HalfType(), LANE_COUNT)
BYTE_VECTOR = ir.VectorType(ir.IntType(8), LANE_COUNT)

compile_kernel: Any = njit(parallel=True, cache=True, error_model="numpy")
# Inlined functions allocate nothing, so they skip the reference counts that threads would contend for.
compile_inline: Any = njit(cache=True, error_model="numpy", forceinline=True, _nrt=False)  # type: ignore[call-overload]

Vector = Any
"""For annotations only: the value exists only inside compiled code."""


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Float32x16")


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOAT_VECTOR)


VECTOR = VectorType()


def define_instruction(result_type: Any, *casts: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *values)` callable from compiled code. An array, whose cast is None, arrives as a pointer."""

    def register_emitter(emit: Callable[..., Any]) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = []
            for cast, value_type, value in zip(
                casts, signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
            ):
                if cast is None:
                    values.append(context.make_array(value_type)(context, builder, value).data)
                else:
                    values.append(context.cast(builder, value, value_type, cast))
            emitted = emit(builder, *values)
            return context.get_dummy_value() if result_type is types.void else emitted

        def infer_types(_context: Any, *arguments: Any) -> Any:
            return result_type(types.StarArgTuple.from_types(arguments)), generate_code

        infer_types.__name__ = emit.__name__
        return intrinsic(infer_types)

    return register_emitter


def call_intrinsic(builder: Any, name: str, result_type: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result_type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), values)


def emit_pointer(builder: Any, data: Any, offset: Any, value_type: Any) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), value_type.as_pointer())


def emit_broadcast(builder: Any, value: Any, width: int = LANE_COUNT) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, width)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, width)(None))


def emit_prefetch(builder: Any, data: Any, offset: Any) -> None:
    line = emit_pointer(builder, data, offset, ir.IntType(8))
    call_intrinsic(builder, "prefetch.p0", ir.VoidType(), line, I32(0), I32(3), I32(1))


prefetch = define_instruction(types.void, None, types.intp)(emit_prefetch)


@define_instruction(VECTOR, types.float32)
def broadcast_scalar(builder: Any, value: Any) -> Any:
    return emit_broadcast(builder, value)


@define_instruction(VECTOR, None, types.intp)
def broadcast_element(builder: Any, data: Any, offset: Any) -> Any:
    return emit_broadcast(builder, builder.load(builder.gep(data, [offset])))


@define_instruction(VECTOR, None, types.intp)
def load_floats(builder: Any, data: Any, offset: Any) -> Any:
    return builder.load(emit_pointer(builder, data, offset, FLOAT_VECTOR), align=4)


@define_instruction(types.void, None, types.intp, VECTOR)
def store_floats(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    builder.store(vector, emit_pointer(builder, data, offset, FLOAT_VECTOR), align=4)


@define_instruction(VECTOR, None, types.intp)
def load_halves(builder: Any, data: Any, offset: Any) -> Any:
    return builder.fpext(builder.load(emit_pointer(builder, data, offset, HALF_VECTOR), align=2), FLOAT_VECTOR)


@define_instruction(types.void, None, types.intp, VECTOR, types.intp)
def store_halves(builder: Any, data: Any, offset: Any, vector: Any, stride: Any) -> None:
    halves = builder.fptrunc(vector, HALF_VECTOR)
    for lane in range(LANE_COUNT):
        element_offset = builder.add(offset, builder.mul(stride, stride.type(lane)))
        builder.store(
            builder.extract_element(halves, I32(lane)), emit_pointer(builder, data, element_offset, HALF_VECTOR.element)
        )


@define_instruction(types.void, None, types.intp, VECTOR)
def store_bytes(builder: Any, data: Any, offset: Any, vector: Any) -> None:
    """Round to the nearest integer and add 128, because the CPU's int8 product needs one unsigned operand."""
    integers = builder.fptosi(call_intrinsic(builder, "rint.v16f32", FLOAT_VECTOR, vector), INT_VECTOR)
    shifted = builder.trunc(builder.add(integers, INT_VECTOR([128] * LANE_COUNT)), BYTE_VECTOR)
    builder.store(shifted, emit_pointer(builder, data, offset, BYTE_VECTOR), align=1)


@define_instruction(VECTOR, VECTOR, VECTOR, VECTOR)
def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return call_intrinsic(builder, "fmuladd.v16f32", FLOAT_VECTOR, a, b, c)


@define_instruction(VECTOR, VECTOR, VECTOR)
def compute_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@define_instruction(VECTOR, VECTOR)
def compute_abs(builder: Any, vector: Any) -> Any:
    return call_intrinsic(builder, "fabs.v16f32", FLOAT_VECTOR, vector)


def _swap_lanes(builder: Any, vector: Any, distance: int) -> Any:
    return builder.shuffle_vector(vector, vector, INT_VECTOR([lane ^ distance for lane in range(LANE_COUNT)]))


@define_instruction(types.float32, VECTOR)
def reduce_sum(builder: Any, vector: Any) -> Any:
    for distance in (8, 4, 2, 1):
        vector = builder.fadd(vector, _swap_lanes(builder, vector, distance))
    return builder.extract_element(vector, I32(0))


@define_instruction(types.float32, VECTOR)
def reduce_max(builder: Any, vector: Any) -> Any:
    return call_intrinsic(builder, "vector.reduce.fmax.v16f32", ir.FloatType(), vector)


@define_instruction(VECTOR, VECTOR)
def apply_hadamard(builder: Any, vector: Any) -> Any:
    """Apply the unscaled Walsh-Hadamard transform to the 16 lanes."""
    for distance in (1, 2, 4, 8):
        signs = FLOAT_VECTOR([-1.0 if lane & distance else 1.0 for lane in range(LANE_COUNT)])
        vector = call_intrinsic(
            builder, "fmuladd.v16f32", FLOAT_VECTOR, vector, signs, _swap_lanes(builder, vector, distance)
        )
    return vector


@define_instruction(VECTOR, VECTOR)
def round_to_nearest(builder: Any, vector: Any) -> Any:
    return call_intrinsic(builder, "rint.v16f32", FLOAT_VECTOR, vector)


@define_instruction(VECTOR, VECTOR)
def compute_power_of_two(builder: Any, integers: Any) -> Any:
    exponent = builder.add(builder.fptosi(integers, INT_VECTOR), INT_VECTOR([127] * LANE_COUNT))
    return builder.bitcast(builder.shl(exponent, INT_VECTOR([23] * LANE_COUNT)), FLOAT_VECTOR)


def _define_operator(function: Any, opcode: str) -> None:
    apply = define_instruction(VECTOR, VECTOR, VECTOR)(lambda builder, a, b: getattr(builder, opcode)(a, b))
    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == VECTOR else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@compile_inline
def compute_exp(x: Vector) -> Vector:
    """Return e ** x to about seven digits. `x` is clamped to [-60, 60], so that no product is denormal."""
    x = broadcast_scalar(0) - compute_maximum(
        broadcast_scalar(0) - compute_maximum(x, broadcast_scalar(-60)), broadcast_scalar(-60)
    )
    integers = round_to_nearest(x * broadcast_scalar(1.4426950408889634))
    remainder = multiply_add(integers, broadcast_scalar(-0.6931471805599453), x)
    series = broadcast_scalar(1 / 720)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = multiply_add(series, remainder, broadcast_scalar(coefficient))
    return series * compute_power_of_two(integers)
