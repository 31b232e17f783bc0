"""A whole default fit beside AdamW in PyTorch, each at the n that it needs for a loss of 1e-3.

PyTorch is optional, and these rows are left out without it. For each seed it gets the fewest steps
that reach the loss, with the best learning rate and weight decay. It is not charged for the search.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

from benchmarks.timing import Row, best_of
from fpca import FilteredPCA, data, teachers
from fpca.baselines import AdamW
from fpca.core.network import Network
from fpca.numerics.types import Array

D = 100
# The teacher, n/d for each side, and the target.
CASES = (
    (teachers.absolute, 2.5, 32, 2),
    (teachers.shallow, 8, 64, 2),
    (teachers.deep, 40, 320, 2),
)
SEEDS, STEPS, LOSS = range(3), (625, 1250, 2500, 5000), 1e-3
GRID = {
    "learning_rates": (0.003, 0.01, 0.03),
    "weight_decays": (0.3, 1, 3),
    "activations": ["relu"],
}


def rows() -> Iterator[Row]:
    if not find_spec("torch"):
        print("PyTorch is not installed: leaving its rows out.", file=sys.stderr)
        return
    for family, our_ratio, their_ratio, target in CASES:
        results = [
            _measure(family(D, np.random.default_rng(seed)), our_ratio * D, their_ratio * D, seed)
            for seed in SEEDS
        ]
        ours, theirs, steps, our_loss, their_loss, port_loss = np.median(results, axis=0)
        work = f"Default fit, {family.__name__}, n = {our_ratio}d, loss {our_loss:.0e}"
        peer = f"n = {their_ratio}d, {steps:,.0f} steps, loss {their_loss:.1e}"
        yield Row(work, f"PyTorch, {peer} (`adamw`: {port_loss:.1e})", ours, theirs, target)


def _measure(teacher: teachers.Teacher, our_n: float, their_n: float, seed: int) -> list[float]:
    def loss(predict: Callable[[Array], Array]) -> float:
        return data.test_loss(teacher, predict, np.random.default_rng(9))

    few, many = (data.Stored(teacher, int(n), seed=seed).arrays() for n in (our_n, their_n))
    for steps in STEPS:
        tuned = AdamW(steps=steps, whiten=False, **GRID).fit(*many)
        theirs = PyTorch(steps, tuned.learning_rate_, tuned.weight_decay_)
        their_time = best_of(partial(theirs.fit, *many), 2, budget=1)
        if loss(theirs.network_) <= LOSS:
            break
    ours = FilteredPCA(epsilon=LOSS, whiten=False)
    our_time = best_of(partial(ours.fit, *few), 2)
    return [our_time, their_time, steps, *map(loss, (ours.predict, theirs.network_, tuned.predict))]


class PyTorch:
    """The recipe of `AdamW`, at one setting."""

    def __init__(self, steps: int, learning_rate: float, weight_decay: float) -> None:
        import torch

        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        self._steps = steps
        self._settings = {"lr": learning_rate, "weight_decay": weight_decay, "fused": True}

    def fit(self, X: Array, y: Array) -> None:
        import torch
        from torch import nn

        torch.manual_seed(0)
        recipe, labels = AdamW(), torch.tensor((y - y.mean()) / y.std()).float()
        inputs, (first, second) = torch.tensor(X).float(), recipe.widths
        layers = nn.Linear(D, first), nn.Linear(first, second), nn.Linear(second, 1)
        model = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
        optimiser = torch.optim.AdamW(model.parameters(), **self._settings)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self._steps)
        batches: list[torch.Tensor] = []
        for _ in range(self._steps):
            batches = batches or list(torch.randperm(len(y)).chunk(-(-len(y) // recipe.batch_size)))
            batch = batches.pop()
            optimiser.zero_grad()
            nn.functional.mse_loss(model(inputs[batch])[:, 0], labels[batch]).backward()
            optimiser.step()
            schedule.step()
        weights = [layer.weight.detach().numpy() for layer in layers]
        biases = [layer.bias.detach().numpy() for layer in layers]
        self.network_ = Network(weights, biases).scaled(y.std(), y.mean())
