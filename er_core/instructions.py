"""Processor instructions that numba has no word for. They work in compiled code only."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32


def _address(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


@intrinsic
def _popcount(_typing_context: Any, bits: Any) -> Any:
    return numba.int64(numba.uint64), lambda _context, builder, _signature, values: builder.ctpop(values[0])


popcount = cast(Callable[[Any], int], _popcount)
"""The number of set bits."""


@intrinsic
def _prefetch(_typing_context: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        offset = context.cast(builder, values[1], signature.args[1], numba.intp)
        item = builder.gep(_address(context, builder, signature.args[0], values[0]), [offset])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        for_reading, all_caches, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [builder.bitcast(item, cgutils.voidptr_t), for_reading, all_caches, data],
        )

    return numba.void(array, position), emit


prefetch = cast(Callable[[np.ndarray, Any], None], _prefetch)
"""Start loading `array[position]` into the cache. A position out of range does no harm."""


@intrinsic
def _tally(_typing_context: Any, totals: Any, effect: Any, amount: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        target, rows = (
            builder.bitcast(_address(context, builder, *array), vector.as_pointer())
            for array in zip(signature.args[:2], values[:2], strict=True)
        )

        def scaled(row: int, factor: Any) -> Any:
            first = builder.insert_element(vector(None), factor, cgutils.int32_t(0))
            spread = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
            return builder.fmul(builder.load(builder.gep(rows, [cgutils.int32_t(row)]), align=4), spread)

        total = builder.fadd(
            builder.load(target, align=4), builder.fadd(scaled(0, values[2]), scaled(1, values[3]))
        )
        highest = scaled(2, values[2])
        builder.store(
            builder.select(builder.fcmp_ordered(">", total, highest), total, highest), target, align=4
        )

    return numba.void(totals, effect, numba.float32, numba.float32), emit


tally = cast(Callable[[np.ndarray, np.ndarray, Any, Any], None], _tally)
"""`totals = maximum(totals + effect[0] * amount + effect[1] * count, effect[2] * amount)`, in one go.

Both arrays are contiguous float32, and `LANES` wide.
"""
