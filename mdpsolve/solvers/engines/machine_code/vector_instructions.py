"""Teach numba the functions of `kernels/lanes.py`, as LLVM's vector instructions.

LLVM turns those into whatever the processor has, down to one number at a time.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from mdpsolve.solvers.engines.kernels import lanes
from mdpsolve.solvers.engines.kernels.lanes import LANES

WORD = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        super().__init__(f"{count} floats")
        self.count = count


def _vector(count: int) -> Any:
    return ir.VectorType(ir.DoubleType(), count)


register_model(Lanes)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind.count))
)
LIKE_THE_FIRST = None  # for a result of the same type as the first argument


class Call:
    """One call that is being compiled: its arguments, and the builder of its instructions."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder = context, builder
        self.kinds, self.arguments = signature.args, arguments

    def cast(self, place: int, kind: Any) -> Any:
        return self.context.cast(self.builder, self.arguments[place], self.kinds[place], kind)

    def address(self, place: int) -> Any:
        """Of the entry that the arguments `array, at` name, from this place on."""
        array = self.context.make_array(self.kinds[place])
        data = array(self.context, self.builder, self.arguments[place]).data
        return self.builder.gep(data, [self.cast(place + 1, types.intp)])

    def vector_at(self, place: int, count: int = LANES) -> tuple[Any, Any]:
        """A pointer to so many entries from that address on, and their type."""
        vector = ir.VectorType(self.context.get_data_type(self.kinds[place].dtype), count)
        return self.builder.bitcast(self.address(place), vector.as_pointer()), vector

    def load(self, place: int, count: int = LANES) -> Any:
        return self.builder.load(self.vector_at(place, count)[0], align=1)

    def spread(self, place: int, count: int) -> Any:
        number = self.cast(place, types.float64)
        first = self.builder.insert_element(_vector(count)(None), number, WORD(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(WORD, count)(None))

    def intrinsic(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments)


def compiles(function: Callable[..., Any], result: Any) -> Callable[[Callable[[Call], Any]], None]:
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, kinds: Any, keywords: Any) -> Any:
            return (result or kinds[0])(*kinds)

    def register(build: Callable[[Call], Any]) -> None:
        def lower(context: Any, *rest: Any) -> Any:
            built = build(Call(context, *rest))
            return context.get_dummy_value() if result is types.none else built

        infer_global(function)(Typing)
        lower_builtin(function, types.VarArg(types.Any))(lower)

    return register


@compiles(lanes.load, Lanes(LANES))
def _load(call: Call) -> Any:
    return call.load(0)


@compiles(lanes.load_four, Lanes(4))
def _load_four(call: Call) -> Any:
    return call.load(0, 4)


@compiles(lanes.store, types.none)
def _store(call: Call) -> None:
    (pointer, vector), value = call.vector_at(0), call.arguments[2]
    if vector != value.type:
        value = call.builder.fptoui(value, vector)
    call.builder.store(value, pointer, align=1)


@compiles(lanes.spread, Lanes(LANES))
def _spread(call: Call) -> Any:
    return call.spread(0, LANES)


@compiles(lanes.add_product, LIKE_THE_FIRST)
def _add_product(call: Call) -> Any:
    (total, left, right), count = call.arguments, call.kinds[0].count
    if not isinstance(call.kinds[2], Lanes):
        right = call.spread(2, count)
    return call.intrinsic(f"fmuladd.v{count}f64", total.type, left, right, total)


@compiles(lanes.minus, LIKE_THE_FIRST)
def _minus(call: Call) -> Any:
    return call.builder.fsub(*call.arguments)


@compiles(lanes.magnitude, Lanes(LANES))
def _magnitude(call: Call) -> Any:
    return call.intrinsic(f"fabs.v{LANES}f64", _vector(LANES), *call.arguments)


@compiles(lanes.if_above, LIKE_THE_FIRST)
def _if_above(call: Call) -> Any:
    left, right, then, otherwise = call.arguments
    return call.builder.select(call.builder.fcmp_ordered(">", left, right), then, otherwise)


@compiles(lanes.any_above, types.boolean)
def _any_above(call: Call) -> Any:
    above = call.builder.fcmp_ordered(">", *call.arguments)
    return call.intrinsic(f"vector.reduce.or.v{LANES}i1", ir.IntType(1), above)


@compiles(lanes.highest, types.float64)
def _highest(call: Call) -> Any:
    def higher(left: Any, right: Any) -> Any:
        return call.builder.select(call.builder.fcmp_ordered(">", left, right), left, right)

    return _folded(call, higher)


@compiles(lanes.added_up, types.float64)
def _added_up(call: Call) -> Any:
    return _folded(call, call.builder.fadd)


def _folded(call: Call, combine: Callable[[Any, Any], Any]) -> Any:
    """Halve the lanes until one is left. LLVM's own reductions are slowed by their care for NaN."""
    builder, left, count = call.builder, call.arguments[0], call.kinds[0].count
    while count > 1:
        count //= 2
        low, high = (
            builder.shuffle_vector(left, left, ir.VectorType(WORD, count)(list(half)))
            for half in (range(count), range(count, 2 * count))
        )
        left = combine(low, high)
    return builder.extract_element(left, WORD(0))


@compiles(lanes.is_run, types.boolean)
def _is_run(call: Call) -> Any:
    builder, entries = call.builder, call.load(0)
    first = builder.shuffle_vector(entries, entries, ir.VectorType(WORD, LANES)(None))
    run = builder.add(first, entries.type(list(range(LANES))))
    equal = builder.icmp_unsigned("==", entries, run)
    return call.intrinsic(f"vector.reduce.and.v{LANES}i1", ir.IntType(1), equal)


@compiles(lanes.same_bits, types.boolean)
def _same_bits(call: Call) -> Any:
    equal = call.builder.icmp_unsigned("==", call.load(0), call.load(2))
    return call.intrinsic(f"vector.reduce.and.v{LANES}i1", ir.IntType(1), equal)


@compiles(lanes.prefetch, types.none)
def _prefetch(call: Call) -> None:
    address = call.builder.bitcast(call.address(0), ir.IntType(8).as_pointer())
    for_reading, into_every_cache, as_data = WORD(0), WORD(3), WORD(1)
    call.intrinsic("prefetch.p0", ir.VoidType(), address, for_reading, into_every_cache, as_data)
