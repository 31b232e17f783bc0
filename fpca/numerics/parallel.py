"""Products with the rows that use every core and give the same bits for any number of threads.

A threaded BLAS splits a sum according to its number of threads, and so rounds differently for
each. Here the blocks depend only on the shape of X, each runs on one thread, and their results
are added in a fixed order.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401 (loads SciPy's own BLAS, so that it is held too)
from threadpoolctl import ThreadpoolController

from fpca.numerics.types import Array

Item = TypeVar("Item")
Result = TypeVar("Result")

_BLOCK_ENTRIES = 2**19  # a block that is read twice is still in cache the second time
_SMALL_PRODUCT = 2**19  # the multiplications up to which OpenBLAS copies nothing on AVX-512
_FEW_COLUMNS = 3
_lock, _limit = threading.Lock(), ExitStack()
_holders: list[int] = []
_inside = threading.local()


@contextmanager
def own_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number of threads that it was allowed before.

    The functions of this module use that many threads in its place. Uses may nest or overlap.
    """
    with _lock:
        if not _holders:
            allowed = max((library.num_threads for library in _blas().lib_controllers), default=1)
            _limit.enter_context(_blas().limit(limits=1))
        else:
            allowed = _holders[0]
        _holders.append(allowed)
    try:
        yield allowed
    finally:
        with _lock:
            _holders.pop()
            if not _holders:
                _limit.close()


def in_order(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `work(item)` for each of the `items`, computed on as many threads as BLAS may use."""
    with own_threads() as threads:
        count = min(threads, len(items))
        if count < 2 or getattr(_inside, "pool", False):
            return [work(item) for item in items]
        errors = np.geterr()

        def run(share: Array) -> list[Result]:
            _inside.pool = True
            with np.errstate(**errors):
                return [work(items[i]) for i in share]

        shares = np.array_split(np.arange(len(items)), count)
        return [one for part in _pool(threads, os.getpid()).map(run, shares) for one in part]


def over_blocks(work: Callable[[slice], Result], X: Array) -> list[Result]:
    """Return `work(rows)` for consecutive slices that cover the rows of X."""
    step = max(16, _BLOCK_ENTRIES // max(X.shape[1], 1))
    return in_order(work, [slice(i, i + step) for i in range(0, max(len(X), 1), step)])


def times(X: Array, W: Array) -> Array:
    """Return X @ W in the precision of X."""
    W = W.astype(X.dtype, copy=False)
    if W.ndim == 1:
        return times(X, W[:, None])[:, 0]
    if X.size <= _BLOCK_ENTRIES:
        with own_threads():
            return X @ W
    count, columns = W.shape[1], np.ascontiguousarray(W.T)[:, :, None]

    def product(rows: slice) -> Array:
        strips, rest = _strips(X[rows], X.shape[1], count)
        parts = (strips[:, None] @ columns)[..., 0].mT if count <= _FEW_COLUMNS else strips @ W
        return np.concatenate([*parts, rest @ W])

    return np.concatenate(over_blocks(product, X))


def transposed_times(X: Array, G: Array) -> Array:
    """Return Xᵀ @ G in the precision of X."""
    G = G.astype(X.dtype, copy=False)
    if G.ndim == 1:
        return transposed_times(X, G[:, None])[:, 0]
    if X.size <= _BLOCK_ENTRIES:
        with own_threads():
            return (G.T @ X).T
    count = G.shape[1]

    def product(rows: slice) -> Array:
        (strips, rest), (factors, last) = (_strips(A[rows], X.shape[1], count) for A in (X, G))
        if count <= _FEW_COLUMNS:
            parts = (np.ascontiguousarray(factors.mT)[:, :, None] @ strips[:, None])[:, :, 0]
        else:
            parts = factors.mT @ strips
        return parts.sum(axis=0) + last.T @ rest

    return np.add.reduce(over_blocks(product, X)).T


def scatter_times(X: Array, weights: Array, vector: Array) -> Array:
    """Return Σ w·xxᵀ · `vector` in the precision of X, reading X from memory only once.

    The `weights` and the `vector` may be stacks of rows, which give a stack of such products.
    """
    weights, vector = weights.astype(X.dtype, copy=False), vector.astype(X.dtype, copy=False)

    def product(rows: slice) -> Array:
        factors = (X[rows] @ vector[..., None]).mT * weights[..., None, rows]
        return (factors @ X[rows])[..., 0, :]

    return np.add.reduce(over_blocks(product, X))


def squared_norms(X: Array) -> Array:
    """Return ‖x‖² for each row x."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.concatenate(over_blocks(lambda rows: np.vecdot(X[rows], X[rows]), X), dtype=float)


def _strips(block: Array, d: int, columns: int) -> tuple[Array, Array]:
    """Split a `block` of rows into a stack of equal strips, and the rows that are left over.

    OpenBLAS copies a large matrix before it multiplies, and that takes most of the time of a
    product of X with a few `columns`. It does not copy for a product with a vector, nor on some
    processors for a small product. A strip is that small, and stays in cache between vectors.
    """
    rows = _SMALL_PRODUCT // max(d * max(columns, _FEW_COLUMNS + 1), 1)
    count = len(block) // rows if rows >= 8 else 0
    return block[: count * rows].reshape(count, rows, block.shape[1]), block[count * rows :]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # One for each process, since threads do not survive a fork.
    return ThreadPoolExecutor(threads)
