"""Filtered PCA: learning ReLU networks from Gaussian inputs."""

import random
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fpca.api import SweepError, limit, open_study, sweep
    from fpca.estimators import FilteredPCA, Literal, Spectral

__all__ = ["FilteredPCA", "Literal", "Spectral", "SweepError", "limit", "open_study", "sweep"]
_ESTIMATORS = __all__[:3]


def __getattr__(name: str) -> object:
    # On first use, so that `fpca --help` does not wait for scikit-learn.
    if name in __all__:
        state = random.getstate()  # Rich draws from the user's generator as it is imported
        module = import_module("fpca.estimators" if name in _ESTIMATORS else "fpca.api")
        random.setstate(state)
        return getattr(module, name)
    if name == "plot":
        return import_module("fpca.plot")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
