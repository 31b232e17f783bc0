"""SGD beside a jitted `scan` in JAX, the cost of a trace, and that of the ODE.

JAX is optional, and its rows are left out without it. Both sides are compiled before they are
timed, and are timed in processor seconds, since JAX may use several threads. On one row at a time,
JAX gets its fastest form: a gradient written out by hand, for the first layer alone.
"""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.timing import Row
from fpca import data, teachers
from fpca.baselines import OnlineSGD
from fpca.core.source import Rows
from fpca.harness.config import request
from fpca.harness.trial.build import Components
from fpca.harness.trial.tracing import Tracer
from fpca.theory.sgd import sgd_limit

STUDENTS = ((1, "erf"), (4, "erf"), (16, "relu"), (128, "relu"))
TUNED = 2.0 ** np.arange(-8, -1)
# The name, n and the overrides of fits that take a few seconds.
TRACED = (
    ("the defaults, d = 100", 600_000, "d=100 source=stream"),
    (
        "4 units with their ODE, simulated, d = 100,000",
        20_000_000,
        "d=100000 source=simulated estimator.width=4 estimator.batch_size=1 estimator.step=0.2/d",
    ),
)
_START = """
import time, numpy, fpca.baselines
X, start = numpy.eye(9), time.process_time()
fpca.baselines.OnlineSGD(activation={!r}).fit(X, X[0])
print(time.process_time() - start)
"""


def rows() -> Iterator[Row]:
    if find_spec("jax"):
        for d in (100, 1000):
            X = np.random.default_rng(0).standard_normal((2**25 // d // 512 * 512, d), np.float32)
            for batch, (width, activation) in itertools.product((1, 8, 64, 512), STUDENTS):
                yield _stored(X[: len(X) // (1 + 3 * (width > 16))], width, activation, batch)
            yield _stored(X[: len(X) // 16], 128, "relu", 8, is_tuned=True)
        yield from (_simulated(d, width) for d in (1000, 10_000) for width in (1, 4))
    else:
        print("JAX is not installed: leaving its rows out.", file=sys.stderr)
    yield from (_traced(*case) for case in TRACED)
    yield from (_ode(width) for width in (2, 16))
    yield from (_start(activation) for activation in ("relu", "He3(u)"))


def _seconds(*works: Callable[[], object], repeats: int = 4) -> list[float]:
    """Return the least processor time of each of the `works`, which take turns."""
    times = []
    for work in works * repeats:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return np.reshape(times, (repeats, -1)).min(axis=0).tolist()


def _stored(X: Any, width: int, activation: str, batch: int, is_tuned: bool = False) -> Row:
    import jax

    X = X[: len(X) - len(X) % batch]
    d, y = X.shape[1], np.abs(X[:, 0])
    model = OnlineSGD(width, batch, step=None if is_tuned else 0.1 / d, activation=activation)
    start, step = _jax_step(d, width, activation, batch)
    shape = (-1, batch) if batch > 1 else (-1,)
    given = jax.device_put((X.reshape(*shape, d), y.reshape(shape)))

    def run(size: Any, batches: Any) -> Any:
        return jax.lax.scan(lambda state, one: (step(state, *one, size), None), start, batches)[0]

    theirs = jax.jit(jax.vmap(run, (0, None)) if is_tuned else run)
    times = _seconds(
        partial(model.fit_source, Rows(X, y.astype(float))),
        lambda: jax.block_until_ready(theirs(TUNED if is_tuned else 0.1 / d, given)),
    )
    work = "the tuned default" if is_tuned else f"{width} {activation} units, batch of {batch}"
    return Row(f"Stored rows, d = {d:,}, {work}", "JAX, the same steps", *times, 1)


def _simulated(d: int, width: int) -> Row:
    """Time a whole run. JAX draws blocks of 256 rows, and is timed on a share of the steps."""
    import jax

    n, blocks = 2**21, 2**16 // d
    source = data.Simulated(teachers.absolute(d, np.random.default_rng(0)), n)
    model = OnlineSGD(width, 1, step=0.1 / d, activation="erf")
    start, step = _jax_step(d, width, "erf", 1)

    def block(state: Any, key: Any) -> Any:
        X = jax.random.normal(key, (256, d))
        return jax.lax.scan(lambda W, x: (step(W, x, abs(x[0]), 0.1 / d), None), state, X)

    run = jax.jit(lambda key: jax.lax.scan(block, start, jax.random.split(key, blocks))[0])
    ours, theirs = _seconds(
        partial(model.fit_source, source), lambda: run(jax.random.key(0)).block_until_ready()
    )
    work, theirs = f"Simulated, d = {d:,}, {width} erf units", theirs * n / 256 / blocks
    return Row(work, "JAX, drawing its rows", ours, theirs, d / 50)


def _jax_step(d: int, width: int, activation: str, batch: int) -> tuple[Any, Any]:
    """Return a start, and the function that takes one step from it."""
    import jax
    from jax import numpy as jnp

    phi = {"relu": jax.nn.relu, "erf": jax.lax.erf}[activation]
    W = jax.random.normal(jax.random.key(0), (width, d)) / np.sqrt(width * d)
    a = (-1.0) ** jnp.arange(width) / np.sqrt(width)

    def on_a_row(W: Any, x: Any, y: Any, size: Any) -> Any:
        values, slopes = jax.jvp(phi, (W @ x,), (jnp.ones(width),))
        return W - jnp.outer(size * (values @ a - y) * a * slopes, x)

    def loss(state: Any, X: Any, y: Any) -> Any:
        W, b, a, c = state
        return jnp.mean((phi(X @ W.T + b) @ a + c - y) ** 2) / 2

    def on_a_batch(state: Any, X: Any, y: Any, size: Any) -> Any:
        return jax.tree.map(lambda w, g: w - size * g, state, jax.grad(loss)(state, X, y))

    return (W, on_a_row) if batch == 1 else ((W, jnp.zeros(width), a, jnp.zeros(())), on_a_batch)


def _traced(name: str, n: int, overrides: str) -> Row:
    """Time what the harness does for one fit."""
    words = f"teacher=shallow estimator=online_sgd trace=true {overrides}".split()
    (spec,) = request.read(None, words, [], sweep=False).specs
    components = Components(spec, "")
    model, source = components.estimator(), components.source(n)

    def traced() -> None:
        tracer = Tracer(components, model, n)
        tracer.follow(model.staged_fit_source(source))
        tracer.columns({})

    whole, fit = _seconds(traced, partial(model.fit_source, source), repeats=2)
    return Row(f"A trace of `online_sgd`, {name}", "the fit that it traces", whole - fit, fit)


def _ode(width: int) -> Row:
    teacher, steps = teachers.committee(1000, np.random.default_rng(0), 4, "erf"), 500_000
    model = OnlineSGD(width, 1, step=5e-4, activation="erf", start_norms=(2, 1))
    course = replace(model.fit_source(data.Stream(teacher, 100)).course_, n=steps)
    work = partial(sgd_limit, course, teacher, np.geomspace(1, steps, 50))
    (seconds,) = _seconds(work, repeats=2)
    return Row(
        f"The ODE of {width} erf units, for 500d steps", "an allowance of 2 s", seconds, 2, 1
    )


def _start(activation: str) -> Row:
    command = [sys.executable, "-c", _START.format(activation)]
    seconds = min(float(subprocess.check_output(command)) for _ in range(3))
    return Row(f"A warm start of the loop, with {activation}", "an allowance of 1 s", seconds, 1, 1)
