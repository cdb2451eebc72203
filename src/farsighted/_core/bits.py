"""Sets of up to 64 things as the bits of one integer, for kernels."""

from typing import Any


def lowest(mask: Any) -> int:
    """The position of the lowest bit that is set; 64 if none is."""
    return (int(mask) & -int(mask)).bit_length() - 1 if mask else 64


def highest(mask: Any) -> int:
    """The position of the highest bit that is set; -1 if none is."""
    return (int(mask) % 2**64).bit_length() - 1


def population(mask: Any) -> int:
    return (int(mask) % 2**64).bit_count()


def teach_bits() -> None:
    from llvmlite import ir
    from numba import types
    from numba.extending import lower_builtin, type_callable

    def teach(function: Any, instruction: Any) -> None:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return instruction(builder, context.cast(builder, args[0], signature.args[0], types.int64))

        type_callable(function)(lambda context: lambda mask: types.int64)
        lower_builtin(function, types.Integer)(emit)

    defined = ir.IntType(1)(0)  # also for a mask of 0
    teach(lowest, lambda builder, mask: builder.cttz(mask, defined))
    teach(highest, lambda builder, mask: builder.sub(mask.type(63), builder.ctlz(mask, defined)))
    teach(population, lambda builder, mask: builder.ctpop(mask))
