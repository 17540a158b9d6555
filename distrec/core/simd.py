"""Vectors for kernels, where a loop must keep several sums in registers and LLVM would not.

They are plain LLVM vectors, which each CPU splits into the registers that it has. Nothing checks bounds or alignment.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

BYTE_LANES = 64
FLOAT_LANES = 16


class Vector(types.Type):
    """The Numba type of a vector of 64 uint8, or of 16 int16, int32 or float32."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_float = dtype == types.float32
        self.lanes = BYTE_LANES if dtype == types.uint8 else FLOAT_LANES
        super().__init__(f"Vector[{dtype}]")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _operation(typing: Callable[..., Any]) -> Callable[..., Any]:
    """`intrinsic`, whose result mypy cannot follow."""
    return intrinsic(typing)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """To the vector that starts at a flat index of a contiguous array: the first two arguments."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    vector = context.get_value_type(Vector(signature.args[0].dtype))
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _filled(builder: Any, vector: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.Constant(vector, None), scalar, ir.Constant(ir.IntType(32), 0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), None))


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at a flat index of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=1)

    return Vector(array.dtype)(array, types.int64), generate


@_operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector at a flat index of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=1)

    return types.void(array, types.int64, vector), generate


@_operation
def splat(_: Any, scalar: Any) -> Any:
    """A vector with a scalar in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _filled(builder, context.get_value_type(signature.return_type), arguments[0])

    return Vector(scalar)(scalar), generate


@_operation
def dot_add(_: Any, total: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add to each lane of `total` the dot product of `array.flat[index]` and that lane of `vector`.

    All are int32, and each factor holds two int16. It is written so that LLVM finds x86's one instruction for it.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[1])(context, builder, arguments[1]).data
        factor = _filled(builder, arguments[0].type, builder.load(builder.gep(data, [arguments[2]])))
        narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * FLOAT_LANES) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(one, narrow), wide) for one in (factor, arguments[3])))
        lanes = (ir.Constant(arguments[0].type, list(range(first, 2 * FLOAT_LANES, 2))) for first in range(2))
        return builder.add(arguments[0], builder.add(*(builder.shuffle_vector(products, products, k) for k in lanes)))

    return total(total, array, types.int64, vector), generate


@_operation
def scaled(_: Any, integers: Any, gain: Any, offset: Any) -> Any:
    """`integers * gain + offset`, from int32 to float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(builder.fmul(builder.sitofp(arguments[0], arguments[1].type), arguments[1]), arguments[2])

    return gain(integers, gain, offset), generate


@_operation
def where_greater(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(first > second, then, otherwise)`."""
    is_float = first.is_float

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        compare = builder.fcmp_ordered if is_float else builder.icmp_unsigned
        return builder.select(compare(">", arguments[0], arguments[1]), arguments[2], arguments[3])

    return then(first, second, then, otherwise), generate


@_operation
def greater_bits(_: Any, first: Any, second: Any) -> Any:
    """`first > second` for uint8, as the bits of an int64, from the lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(builder.icmp_unsigned(">", *arguments), ir.IntType(BYTE_LANES))

    return types.int64(first, second), generate


@_operation
def trailing_zeros(_: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 0))

    return bits(bits), generate


@_operation
def average(_: Any, first: Any, second: Any) -> Any:
    """`(first + second + 1) // 2` without overflow, for uint8."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.VectorType(ir.IntType(16), BYTE_LANES)
        ones = ir.Constant(wide, [1] * BYTE_LANES)
        total = builder.add(builder.add(builder.zext(arguments[0], wide), builder.zext(arguments[1], wide)), ones)
        return builder.trunc(builder.lshr(total, ones), arguments[0].type)

    return first(first, second), generate


@_operation
def add(_: Any, first: Any, second: Any) -> Any:
    """`first + second`."""
    is_float = first.is_float

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments) if is_float else builder.add(*arguments)

    return first(first, second), generate


@_operation
def subtract(_: Any, first: Any, second: Any) -> Any:
    """`first - second`."""
    is_float = first.is_float

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fsub(*arguments) if is_float else builder.sub(*arguments)

    return first(first, second), generate


@_operation
def multiply(_: Any, first: Any, second: Any) -> Any:
    """`first * second`, for float32."""
    return first(first, second), lambda context, builder, signature, arguments: builder.fmul(*arguments)


@_operation
def multiply_add(_: Any, first: Any, second: Any, total: Any) -> Any:
    """`first * second + total`, for float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(builder.fmul(*arguments[:2], flags=["contract"]), arguments[2], flags=["contract"])

    return first(first, second, total), generate


@_operation
def lane_sum(_: Any, vector: Any) -> Any:
    """`vector.sum()`, for float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = arguments[0]
        while count := total.type.count // 2:
            lanes = (ir.Constant(ir.VectorType(ir.IntType(32), count), list(range(k, k + count))) for k in (0, count))
            total = builder.fadd(*(builder.shuffle_vector(total, total, half) for half in lanes))
        return builder.extract_element(total, ir.Constant(ir.IntType(32), 0))

    return types.float32(vector), generate
