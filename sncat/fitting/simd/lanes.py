"""Eight numbers that compiled code treats as one, so that eight trial fits cost little more than one.

A band has too few points for a compiler to vectorise its loops well. The fitters instead run eight starts,
walkers, kernels or points side by side. `Lanes` take + - * /, comparisons and `where`, with each other or
with a number. `SingleLanes` take the arithmetic alone, in single precision. `Rows` is an unchecked pointer to
consecutive `Lanes`. None of this can be called from plain Python.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from sncat.arrays import Floats, Ints, Singles
from sncat.fitting.compiling import kernel
from sncat.fitting.simd.aligned import WIDTH as WIDTH

# What a reader and mypy see. The compiled types are LANES, SINGLE_LANES, MASK and ROWS.
Lanes = Floats
SingleLanes = Singles
Rows = Floats

# Callers leave out an intrinsic's first argument, which numba's own annotations do not know.
intrinsic: Callable[..., Any] = extending.intrinsic

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_SINGLES = ir.VectorType(ir.FloatType(), WIDTH)
_INDEX = ir.IntType(32)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023


class _Vector(types.Type):
    """The numba type of `Lanes`, of `SingleLanes`, or of a comparison."""


LANES, SINGLE_LANES, MASK = _Vector("Lanes"), _Vector("SingleLanes"), _Vector("Mask")
ROWS = types.CPointer(LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        vectors = {LANES: _FLOATS, SINGLE_LANES: _SINGLES, MASK: ir.VectorType(ir.IntType(1), WIDTH)}
        super().__init__(manager, kind, vectors[kind])


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Return the arguments as vectors, with each plain number repeated in every lane."""
    vectors, is_single = [], SINGLE_LANES in signature.args
    for kind, value in zip(signature.args, values, strict=True):
        if not isinstance(kind, _Vector):
            number = context.cast(builder, value, kind, types.float32 if is_single else types.float64)
            first = builder.insert_element((_SINGLES if is_single else _FLOATS)(None), number, _INDEX(0))
            value = _shuffle(builder, first, first, [0] * WIDTH)
        vectors.append(value)
    return vectors


def _shuffle(builder: Any, left: Any, right: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INDEX, len(places))(places))


def _emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, *call: emit(builder, *_operands(context, builder, *call))


def _binary(symbol: Any, results: dict[_Vector, _Vector], emit: Callable[..., Any]) -> None:
    """Define an operator. `results` maps the type of its operands to that of its result."""

    def result_type(left: Any, right: Any) -> _Vector | None:
        kinds = {kind for kind in (left, right) if not isinstance(kind, types.Number)}
        return results.get(kinds.pop()) if len(kinds) == 1 else None

    type_callable(symbol)(lambda _context: result_type)
    for pair in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(symbol, *pair)(_emitting(emit))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"])


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _symbol in getattr(operator, _name), getattr(operator, f"i{_name}"):
        _binary(_symbol, {LANES: LANES, SINGLE_LANES: SINGLE_LANES}, _arithmetic(_instruction))
_binary(operator.lt, {LANES: MASK}, lambda builder, left, right: builder.fcmp_ordered("<", left, right))
_binary(operator.gt, {LANES: MASK}, lambda builder, left, right: builder.fcmp_ordered(">", left, right))
_binary(operator.and_, {MASK: MASK}, lambda builder, left, right: builder.and_(left, right))
_binary(operator.or_, {MASK: MASK}, lambda builder, left, right: builder.or_(left, right))


def _llvm(builder: Any, name: str, value: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), [value]
    )


@intrinsic
def rows(_typing: Any, array: Any) -> Any:
    """View an array from `aligned.zeros` as `Rows`."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.bitcast(
            context.make_array(array)(context, builder, values[0]).data, _FLOATS.as_pointer()
        )

    return ROWS(array), emit


@intrinsic
def address(_typing: Any, array: Any) -> Any:
    """Return a pointer to a contiguous array's numbers."""
    return types.CPointer(array.dtype)(
        array
    ), lambda context, builder, _, values: context.make_array(array)(context, builder, values[0]).data


@intrinsic(prefer_literal=True)
def scratch(_typing: Any, count: Any) -> Any:
    """Return a constant number of unset `Rows` that last until the calling function returns."""
    return ROWS(count), lambda _context, builder, *_: cgutils.alloca_once(
        builder, _FLOATS, count.literal_value
    )


