"""Sixteen float32 numbers at a time, for kernels. LLVM splits them up where the processor's registers are narrower.

The compiler's own vectoriser cannot keep a block of a matrix product in registers, which is most of its speed.
"""

from typing import Any

LANES = 16


def load(array: Any, at: Any) -> Any:
    """array[at : at + LANES]."""


def store(array: Any, at: Any, lanes: Any) -> None:
    """array[at : at + LANES] = lanes."""


def splat(number: Any) -> Any:
    """The same number in every lane."""


def mad(a: Any, b: Any, c: Any) -> Any:
    """a * b + c, lane by lane."""


def total(lanes: Any) -> Any:
    """The sum of the lanes."""


def teach_lanes() -> None:
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, models, register_model, type_callable

    vector, whole = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
    kind = type("Lanes", (types.Type,), {})("lanes")
    register_model(type(kind))(lambda manager, of: models.PrimitiveModel(manager, of, vector))

    def place(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        at = context.cast(builder, args[1], signature.args[1], types.intp)
        return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())

    def shuffled(builder: Any, lanes: Any, order: list[int]) -> Any:
        return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(whole, LANES), order))

    def emit_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(place(context, builder, signature, args), align=4)

    def emit_store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], place(context, builder, signature, args), align=4)
        return context.get_dummy_value()

    def emit_splat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        number = context.cast(builder, args[0], signature.args[0], types.float32)
        return shuffled(builder, builder.insert_element(vector(None), number, whole(0)), [0] * LANES)

    def emit_mad(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = ir.FunctionType(vector, [vector] * 3)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, shape, "llvm.fmuladd.v16f32"), args
        )

    def emit_total(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = args[0]
        for half in (8, 4, 2, 1):
            lanes = builder.fadd(lanes, shuffled(builder, lanes, [i ^ half for i in range(LANES)]))
        return builder.extract_element(lanes, whole(0))

    type_callable(load)(lambda context: lambda array, at: kind if array.dtype == types.float32 else None)
    type_callable(store)(lambda context: lambda array, at, lanes: types.void)
    type_callable(splat)(lambda context: lambda number: kind)
    type_callable(mad)(lambda context: lambda a, b, c: kind)
    type_callable(total)(lambda context: lambda lanes: types.float32)
    lower_builtin(load, types.Array, types.Integer)(emit_load)
    lower_builtin(store, types.Array, types.Integer, type(kind))(emit_store)
    lower_builtin(splat, types.Number)(emit_splat)
    lower_builtin(mad, *[type(kind)] * 3)(emit_mad)
    lower_builtin(total, type(kind))(emit_total)
