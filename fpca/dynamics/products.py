"""The two matrix products of a step, as tiles that stay in the processor's vector registers.

BLAS copies its operands first, which takes most of its time at the shapes of SGD. Numba's own
vectoriser spends as long on the ends of a short row as on the rest. So each tile is written in
LLVM's vector types, which it turns into the instructions of any processor. The rows of W must be
padded with zeros to whole vectors, as `padded` does. Those of X may have any length.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, registry
from numba.extending import intrinsic, register_jitable

from fpca.numerics.types import Array

PROCESSOR = str(registry.cpu_target.target_context.codegen().magic_tuple())
_BYTES, _ACROSS = (64, 4) if "+avx512f" in PROCESSOR else (32, 2)
_UNITS = 4  # a tile has this many rows of W, by `_ACROSS` rows or vectors of X
_AHEAD = 4  # rows of X that are fetched from memory before they are needed
_ROWS = 64  # of X, whose part under a tile stays in the first cache
_instructions: Any = intrinsic(prefer_literal=True)


def padded(W: Array, dtype: type[np.floating]) -> Array:
    """Return a copy of W in which each row begins on a whole vector, and is filled with zeros."""
    lanes = _BYTES // np.dtype(dtype).itemsize
    shape = (*W.shape[:-1], -(-W.shape[-1] // lanes) * lanes)
    flat = np.zeros(np.prod(shape) + lanes, dtype)
    copy = flat[-flat.ctypes.data % _BYTES // flat.itemsize :][: np.prod(shape)].reshape(shape)
    copy[..., : W.shape[-1]] = W
    return copy


class _Tile:
    """Writes the instructions that read and write matrices, all of one precision."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder, dtype = builder, signature.args[0].dtype
        self.lanes = _BYTES * 8 // dtype.bitwidth
        self._vector = ir.VectorType(context.get_value_type(dtype), self.lanes)
        self._name = f"v{self.lanes}f{dtype.bitwidth}"
        self.matrices = [
            context.make_array(kind)(context, builder, one)
            for kind, one in zip(signature.args, arguments, strict=True)
            if isinstance(kind, types.Array)
        ]

    def plus(self, index: Any, number: int) -> Any:
        return self.builder.add(index, index.type(number))

    def columns(self, matrix: Any) -> Any:
        return self.builder.extract_value(matrix.shape, 1)

    def entry(self, matrix: Any, row: Any, column: Any) -> Any:
        place = self.builder.add(self.builder.mul(row, self.columns(matrix)), column)
        return self.builder.gep(matrix.data, [place])

    def vector(self, matrix: Any, row: Any, column: Any) -> Any:
        return self.builder.bitcast(self.entry(matrix, row, column), self._vector.as_pointer())

    def load(self, matrix: Any, row: Any, column: Any, may_end: bool = False) -> Any:
        """Return a vector of entries. If the row `may_end` within it, zeros stand for the rest."""
        builder, pointer = self.builder, self.vector(matrix, row, column)
        if not may_end:
            return builder.load(pointer, align=1)
        left = builder.trunc(builder.sub(self.columns(matrix), column), cgutils.int32_t)
        mask = builder.icmp_signed("<", _numbers(range(self.lanes)), self.spread(left))
        given = [pointer, cgutils.int32_t(1), mask, self._vector(None)]
        return self._call(f"llvm.masked.load.{self._name}.p0", self._vector, given)

    def spread(self, number: Any) -> Any:
        empty = ir.VectorType(number.type, self.lanes)(None)
        first = self.builder.insert_element(empty, number, cgutils.int32_t(0))
        return self.builder.shuffle_vector(first, empty, _numbers([0] * self.lanes))

    def total(self, start: Any = None) -> Any:
        zeros = self._vector(None)
        return cgutils.alloca_once_value(self.builder, zeros if start is None else start)

    def prefetch(self, matrix: Any, row: Any, column: Any) -> None:
        """Ask for an entry ahead of its use. It need not exist."""
        entry = self.builder.bitcast(self.entry(matrix, row, column), cgutils.voidptr_t)
        self._call("llvm.prefetch.p0", ir.VoidType(), [entry, *map(cgutils.int32_t, (0, 3, 1))])

    def fused(self, total: Any, one: Any, other: Any) -> Any:
        return self._call(f"llvm.fmuladd.{self._name}", self._vector, [one, other, total])

    def add_product(self, total: Any, one: Any, other: Any) -> None:
        self.builder.store(self.fused(self.builder.load(total), one, other), total)

    def sums(self, vectors: list[Any]) -> list[Any]:
        """Return the sum of each vector. Neighbours are added in two vectors at a time."""
        builder, count = self.builder, len(vectors)
        halves = [_numbers(range(start, 2 * self.lanes, 2)) for start in (0, 1)]
        for _ in range(self.lanes.bit_length() - 1):
            pairs = zip(vectors[::2], vectors[1::2] or vectors, strict=True)
            vectors = [
                builder.fadd(*(builder.shuffle_vector(*pair, half) for half in halves))
                for pair in pairs
            ]
        places = (divmod(index, self.lanes) for index in range(count))
        return [builder.extract_element(vectors[i], cgutils.int32_t(lane)) for i, lane in places]

    def _call(self, name: str, result: Any, given: list[Any]) -> Any:
        kind, builder = ir.FunctionType(result, [one.type for one in given]), self.builder
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), given)


def _numbers(values: Any) -> Any:
    return ir.VectorType(cgutils.int32_t, len(values))(list(values))


