"""A filtered tensor of order 3, beside the plain way: store it, unfold it and iterate on it."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.timing import Row, best_of
from fpca import Spectral, teachers
from fpca.data import Stored
from fpca.numerics.types import Array


def rows() -> Iterator[Row]:
    for d, n, target in ((64, 2560, None), (256, 12_000, 2)):
        X, y = Stored(teachers.sign_product(d, np.random.default_rng(0), order=3), n).arrays()
        ours = best_of(partial(Spectral(n_components=3, order=3, whiten=False).fit, X, y))
        theirs = best_of(partial(_stored, X.astype(np.float32), y.astype(np.float32)))
        work = f"A tensor of order 3, d = {d}, n = {n:,}"
        yield Row(work, "the stored tensor", ours, theirs, target)


def _stored(X: Array, y: Array) -> Array:
    """Return three directions of the leading term alone, of which one product forms each slice."""
    d = X.shape[1]
    T = np.empty((d, d, d), X.dtype)
    for i in range(d):  # by symmetry, a slice needs only its later indices
        later = X[:, i:]
        T[i, i:, i:] = T[i:, i, i:] = T[i:, i:, i] = (later.T * (y * X[:, i])) @ later
    flat = T.reshape(d, -1)
    own = (X.T * np.vecdot(X, X) ** 2) @ X
    W = np.linalg.eigh(flat @ flat.T - own)[1][:, -3:]
    for _ in range(15):
        W = np.linalg.svd((W.T @ (T @ W)).reshape(d, -1), full_matrices=False)[0][:, :3]
    return W
