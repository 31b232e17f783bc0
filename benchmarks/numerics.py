"""One round, the nets, the sources and whole fits, each beside the plain way to do it."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import Row, best_of
from fpca import FilteredPCA, Spectral, teachers
from fpca.core.context import Context
from fpca.core.network import Network
from fpca.core.source import Rows
from fpca.core.subspace import Subspace
from fpca.data import Simulated, Stored, Stream
from fpca.estimators.whitening.transform import white_rows
from fpca.nets import Directions, Grid, sphere


def rows() -> Iterator[Row]:
    for d, threads in ((500, 1), (700, 1), (700, 2), (1000, 1)):
        yield _round(d, threads)
    yield _simulated()
    yield from _nets()
    for model in (Spectral(), FilteredPCA(refine=False), FilteredPCA()):
        yield _linear(model)
    yield _noisy()
    yield from _large()


def _fan(d: int) -> teachers.Teacher:
    return teachers.fan(d, np.random.default_rng(0))


def _round(d: int, threads: int) -> Row:
    X, y = Stored(_fan(d), 100 * d).arrays()
    h = (np.abs(y) > np.quantile(np.abs(y), 0.9)).astype(float)
    with threadpool_limits(threads):
        ours = best_of(lambda: Spectral(n_components=2, whiten=False).fit(X, y))
        theirs = best_of(lambda: np.linalg.eigh((X.T * h) @ X), budget=8)
    work = f"One round, d = {d:,}, n = 100d" + (f", {threads} threads" if threads > 1 else "")
    return Row(work, "`eigh((X.T * h) @ X)`", ours, theirs, 8)


def _noisy() -> Row:
    X, y = Stored(_fan(20), 5000).arrays()
    noise = 0.3 * np.random.default_rng(1).standard_normal(len(y))
    noisy, clean = (best_of(partial(FilteredPCA().fit, X, labels)) for labels in (y + noise, y))
    work = "`FilteredPCA()` with noise 0.3, d = 20, n = 5,000"
    return Row(work, "1.5 × the fit without noise", noisy, 1.5 * clean, 1)


def _large(d: int = 4000) -> Iterator[Row]:
    """Time the parts of a fit at large d, against a number of plain products with the rows."""
    teacher = _fan(d)
    X = np.random.default_rng(1).standard_normal((8 * d, d), np.float32)
    y = np.concatenate([teacher(block.astype(float)) for block in np.array_split(X, 64)])
    W = teacher.subspace.basis.T.astype(np.float32)
    product = best_of(lambda: X.T @ (X @ W))

    def row(work: str, fit: Callable[[], object], products: int, target: int | None = None) -> Row:
        peer = f"{products} float32 products `X.T @ (X @ W)`"
        return Row(f"{work}, d = {d:,}, n = 8d", peer, best_of(fit), products * product, target)

    yield row("Checking that X is white", lambda: white_rows(Rows(X, y)), 25)
    yield row("`FilteredPCA(refine=False)`", lambda: FilteredPCA(refine=False).fit(X, y), 250)
    yield row("`FilteredPCA()`", lambda: FilteredPCA().fit(X, y), 250, 1)


def _simulated() -> Row:
    """Time both sources with their drawing. A stream is linear in n, so it runs on a fiftieth."""
    teacher, model = _fan(1000), Spectral(n_components=2)
    ours = best_of(lambda: model.fit_source(Simulated(teacher, 10**7)))
    theirs = 50 * best_of(lambda: model.fit_source(Stream(teacher, 10**7 // 50)))
    return Row("`simulated`, d = 1,000, n = 1e7", "50 × `stream` at n / 50", ours, theirs, 100)


def _nets() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    z = rng.standard_normal((5000, 2))
    y, context = np.abs(z[:, 0]), Context(Subspace(np.eye(2)), z)
    pairs = [np.array(pair) for pair in itertools.combinations(sphere.points(2, 0.1), 2)][:300]

    def evaluate(layer: np.ndarray) -> object:
        return np.mean((Network([layer, [1, 1]])(z) - y) ** 2)

    def regress(layer: np.ndarray) -> object:
        return np.linalg.lstsq(np.maximum(z @ layer.T, 0), y)

    for net, score in (
        (Grid(k=2, widths=[2], bound=2), evaluate),
        (Directions(k=2, widths=[2]), regress),
    ):
        ours = best_of(lambda net=net: next(net(z, y, context)))
        each = best_of(lambda score=score: list(map(score, pairs))) / len(pairs)
        work = f"{type(net).__name__} of {net.size(2):,} members"
        yield Row(work, "scoring each in turn, from 300", ours, each * net.size(2), 2)


def _linear(model: Spectral | FilteredPCA) -> Row:
    small, large = (
        best_of(partial(model.fit, *Stored(_fan(50), n).arrays())) for n in (30_000, 300_000)
    )
    return Row(f"`{model}`, n = 300,000", "10 × the fit at n / 10", large, 10 * small)
