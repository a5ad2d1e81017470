"""A numba type for three SIMD registers of float32, and its arithmetic.

The compiler does not keep a block of a matrix product in registers by itself. With this type the kernels
can say so in Python, and LLVM lowers it to whatever vectors the processor has. Loads and stores take a
C-contiguous 2-D float32 array and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from evensky.arrays import Floats

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
REGISTERS = 3
STRIP = REGISTERS * LANES
SQUARE = 8

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_PART = ir.VectorType(ir.FloatType(), SQUARE)
_REGISTERS = ir.ArrayType(_FLOATS, REGISTERS)
_EXPONENT_BIAS = ir.Constant(_INTEGERS, [127] * LANES)
_MANTISSA_BITS = ir.Constant(_INTEGERS, [23] * LANES)


class _VectorType(types.Type):
    def __init__(self, name: str, layout: Any) -> None:
        super().__init__(name)
        self.layout = layout


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.layout))
_strip = _VectorType("Strip", _REGISTERS)
_part = _VectorType("Part", _PART)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][:size].reshape(shape)


def _repeat(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _address(
    context: Any, builder: Any, signature: Any, arguments: Any, down: int = 0, along: int = 0
) -> Any:
    """The address of array[row + down, column + along], for arguments that start (array, row, column)."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[i], signature.args[i], types.intp) for i in (1, 2))
    start = builder.mul(builder.add(row, row.type(down)), builder.extract_value(array.shape, 1))
    return builder.gep(array.data, [builder.add(start, builder.add(column, column.type(along)))])


def _loader(down: int, along: int) -> Any:
    """A load whose registers lie `down` rows and `along` columns apart."""

    def typed(typing: Any, array: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            places = (
                _address(context, builder, signature, arguments, i * down, i * along)
                for i in range(REGISTERS)
            )
            pointers = (builder.bitcast(place, _FLOATS.as_pointer()) for place in places)
            return cgutils.pack_array(builder, [builder.load(pointer, align=4) for pointer in pointers])

        return _strip(array, row, column), generate

    return intrinsic(typed)


load = _loader(0, LANES)
"""STRIP neighbours in one row."""
load_rows = _loader(1, 0)
"""LANES neighbours from each of three rows."""
load_repeated = _loader(0, 0)
"""The same LANES neighbours three times."""


@intrinsic
def load_scalar(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """One element in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = builder.load(_address(context, builder, signature, arguments))
        return cgutils.pack_array(builder, [_repeat(builder, scalar)] * REGISTERS)

    return _strip(array, row, column), generate


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, strip: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for i, register in enumerate(cgutils.unpack_tuple(builder, arguments[3], REGISTERS)):
            place = _address(context, builder, signature, arguments, along=i * LANES)
            builder.store(register, builder.bitcast(place, _FLOATS.as_pointer()), align=4)

    return types.void(array, row, column, strip), generate


@intrinsic
def prefetch(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Start bringing one element into the cache."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        read, keep, data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, read, keep, data)

    return types.void(array, row, column), generate


@intrinsic
def load_part(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """SQUARE neighbours in one row, for `store_as_columns`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(place, _PART.as_pointer()), align=4)

    return _part(array, row, column), generate


@intrinsic
def store_as_columns(typing: Any, array: Any, row: Any, column: Any, parts: Any) -> Any:
    """Store SQUARE parts side by side, each running down the rows."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vectors, half = cgutils.unpack_tuple(builder, arguments[3], SQUARE), SQUARE // 2
        order = [lane + second for lane in range(SQUARE) for second in (0, SQUARE)]
        masks = [ir.VectorType(ir.IntType(32), SQUARE)(mask) for mask in (order[:SQUARE], order[SQUARE:])]
        for _ in range(3):  # three perfect shuffles transpose an 8 x 8 square
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [builder.shuffle_vector(a, b, mask) for a, b in pairs for mask in masks]
        for down, vector in enumerate(vectors):
            place = _address(context, builder, signature, arguments, down=down)
            builder.store(vector, builder.bitcast(place, _PART.as_pointer()), align=4)

    return types.void(array, row, column, parts), generate


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _lanewise(instruction: Callable[..., Any]) -> Any:
    """A function of strips, or numbers standing for strips, from what it does to one register."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [
            cgutils.unpack_tuple(builder, value, REGISTERS)
            if kind == _strip
            else [_repeat(builder, context.cast(builder, value, kind, types.float32))] * REGISTERS
            for value, kind in zip(arguments, signature.args, strict=True)
        ]
        return cgutils.pack_array(
            builder, [instruction(builder, *each) for each in zip(*operands, strict=True)]
        )

    by_arity = {
        1: lambda typing, a: (_strip(a), generate),
        2: lambda typing, a, b: (_strip(a, b), generate),
        3: lambda typing, a, b, c: (_strip(a, b, c), generate),
    }
    return intrinsic(by_arity[instruction.__code__.co_argcount - 1])


def _llvm(builder: Any, name: str, *registers: Any) -> Any:
    return _call(builder, f"llvm.{name}.v{LANES}f32", _FLOATS, *registers)


def _power_of_two(builder: Any, exponent: Any) -> Any:
    biased = builder.add(builder.fptosi(exponent, _INTEGERS), _EXPONENT_BIAS)
    return builder.bitcast(builder.shl(biased, _MANTISSA_BITS), _FLOATS)


def _floor_log2(builder: Any, positive: Any) -> Any:
    biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _MANTISSA_BITS)
    return builder.sitofp(builder.sub(biased, _EXPONENT_BIAS), _FLOATS)


constant = _lanewise(lambda builder, a: a)
multiply_add = _lanewise(lambda builder, a, b, c: _llvm(builder, "fmuladd", a, b, c))
absolute = _lanewise(lambda builder, a: _llvm(builder, "fabs", a))
nearest_integer = _lanewise(lambda builder, a: _llvm(builder, "rint", a))
at_least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
where_positive = _lanewise(
    lambda builder, a, b, c: builder.select(builder.fcmp_ordered(">", a, _FLOATS(None)), b, c)
)
power_of_two = _lanewise(_power_of_two)
floor_log2 = _lanewise(_floor_log2)


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    function = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b))
    overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if _strip in (a, b) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
