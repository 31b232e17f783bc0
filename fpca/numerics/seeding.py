"""The global generators, from which a user's code may draw."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np


def generators() -> tuple[object, object]:
    """Return the objects behind the functions of `random` and of `numpy.random`."""
    return random.seed.__self__, np.random.rand.__self__  # type: ignore[attr-defined]


def generator(index: int) -> object:
    """Return one of the `generators`."""
    return generators()[index]


@contextmanager
def seeded(seed: np.random.SeedSequence) -> Iterator[None]:
    """Seed the generators of Python, NumPy and, if it is loaded, PyTorch, and then restore them."""
    number, torch = int(seed.generate_state(1)[0]), sys.modules.get("torch")
    of_python, of_numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]) if torch else nullcontext():
            random.seed(number)
            np.random.seed(number)
            if torch:
                torch.manual_seed(number)
            yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
