"""Each baseline beside the way that one would otherwise compute it."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.regression import dimred

from benchmarks.timing import Row, best_of
from fpca.baselines import (
    PHD,
    SAVE,
    SIR,
    AdamW,
    Hermite,
    Kernel,
    Leap,
    OnlineSGD,
    ReusedSGD,
    Ridge,
)
from fpca.estimators.base import Estimator
from fpca.numerics.types import Array

Fit = Callable[[Array, Array], object]


def rows() -> Iterator[Row]:
    """Yield each baseline's time beside a peer's, and then how its time grows with n."""
    for d, n in ((100, 10_000), (100, 100_000), (300, 30_000)):
        yield _row(SIR(), d, n, "statsmodels", partial(_sliced, dimred.SIR), 2)
        yield _row(SAVE(), d, n, "statsmodels", partial(_sliced, dimred.SAVE), 10)
        yield _row(PHD(), d, n, "statsmodels", lambda X, y: dimred.PHD(y, X).fit(), 10)
    yield _row(Hermite(4, 2), 40, 10_000, "the stored unfolding", _stored_unfolding, 2)
    yield _row(Leap(), 30, 8_000, "the sum over pairs", _all_pairs, 2)
    yield _row(Kernel("rbf", 500), 30, 10_000, "Nystroem and RidgeCV", _nystroem, 2)
    yield _row(OnlineSGD(), 30, 10_000, "MLPRegressor, 7 steps", _one_pass_for_each_step, 2)
    one_recipe = AdamW(steps=1000, weight_decays=[0.3], activations=["relu"])
    yield _row(one_recipe, 30, 6_400, "MLPRegressor, as many batches", _twenty_epochs, 2)
    yield _row(Ridge(), 100, 10_000, "RidgeCV", _ridge_path, 2)
    subspaces = SIR(), SAVE(), PHD(), Hermite(4, 2), Leap()
    for model in (*subspaces, Ridge(), Kernel(landmarks=300), OnlineSGD(), ReusedSGD()):
        yield _growth(model, d=50, n=5_000)


def _row(model: Estimator, d: int, n: int, peer: str, theirs: Fit, target: float) -> Row:
    X, y = _samples(d, n)
    work = f"{type(model).__name__}, d = {d}, n = {n:,}"
    return Row(work, peer, best_of(lambda: model.fit(X, y)), best_of(lambda: theirs(X, y)), target)


def _growth(model: Estimator, d: int, n: int) -> Row:
    """Return a row whose ratio is 1 if time is proportional to n. The target allows for cache."""
    few, many = (best_of(partial(model.fit, *_samples(d, count))) for count in (n, 10 * n))
    work = f"{type(model).__name__}, d = {d}, n = {10 * n:,}"
    return Row(work, "ten fits on a tenth of the rows", many, 10 * few, 0.8)


def _samples(d: int, n: int) -> tuple[Array, Array]:
    X = np.random.default_rng(0).standard_normal((n, d))
    return X, np.abs(X[:, 0]) + X[:, 1]


def _sliced(method: type, X: Array, y: Array) -> object:
    """Fit with eight slices, as ours does."""
    return method(y, X).fit(slice_n=len(y) // 8)


def _stored_unfolding(X: Array, y: Array) -> object:
    """Decompose the leading term alone of the unfolded tensor of order 4."""
    squares = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    return np.linalg.eigh((squares.T * y) @ squares)


def _all_pairs(X: Array, y: Array) -> object:
    """Decompose the leading term alone of the U-statistic."""
    weights = rbf_kernel(y[:, None], gamma=0.5) * (X @ X.T)
    np.fill_diagonal(weights, 0)
    return np.linalg.eigh(X.T @ weights @ X)


def _nystroem(X: Array, y: Array) -> object:
    """Try the same three bandwidths as ours, and as many penalties."""
    gammas, ridges = np.array([2, 0.5, 0.125]) / X.shape[1], np.geomspace(1e-6, 1e6, 32)
    return [
        make_pipeline(Nystroem(gamma=gamma, n_components=500), RidgeCV(ridges)).fit(X, y)
        for gamma in gammas
    ]


def _one_pass_for_each_step(X: Array, y: Array) -> object:
    network = partial(MLPRegressor, hidden_layer_sizes=(128,), solver="sgd", batch_size=8)
    with warnings.catch_warnings(action="ignore"):  # that one pass has not converged
        return [
            network(learning_rate_init=step, momentum=0, max_iter=1).fit(X, y)
            for step in 2.0 ** np.arange(-12, -5)
        ]


def _twenty_epochs(X: Array, y: Array) -> object:
    network = MLPRegressor(
        hidden_layer_sizes=(64, 64), batch_size=128, max_iter=20, n_iter_no_change=20
    )
    with warnings.catch_warnings(action="ignore"):  # that they have not converged
        return network.fit(X, y)


def _ridge_path(X: Array, y: Array) -> object:
    """Try as many penalties as ours."""
    return make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-8, 1e7, 46))).fit(X, y)
