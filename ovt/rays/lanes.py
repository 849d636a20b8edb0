"""A numba type for `WIDTH` numbers at once, so that code written as plain scalar arithmetic runs as SIMD.

numba's own vectoriser gives up on loops that branch, and ray casting branches on "did any ray hit?" all the time.
Lanes support `+ - * /`, comparisons, `& | ~`, `abs`, `min`, `max` and `math.sqrt`, beside other lanes or scalars.
float64 lanes follow IEEE 754 exactly, and so give the same bits on every machine. float32 lanes may fuse a multiply
with an add.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8

# In annotations: `WIDTH` numbers or truth values. Most functions take a scalar in its place.
Lanes = Any
_INDEX = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


_MASK = LanesType(types.boolean)


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), WIDTH))


def _common(*kinds: types.Type) -> LanesType | None:
    """The one lanes type among operands that are otherwise scalars."""
    found = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    kind = found.pop() if len(found) == 1 else None
    return kind if isinstance(kind, LanesType) else None


def _spread(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type, to: Any) -> ir.Value:
    if kind == to:
        return value
    empty = ir.Constant(context.get_value_type(to), None)
    first = builder.insert_element(empty, context.cast(builder, value, kind, to.element), _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INDEX, WIDTH), None))


def _define(function: Callable[..., Any], arity: int, emit: Callable[..., ir.Value], *, mask: bool = False) -> None:
    """Teach numba to call `function` on lanes, by `emit(builder, *operands)`."""

    def result(*kinds: types.Type) -> LanesType | None:
        return _MASK if mask and _common(*kinds) else _common(*kinds)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        to = _common(*signature.args)
        return emit(
            builder, *(_spread(context, builder, *pair, to) for pair in zip(values, signature.args, strict=True))
        )

    type_callable(function)(lambda _: (lambda a: result(a)) if arity == 1 else (lambda a, b: result(a, b)))
    mixed = [kinds for scalar in (types.Number, types.Boolean) for kinds in ((LanesType, scalar), (scalar, LanesType))]
    for kinds in [(LanesType,)] if arity == 1 else [(LanesType, LanesType), *mixed]:
        lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return getattr(builder, name)(a, b, flags=("contract",) if a.type.element == ir.FloatType() else ())

    return emit


def _library(name: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, a: ir.Value) -> ir.Value:
        full_name = f"llvm.{name}.v{WIDTH}{a.type.element.intrinsic_name}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type]), full_name), [a]
        )

    return emit


def _comparison(sign: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), 2, _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), 2, _comparison(_sign), mask=True)
for _function in (operator.and_, operator.iand):
    _define(_function, 2, ir.IRBuilder.and_)
for _function in (operator.or_, operator.ior):
    _define(_function, 2, ir.IRBuilder.or_)
_define(operator.invert, 1, ir.IRBuilder.not_)
_define(operator.neg, 1, ir.IRBuilder.fneg)
_define(abs, 1, _library("fabs"))
_define(math.sqrt, 1, _library("sqrt"))
_define(math.floor, 1, _library("floor"))
# Both give their second operand when either is NaN.
_define(min, 2, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_define(max, 2, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def where(_: Any, mask: Lanes, yes: Lanes, no: Lanes) -> Any:
    """`yes` in the lanes where `mask` holds, and `no` in the others. One of the two may be a scalar."""
    to = _common(yes, no)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        operands = [_spread(context, builder, values[index], signature.args[index], to) for index in (1, 2)]
        return builder.select(values[0], *operands)

    return to and (to(mask, yes, no), emit)


@intrinsic
def spread(_: Any, value: float) -> Any:
    """A float32 or float64 in every lane."""
    to = LanesType(value)
    return to(value), lambda context, builder, _, values: _spread(context, builder, values[0], value, to)


@intrinsic
def bits(_: Any, mask: Lanes) -> Any:
    """A mask as an integer, which is true if any lane is."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lane(_: Any, lanes: Lanes, index: int) -> Any:
    return lanes.element(lanes, index), lambda context, builder, _, values: builder.extract_element(*values)


@intrinsic
def total(_: Any, lanes: Lanes) -> Any:
    """The sum of the lanes, in a fixed order."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        value, step = values[0], WIDTH // 2
        while step:
            partners = ir.Constant(ir.VectorType(_INDEX, WIDTH), [index ^ step for index in range(WIDTH)])
            value, step = builder.fadd(value, builder.shuffle_vector(value, value, partners)), step // 2
        return builder.extract_element(value, _INDEX(0))

    return lanes.element(lanes), emit


def _address(context: Any, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, offset: ir.Value) -> ir.Value:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


@intrinsic
def load(_: Any, array: Any, offset: int) -> Any:
    """`WIDTH` elements of a contiguous array from a flat offset on. Bounds are not checked."""
    to = LanesType(array.dtype)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        address = _address(context, builder, array, *values)
        return builder.load(builder.bitcast(address, context.get_value_type(to).as_pointer()), align=4)

    return to(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: int, lanes: Lanes) -> Any:
    """The inverse of `load`."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        address = _address(context, builder, array, values[0], values[1])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)
        return context.get_dummy_value()

    return (types.void(array, types.intp, lanes), emit) if lanes == LanesType(array.dtype) else None


@intrinsic
def gather(_: Any, array: Any, offsets: Lanes, shift: int) -> Any:
    """The elements of a contiguous array at flat offsets, which are rounded down, plus `shift`. Not bounds-checked."""
    to = LanesType(array.dtype)

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        start = _address(context, builder, array, values[0], values[2])
        whole = builder.fptosi(values[1], ir.VectorType(_INDEX, WIDTH))
        result = ir.Constant(context.get_value_type(to), None)
        for index in map(_INDEX, range(WIDTH)):
            element = builder.load(builder.gep(start, [builder.extract_element(whole, index)]))
            result = builder.insert_element(result, element, index)
        return result

    return to(array, offsets, types.intp), emit
