"""Explicit vectors for Numba kernels.

A vector is 64 bytes: 16 float32 or 8 float64 lanes. LLVM splits it into whatever registers the
machine has (one on AVX-512, two on AVX2, four on Arm), so a kernel is written once for all.
Vectors take `+ - * /`, also with a scalar on one side. Offsets count elements from the start of a
contiguous array, whatever its shape, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

VECTOR_BYTES = 64

_INT32 = ir.IntType(32)
Emitter = Callable[..., Any]


def lane_count(dtype: Any) -> int:
    """How many numbers of this type a vector holds."""
    return VECTOR_BYTES // np.dtype(dtype).itemsize


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + VECTOR_BYTES, np.uint8)
    start = -raw.ctypes.data % VECTOR_BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):
    """Numba's type for a vector of `dtype`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(f"vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    empty = ir.VectorType(scalar.type, count)(ir.Undefined)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, count)(None))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    return _repeat(builder, context.cast(builder, value, kind, vector.dtype), vector.lanes)


def _element(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.gep(data, [offset], inbounds=True)


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}f{VECTOR_BYTES * 8 // kind.count}"
    signature = ir.FunctionType(kind, [kind] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values)


def _integers(vector: Any) -> Any:
    """The integer vector type with the same bits as an LLVM float vector."""
    return ir.VectorType(ir.IntType(VECTOR_BYTES * 8 // vector.type.count), vector.type.count)


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """`lane_count` of an array's type, as a constant inside a kernel."""
    count = Vector(array.dtype).lanes
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:  # noqa: ARG001
    """The vector that starts at `offset`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        address = builder.bitcast(_element(context, builder, signature, *values), kind.as_pointer())
        return builder.load(address, align=1, typ=kind)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:  # noqa: ARG001
    """Write a vector at `offset`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _element(context, builder, signature, *values[:2])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return types.void(array, types.intp, Vector(array.dtype)), emit


@intrinsic
def broadcast(_: Any, array: Any, offset: Any) -> Any:  # noqa: ARG001
    """The number at `offset`, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scalar = builder.load(_element(context, builder, signature, *values))
        return _repeat(builder, scalar, signature.return_type.lanes)

    return Vector(array.dtype)(array, types.intp), emit


@intrinsic
def load_column(_: Any, like: Any, X: Any, row: Any, column: Any, shift: Any, factor: Any) -> Any:  # noqa: ARG001
    """(X[row + lane, column] − shift) · factor, worked in float64, in the number type of `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, array, row, column, shift, factor = values
        array, count = context.make_array(X)(context, builder, array), signature.return_type.lanes
        vector = ir.VectorType(context.get_value_type(X.dtype), count)(ir.Undefined)
        for lane in range(count):
            place = builder.add(row, row.type(lane)), column
            address = cgutils.get_item_pointer(context, builder, X, array, place)
            vector = builder.insert_element(vector, builder.load(address, align=1), _INT32(lane))
        widen = (
            builder.fpext
            if X.dtype in types.real_domain
            else builder.sitofp
            if X.dtype.signed
            else builder.uitofp
        )
        vector = builder.fsub(
            widen(vector, ir.VectorType(shift.type, count)), _repeat(builder, shift, count)
        )
        vector = builder.fmul(vector, _repeat(builder, factor, count))
        return builder.fptrunc(vector, context.get_value_type(signature.return_type))

    return Vector(like.dtype)(like, X, types.intp, types.intp, types.float64, types.float64), emit


@intrinsic
def opaque(_: Any, number: Any) -> Any:  # noqa: ARG001
    """The number, hidden from the optimiser. A loop that counts with it is not unrolled."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.asm(
            ir.FunctionType(values[0].type, [values[0].type]), "", "=r,0", values, False
        )

    return types.intp(types.intp), emit


@intrinsic
def fence(_: Any) -> Any:
    """Keep the instructions on either side apart, so that fewer values are live at once."""

    def emit(_: Any, builder: Any, *__: Any) -> None:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "~{memory}", [], True)

    return types.void(), emit


@intrinsic
def filled(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, with the number type of the array or vector `like`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[1], value, signature.return_type)

    return Vector(like.dtype)(like, value), emit


def _lanewise(function: Any, emit: Emitter, arity: int) -> Any:
    """Teach Numba `function` on vectors. Scalars among the arguments fill every lane."""

    def result(*kinds: Any) -> Vector | None:
        vectors = {kind for kind in kinds if isinstance(kind, Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(
            builder, *(_as_vector(context, builder, *p, signature.return_type) for p in pairs)
        )

    typers = {
        1: lambda a: result(a),
        2: lambda a, b: result(a, b),
        3: lambda a, b, c: result(a, b, c),
        4: lambda a, b, c, d: result(a, b, c, d),
    }
    type_callable(function)(lambda _: typers[arity])
    lower_builtin(function, Vector, *[types.Any] * (arity - 1))(lower)
    if arity == 2:
        lower_builtin(function, types.Number, Vector)(lower)
    return function


def _operation(emit: Emitter) -> Any:
    """Make `emit(builder, *vectors)` callable in kernels, without its first argument."""
    return _lanewise(emit, emit, emit.__code__.co_argcount - 1)


_lanewise(operator.add, ir.IRBuilder.fadd, 2)
_lanewise(operator.sub, ir.IRBuilder.fsub, 2)
_lanewise(operator.mul, ir.IRBuilder.fmul, 2)
_lanewise(operator.truediv, ir.IRBuilder.fdiv, 2)
_lanewise(operator.neg, ir.IRBuilder.fneg, 1)


@_operation
def fma(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c."""
    return _call(builder, "fmuladd", a, b, c)


@_operation
def sqrt(builder: Any, a: Any) -> Any:
    """The square root."""
    return _call(builder, "sqrt", a)


@_operation
def where_less(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where a < b, `otherwise` in the rest (NaN included)."""
    is_integer = isinstance(a.type.element, ir.IntType)
    compare = builder.icmp_signed if is_integer else builder.fcmp_ordered
    return builder.select(compare("<", a, b), then, otherwise)


@_operation
def minimum(builder: Any, a: Any, b: Any) -> Any:
    """The smaller of each pair; b where either is NaN."""
    return where_less(builder, a, b, a, b)


@_operation
def maximum(builder: Any, a: Any, b: Any) -> Any:
    """The larger of each pair; b where either is NaN."""
    return where_less(builder, b, a, a, b)


def _polynomial(builder: Any, x: Any, coefficients: list[float]) -> Any:
    result = x.type(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = fma(builder, result, x, x.type(coefficient))
    return result


def _format(vector: Any) -> np.finfo:
    return np.finfo(f"float{VECTOR_BYTES * 8 // vector.type.count}")


@_operation
def exp2(builder: Any, x: Any) -> Any:
    """2ˣ to the last digit or two. It is 0 below the range, and NaN stays NaN."""
    info, floats, integers = _format(x), x.type, _integers(x)
    bias = info.maxexp - 1.0
    x = minimum(builder, floats(bias), maximum(builder, floats(-bias), x))
    whole = _call(builder, "rint", x)
    series = [math.log(2) ** i / math.factorial(i) for i in range(7 if info.bits == 32 else 13)]
    # Adding 2^mantissa leaves the whole number in the low bits, ready to become an exponent.
    low_bits = builder.bitcast(builder.fadd(whole, floats(2.0**info.nmant + bias)), integers)
    power = builder.bitcast(builder.shl(low_bits, integers(info.nmant)), floats)
    return builder.fmul(_polynomial(builder, builder.fsub(x, whole), series), power)


@_operation
def log2(builder: Any, x: Any) -> Any:
    """log₂ of positive normal numbers, to the last digit or two. 0 gives the least exponent."""
    info, floats, integers = _format(x), x.type, _integers(x)
    bits, mantissa = builder.bitcast(x, integers), integers(info.nmant)
    root_half = builder.bitcast(floats(math.sqrt(0.5)), integers)
    exponent = builder.ashr(builder.sub(bits, root_half), mantissa)
    near_one = builder.bitcast(builder.sub(bits, builder.shl(exponent, mantissa)), floats)
    s = builder.fdiv(builder.fsub(near_one, floats(1.0)), builder.fadd(near_one, floats(1.0)))
    series = [2 / (2 * i + 1) / math.log(2) for i in range(4 if info.bits == 32 else 10)]
    whole = builder.sitofp(builder.trunc(exponent, ir.VectorType(_INT32, floats.count)), floats)
    return fma(builder, s, _polynomial(builder, builder.fmul(s, s), series), whole)


def _halves(builder: Any, vector: Any) -> list[Any]:
    half = vector.type.count // 2
    masks = (ir.VectorType(_INT32, half)(list(range(s, s + half))) for s in (0, half))
    return [builder.shuffle_vector(vector, vector, mask) for mask in masks]


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        (sums,) = values
        while sums.type.count > 1:
            sums = builder.fadd(*_halves(builder, sums))
        return builder.extract_element(sums, _INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def two_lowest(_: Any, firsts: Any, seconds: Any) -> Any:
    """The two lowest numbers of all, given each lane's lowest and second lowest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first, second = values
        while first.type.count > 1:
            pair, second = _halves(builder, first), minimum(builder, *_halves(builder, second))
            first, second = (
                minimum(builder, *pair),
                minimum(builder, maximum(builder, *pair), second),
            )
        both = [builder.extract_element(vector, _INT32(0)) for vector in (first, second)]
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(firsts.dtype, 2)(firsts, seconds), emit


@intrinsic
def tagged(_: Any, vector: Any, first: Any, mask: Any) -> Any:  # noqa: ARG001
    """Float32 lanes as int32 keys whose low bits (`mask`) are first, first + 1, ...

    The keys of positive numbers sort as the numbers do, and their minimum carries its position.
    """

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        floats, first, mask = values
        kind = _integers(floats)
        tags = builder.add(_repeat(builder, first, kind.count), kind(list(range(kind.count))))
        keep = _repeat(builder, builder.not_(mask), kind.count)
        return builder.or_(builder.and_(builder.bitcast(floats, kind), keep), tags)

    return Vector(types.int32)(Vector(types.float32), types.int32, types.int32), emit


@intrinsic
def less_mask(_: Any, a: Any, b: Any) -> Any:
    """One bit a lane, set where a < b."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(a.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:  # noqa: ARG001
    """The position of the lowest set bit."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:  # noqa: ARG001
    """Start bringing the number at `offset` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_element(context, builder, signature, *values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.intp), emit