@_instructions
def _dots(_: Any, W: Any, X: Any, U: Any, G: Any, keep: Any, at: Any, units: Any, rows: Any) -> Any:
    """Write a tile of U. `at` holds its first row in W, in X and in U.

    Unless G is None, W first gets the update for the row of X before, on its way through the tile.
    """

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tile = _Tile(context, builder, signature, arguments)
        (W, X, U, *G), (j, i, out) = tile.matrices, cgutils.unpack_tuple(builder, arguments[5])
        across = [tile.plus(j, unit) for unit in range(units.literal_value)]
        down = range(rows.literal_value)
        totals = {(row, unit): tile.total() for row in down for unit in across}
        pulls = {j: tile.spread(builder.load(tile.entry(g, out, j))) for j in across for g in G}

        def add(column: Any, may_end: bool) -> None:
            xs = [tile.load(X, tile.plus(i, row), column, may_end) for row in down]
            before = G and tile.load(X, tile.plus(i, -1), column, may_end)
            if len(down) == 1:  # a taller tile waits for its arithmetic, and not for memory
                tile.prefetch(X, tile.plus(i, _AHEAD), column)
            for unit in across:
                w = tile.load(W, unit, column)
                if G:
                    w = tile.fused(builder.fmul(tile.spread(arguments[4]), w), pulls[unit], before)
                    builder.store(w, tile.vector(W, unit, column), align=1)
                for row in down:
                    tile.add_product(totals[row, unit], w, xs[row])

        last = tile.plus(tile.columns(W), -tile.lanes)
        with cgutils.for_range_slice(builder, j.type(0), last, j.type(tile.lanes)) as (column, _):
            add(column, False)
        add(last, True)
        sums = tile.sums([builder.load(total) for total in totals.values()])
        for (row, unit), value in zip(totals, sums, strict=True):
            builder.store(value, tile.entry(U, tile.plus(out, row), unit))

    return types.void(W, X, U, G, keep, at, units, rows), write


@_instructions
def _outers(_: Any, W: Any, X: Any, G: Any, keep: Any, at: Any, units: Any, vectors: Any) -> Any:
    """Update a tile of W. `at` holds its corner, the row of X for G's first, and a span of G."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tile = _Tile(context, builder, signature, arguments)
        (W, X, G), kept = tile.matrices, tile.spread(arguments[3])
        j, column, first, start, stop = cgutils.unpack_tuple(builder, arguments[4])
        rows = [tile.plus(j, unit) for unit in range(units.literal_value)]
        columns = [tile.plus(column, tile.lanes * one) for one in range(vectors.literal_value)]
        starts = ([builder.fmul(kept, tile.load(W, row, c)) for c in columns] for row in rows)
        totals = [list(map(tile.total, line)) for line in starts]
        with cgutils.for_range_slice(builder, start, stop, j.type(1)) as (i, _):
            xs = [tile.load(X, builder.add(first, i), c, c is columns[-1]) for c in columns]
            for row, line in zip(rows, totals, strict=True):
                pull = tile.spread(builder.load(tile.entry(G, i, row)))
                for total, x in zip(line, xs, strict=True):
                    tile.add_product(total, pull, x)
        for row, line in zip(rows, totals, strict=True):
            for c, total in zip(columns, line, strict=True):
                builder.store(builder.load(total), tile.vector(W, row, c), align=1)

    return types.void(W, X, G, keep, at, units, vectors), write


@register_jitable(_nrt=False, forceinline=True)
def forward(W: Array, X: Array, first: int, rows: int, U: Array) -> None:
    """Write X·Wᵀ to U, for so many `rows` of X from the `first`."""
    units, tall = len(W) - len(W) % _UNITS, rows - rows % _ACROSS
    for i in range(0, tall, _ACROSS):
        for j in range(0, units, _UNITS):
            _dots(W, X, U, None, None, (j, first + i, i), _UNITS, _ACROSS)
        for j in range(units, len(W)):
            _dots(W, X, U, None, None, (j, first + i, i), 1, _ACROSS)
    for i in range(tall, rows):
        for j in range(0, units, _UNITS):
            _dots(W, X, U, None, None, (j, first + i, i), _UNITS, 1)
        for j in range(units, len(W)):
            _dots(W, X, U, None, None, (j, first + i, i), 1, 1)


@register_jitable(_nrt=False, forceinline=True)
def update(W: Array, X: Array, first: int, rows: int, G: Array, keep: Any) -> None:
    """Replace W by keep·W + Gᵀ·X, for so many `rows` of X from the `first`."""
    lanes, (width, d) = _BYTES // W.itemsize, W.shape
    units, wide = width - width % _UNITS, d - d % (_ACROSS * lanes)
    for start in range(0, rows, _ROWS):
        stop = min(start + _ROWS, rows)
        for column in range(0, wide, _ACROSS * lanes):
            for j in range(0, units, _UNITS):
                _outers(W, X, G, keep, (j, column, first, start, stop), _UNITS, _ACROSS)
            for j in range(units, width):
                _outers(W, X, G, keep, (j, column, first, start, stop), 1, _ACROSS)
        for column in range(wide, d, lanes):
            for j in range(0, units, _UNITS):
                _outers(W, X, G, keep, (j, column, first, start, stop), _UNITS, 1)
            for j in range(units, width):
                _outers(W, X, G, keep, (j, column, first, start, stop), 1, 1)
        keep = W.dtype.type(1)


@register_jitable(_nrt=False, forceinline=True)
def advance(W: Array, X: Array, row: int, G: Array, keep: Any, U: Array) -> None:
    """Do `update` for a `row` and `forward` for the next, to the same bits, in one pass over W."""
    units = len(W) - len(W) % _UNITS
    for j in range(0, units, _UNITS):
        _dots(W, X, U, G, keep, (j, row + 1, 0), _UNITS, 1)
    for j in range(units, len(W)):
        _dots(W, X, U, G, keep, (j, row + 1, 0), 1, 1)
