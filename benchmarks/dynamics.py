"""SGD beside a plain PyTorch loop of the same steps, the cost of a trace, and that of the ODE.

PyTorch is optional, and its rows are left out without it. It gets its tensors ready made.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks.timing import Row, best_of
from fpca import data, teachers
from fpca.baselines import OnlineSGD
from fpca.harness.config import request
from fpca.harness.trial.build import Components
from fpca.harness.trial.tracing import Tracer
from fpca.numerics.types import Array
from fpca.theory.sgd import sgd_limit

# d, the width, the activation, the batch, the steps, and the target.
LOOPS = (
    (100, 4, "erf", 1, 10_000, 5),
    (1000, 4, "relu", 1, 10_000, 5),
    (100, 128, "relu", 1, 10_000, 5),
    (1000, 128, "relu", 1, 10_000, 5),
    (100, 4, "erf", 64, 2000, 2),
    (1000, 4, "relu", 64, 500, 2),
    (100, 128, "relu", 64, 2000, 2),
    (1000, 128, "relu", 64, 500, 2),
)
# The name, n and the overrides of fits that take about ten seconds.
TRACED = (
    ("the defaults, d = 100", 1_000_000, "d=100"),
    ("the defaults, d = 1,000", 120_000, "d=1000"),
    (
        "4 units with their ODE, d = 1,000",
        1_200_000,
        "d=1000 estimator.width=4 estimator.batch_size=1 estimator.step=0.0002",
    ),
)


def rows() -> Iterator[Row]:
    if find_spec("torch"):
        yield from (_loops(*case) for case in LOOPS)
    else:
        print("PyTorch is not installed: leaving its rows out.", file=sys.stderr)
    yield from (_traced(*case) for case in TRACED)
    yield from (_ode(width) for width in (2, 16))


def _loops(d: int, width: int, activation: str, batch: int, steps: int, target: float) -> Row:
    import torch

    torch.set_num_threads(1)
    X, y = data.Stored(teachers.shallow(d, np.random.default_rng(0)), batch * steps).arrays()
    X, y, step = X.astype(np.float32), y.astype(np.float32), 0.1 / d
    model = OnlineSGD(width, batch, step=step, whiten=False, cooling=0, activation=activation)
    ours = best_of(partial(model.fit, X, y), 3)
    theirs = best_of(partial(_pytorch, X, y, width, activation, batch, step), 3)
    work = f"`online_sgd`, d = {d:,}, {width} {activation} units, batch of {batch}"
    return Row(work, "PyTorch, the same steps", ours, theirs, target)


def _pytorch(X: Array, y: Array, width: int, activation: str, batch: int, step: float) -> None:
    import torch
    from torch import nn

    first, second = nn.Linear(X.shape[1], width), nn.Linear(width, 1)
    optimiser = torch.optim.SGD([*first.parameters(), *second.parameters()], lr=step / 2)
    inputs, labels, activate = torch.from_numpy(X), torch.from_numpy(y), getattr(torch, activation)
    for start in range(0, len(y), batch):
        optimiser.zero_grad()
        output = second(activate(first(inputs[start : start + batch])))[:, 0]
        nn.functional.mse_loss(output, labels[start : start + batch]).backward()
        optimiser.step()


def _traced(name: str, n: int, overrides: str) -> Row:
    """Time what the harness does for one fit, less the drawing of the training rows."""
    words = f"teacher=shallow estimator=online_sgd source=stream trace=true {overrides}".split()
    (spec,) = request.read(None, words, [], sweep=False).specs
    components = Components(spec, "")
    model, source = components.estimator(), components.source(n)
    tracer, start = Tracer(components, model, n), time.perf_counter()
    tracer.follow(model.staged_fit_source(source))
    fit = time.perf_counter() - start - source.drawing_seconds - tracer.seconds
    added = tracer.seconds + best_of(partial(tracer.columns, {}), 1)
    return Row(f"A trace of `online_sgd`, {name}", "the fit that it traces", added, fit, 5)


def _ode(width: int) -> Row:
    teacher, steps = teachers.committee(1000, np.random.default_rng(0), 4, "erf"), 500_000
    model = OnlineSGD(width, 1, step=5e-4, activation="erf", start_norms=(2, 1))
    course = replace(model.fit_source(data.Stream(teacher, 100)).course_, n=steps)
    seconds = best_of(partial(sgd_limit, course, teacher, np.geomspace(1, steps, 50)), 2)
    return Row(
        f"The ODE of {width} erf units, for 500d steps", "an allowance of 2 s", seconds, 2, 1
    )
