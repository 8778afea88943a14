"""Processor instructions that numba has no word for. They work in compiled code only."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _address(context: Any, builder: Any, array_type: Any, array: Any) -> Any:
    return context.make_array(array_type)(context, builder, array).data


def _row(builder: Any, address: Any, row: int) -> Any:
    rows = builder.bitcast(address, _VECTOR.as_pointer())
    return builder.load(builder.gep(rows, [cgutils.int32_t(row)]), align=4)


def _store(builder: Any, vector: Any, address: Any) -> None:
    builder.store(vector, builder.bitcast(address, _VECTOR.as_pointer()), align=4)


def _scaled(builder: Any, vector: Any, factor: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), factor, cgutils.int32_t(0))
    spread = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
    return builder.fmul(vector, spread)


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
        target, rows = (
            _address(context, builder, *array) for array in zip(signature.args[:2], values[:2], strict=True)
        )
        added, counted, highest = (
            _scaled(builder, _row(builder, rows, row), factor)
            for row, factor in enumerate([values[2], values[3], values[2]])
        )
        total = builder.fadd(_row(builder, target, 0), builder.fadd(added, counted))
        _store(builder, builder.select(builder.fcmp_ordered(">", total, highest), total, highest), target)

    return numba.void(totals, effect, numba.float32, numba.float32), emit


tally = cast(Callable[[np.ndarray, np.ndarray, Any, Any], None], _tally)
"""`totals = maximum(totals + effect[0] * amount + effect[1] * count, effect[2] * amount)`, in one go.

Both arrays are contiguous float32, and `LANES` wide.
"""


@intrinsic
def _add_product(_typing_context: Any, totals: Any, inputs: Any, weights: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        target, factors, rows = (
            _address(context, builder, *array) for array in zip(signature.args, values, strict=True)
        )
        sums = [_row(builder, target, 0), _VECTOR(None)]  # two, so that one need not wait for the other
        for row in range(LANES):
            factor = builder.load(builder.gep(factors, [cgutils.int32_t(row)]))
            sums[row % 2] = builder.fadd(sums[row % 2], _scaled(builder, _row(builder, rows, row), factor))
        _store(builder, builder.fadd(*sums), target)

    return numba.void(totals, inputs, weights), emit


add_product = cast(Callable[[np.ndarray, np.ndarray, np.ndarray], None], _add_product)
"""`totals += inputs @ weights`, held in registers. All are contiguous float32, and `LANES` each way."""