@intrinsic
def full(_typing: Any, number: Any) -> Any:
    """Return `Lanes` that all hold one number."""
    return LANES(number), _emitting(lambda _builder, value: value)


@intrinsic
def where(_typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """Choose lane by lane, as `np.where` does."""
    return LANES(mask, chosen, otherwise), _emitting(lambda builder, *values: builder.select(*values))


@intrinsic
def any_of(_typing: Any, mask: Any) -> Any:
    """Return whether a comparison holds in any lane."""
    bits = ir.IntType(WIDTH)
    return types.boolean(mask), _emitting(
        lambda builder, value: builder.icmp_unsigned("!=", builder.bitcast(value, bits), bits(0))
    )


@intrinsic
def lane(_typing: Any, value: Any, index: Any) -> Any:
    """Return the number in one lane."""
    return types.float64(value, index), lambda _context, builder, _, values: builder.extract_element(*values)


@intrinsic
def with_lane(_typing: Any, value: Any, index: Any, number: Any) -> Any:
    """Return `value` with `number` in one lane."""
    return LANES(value, index, types.float64), lambda _context, builder, _, values: builder.insert_element(
        values[0], values[2], values[1]
    )


@intrinsic
def sqrt(_typing: Any, value: Any) -> Any:
    """Return the square root."""
    return LANES(value), _emitting(lambda builder, x: _llvm(builder, "sqrt", x))


@intrinsic
def floor(_typing: Any, value: Any) -> Any:
    """Round down to whole numbers."""
    return LANES(value), _emitting(lambda builder, x: _llvm(builder, "floor", x))


@intrinsic
def single(_typing: Any, value: Any) -> Any:
    """Round `Lanes`, or one number, to `SingleLanes`."""
    return SINGLE_LANES(value), _emitting(lambda builder, x: builder.fptrunc(x, _SINGLES))


@intrinsic
def double(_typing: Any, value: Any) -> Any:
    """Return `SingleLanes` as `Lanes`."""
    return LANES(SINGLE_LANES), _emitting(lambda builder, x: builder.fpext(x, _FLOATS))


@intrinsic
def total(_typing: Any, value: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(builder: Any, x: Any) -> Any:
        for half in 4, 2, 1:
            halves = (_shuffle(builder, x, x, list(range(first, first + half))) for first in (0, half))
            x = builder.fadd(*halves)
        return builder.extract_element(x, _INDEX(0))

    return types.float64(LANES), _emitting(emit)


@intrinsic
def clip(_typing: Any, value: Any, lower: Any, upper: Any) -> Any:
    """Limit to a range. NaN becomes `lower`."""
    return LANES(value, lower, upper), _emitting(_clip)


def _clip(builder: Any, x: Any, lower: Any, upper: Any) -> Any:
    x = builder.select(builder.fcmp_ordered(">", x, lower), x, lower)
    return builder.select(builder.fcmp_ordered("<", x, upper), x, upper)


def _polynomial(builder: Any, x: Any, coefficients: list[Any]) -> Any:
    """Sum a power series pair by pair (Estrin's scheme), which keeps the chain of dependent steps short."""
    add, multiply = _arithmetic("fadd"), _arithmetic("fmul")
    terms = [_FLOATS(coefficient) for coefficient in coefficients]
    while len(terms) > 1:
        pairs = [terms[i : i + 2] for i in range(0, len(terms), 2)]
        terms = [add(builder, low, multiply(builder, high[0], x)) if high else low for low, *high in pairs]
        x = multiply(builder, x, x)
    return terms[0]


@intrinsic
def exp(_typing: Any, value: Any) -> Any:
    """Return e^x to 1e-13. x is limited to +-150, so that products stay finite and never subnormal."""
    series = np.polynomial.Chebyshev.interpolate(np.exp2, 10, (-0.5, 0.5)).convert(
        kind=np.polynomial.Polynomial
    )

    def emit(builder: Any, x: Any) -> Any:
        power = builder.fmul(_clip(builder, x, _FLOATS(-150.0), _FLOATS(150.0)), _FLOATS(1 / math.log(2)))
        # Adding 1.5 * 2^52 rounds to a whole number and leaves it in the lowest bits.
        rounder = _FLOATS(1.5 * 2.0**_MANTISSA_BITS + _EXPONENT_BIAS)
        rounded = builder.fadd(power, rounder)
        whole = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
        rest = builder.fsub(power, builder.fsub(rounded, rounder))
        return builder.fmul(builder.bitcast(whole, _FLOATS), _polynomial(builder, rest, series.coef.tolist()))

    return LANES(value), _emitting(emit)


@intrinsic
def log(_typing: Any, value: Any) -> Any:
    """Return ln x to 1e-13, for positive x."""

    def emit(builder: Any, x: Any) -> Any:
        # x = 2^k m with m near 1, and ln m = 2 artanh((m - 1) / (m + 1)).
        one, shift, rounder = _FLOATS(1.0), _INTEGERS(_MANTISSA_BITS), _FLOATS(2.0**_MANTISSA_BITS)
        biased = builder.lshr(builder.bitcast(builder.fmul(x, _FLOATS(math.sqrt(2))), _INTEGERS), shift)
        m = builder.sub(builder.bitcast(x, _INTEGERS), builder.shl(biased, shift))
        m = builder.bitcast(builder.add(m, builder.bitcast(one, _INTEGERS)), _FLOATS)
        k = builder.bitcast(builder.or_(biased, builder.bitcast(rounder, _INTEGERS)), _FLOATS)
        k = builder.fsub(k, _FLOATS(2.0**_MANTISSA_BITS + _EXPONENT_BIAS))
        ratio = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
        series = _polynomial(builder, builder.fmul(ratio, ratio), [2 / (2 * n + 1) for n in range(8)])
        return builder.fadd(builder.fmul(k, _FLOATS(math.log(2))), builder.fmul(ratio, series))

    return LANES(value), _emitting(emit)


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Return the address of `array[index]`, for a call whose arguments start with those two."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return cgutils.get_item_pointer(
        context, builder, signature.args[0], array, cgutils.unpack_tuple(builder, values[1])
    )


@intrinsic
def read(_typing: Any, array: Any, index: Any) -> Any:
    """Return `array[index]` and the seven numbers after it, in the array's precision. Nothing is checked."""
    kind, vector = (LANES, _FLOATS) if array.dtype == types.float64 else (SINGLE_LANES, _SINGLES)

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(builder.bitcast(_element(context, builder, *call), vector.as_pointer()), align=4)

    return kind(array, types.UniTuple(types.int64, array.ndim)), emit


@intrinsic
def write(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Store what `read` returns."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = _element(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(start, values[2].type.as_pointer()), align=4)

    kind = LANES if array.dtype == types.float64 else SINGLE_LANES
    return types.void(array, types.UniTuple(types.int64, array.ndim), kind), emit


@intrinsic
def neighbours(_typing: Any, array: Any, index: Any, offsets: Any) -> Any:
    """Return four `SingleLanes`: each lane's four numbers from `offsets` past `array[index]`, unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, four = _element(context, builder, signature, values), ir.VectorType(ir.FloatType(), 4)
        steps = builder.fptosi(values[2], ir.VectorType(_INDEX, WIDTH))
        starts = [builder.gep(start, [builder.extract_element(steps, _INDEX(k))]) for k in range(WIDTH)]
        runs = [builder.load(builder.bitcast(one, four.as_pointer()), align=4) for one in starts]
        # Two 4 by 4 transpositions, side by side.
        a, b, c, d = (_shuffle(builder, runs[k], runs[k + 4], list(range(WIDTH))) for k in range(4))
        columns = []
        for weave in [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]:
            pairs = _shuffle(builder, a, b, weave), _shuffle(builder, c, d, weave)
            for join in [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]:
                columns.append(_shuffle(builder, *pairs, join))
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(SINGLE_LANES, 4)(array, types.UniTuple(types.int64, array.ndim), LANES), emit


@kernel
def load(array: Floats, first: int) -> Lanes:
    """Return eight numbers of a 1-d array. Lanes past its end repeat its last number."""
    value = full(0.0)
    for k in range(WIDTH):
        value = with_lane(value, k, array[min(first + k, len(array) - 1)])
    return value


@kernel
def store(array: Floats, first: int, value: Lanes) -> None:
    """Write as many lanes as fit into a 1-d array."""
    for k in range(min(WIDTH, len(array) - first)):
        array[first + k] = lane(value, k)


@kernel
def gather(array: Floats, indices: Ints, first: int) -> Lanes:
    """Return what `load(array[indices], first)` would."""
    value = full(0.0)
    for k in range(WIDTH):
        value = with_lane(value, k, array[indices[min(first + k, len(indices) - 1)]])
    return value
