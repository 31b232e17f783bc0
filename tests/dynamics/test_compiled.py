"""The machine code: its activations, its tiles, and when and where it is compiled."""

import subprocess
import sys

import numpy as np
import pytest
from numba.core import caching

from fpca.baselines import OnlineSGD
from fpca.core.activations import ACTIVATIONS, activation_named
from fpca.dynamics import activation, loop

EVERY_FUNCTION = (
    "abs(u)^1.5 + sign(u) * min(u, 1, u^2) + (-1 < u <= 2) * sin(u) / (2 + cos(u))^2 + He3(u) / 50 "
    "+ log(1 + exp(-u)) + sqrt(1 + u^2) * sigmoid(pi * u) + gelu(u) - tanh(u) * relu(u)"
)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [*((name, np.float32) for name in ACTIVATIONS), ("gelu", np.float64)]
    + [(EVERY_FUNCTION, dtype) for dtype in (np.float32, np.float64)],
    ids=lambda one: str(one)[-12:],
)
def test_a_compiled_activation_is_that_of_the_network(name, dtype):
    values = (np.geomspace(1e-9, 30, 1001) * [[1], [-1]]).ravel().astype(dtype)
    u, slopes, phi = values.astype(float), np.empty_like(values), activation_named(name)
    call = activation.compiled(name, dtype).ctypes
    call(*(one.ctypes.data_as(call.argtypes[0]) for one in (values, slopes)), len(u))
    error = 50 * float(np.finfo(dtype).eps)
    assert values == pytest.approx(phi(u), rel=error, abs=0 if name in ("erf", "tanh") else error)
    assert slopes == pytest.approx(phi.derivative(u), rel=error, abs=error)


@pytest.mark.parametrize("step", [1e-3, 1e-6], ids=["single", "double"])
def test_a_step_is_right_at_every_shape_of_the_tiles(step):
    rng = np.random.default_rng(0)
    for d, width, batch in rng.integers(1, [150, 11, 140], (40, 3)):
        X, y = rng.standard_normal((2 * batch, d)), rng.standard_normal(2 * batch)
        model = OnlineSGD(width, batch, step=step, whiten=False, cooling=0, activation="tanh")
        model.set_params(frozen=True, bias=False, standardise=False).fit(X, y)
        start, (a,) = model.course_.start.weights
        W = start
        for x, label in zip(np.split(X, 2), np.split(y, 2), strict=True):
            h = np.tanh(x @ W.T)
            W = W + step / batch * ((label - h @ a)[:, None] * a * (1 - h * h)).T @ x
        assert model.network_.weights[0] - start == pytest.approx(W - start, abs=step * 1e-3)


@pytest.mark.parametrize(
    ("owner", "method", "error"),
    [
        (caching._CacheLocator, "ensure_cache_path", PermissionError),
        (caching.IndexDataCacheFile, "load", EOFError),
    ],
    ids=["read-only", "damaged"],
)
def test_the_loop_runs_where_its_cache_fails(monkeypatch, owner, method, error):
    failures = []

    def fail(*_):
        failures.append(error)
        raise error

    monkeypatch.setattr(owner, method, fail)
    X, draw = np.zeros((1, 3)), loop.compiled.__wrapped__(loop.bartlett, np.float64)
    draw(X, 0, 2, 9, np.zeros(1, int), np.random.default_rng(0))
    assert X.all() and failures


def test_numba_is_imported_only_by_a_fit_and_sympy_only_for_a_formula():
    code = """if True:
        import sys, numpy, fpca.harness.trial.fitting, fpca.baselines, fpca.core.source
        X, model = numpy.eye(9), fpca.baselines.OnlineSGD()
        model.preflight(fpca.core.source.Rows(X, X[0]))
        assert "numba" not in sys.modules
        model.fit(X, X[0])
        assert "numba" in sys.modules and "sympy" not in sys.modules
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
