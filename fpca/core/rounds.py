"""The record of one round of Algorithm 1."""

import math
from dataclasses import dataclass, field

import numpy as np

from fpca.numerics.types import Array


@dataclass
class Round:
    """What a round tried. The fields from `filter` on stay empty where it formed no moment."""

    m: int
    """The dimension of V at the start of the round."""
    loss: float = math.nan
    """The square loss of the round's best candidate, relative to the variance of the labels."""
    candidates_tried: int = 0
    """The number of candidates whose loss was computed."""
    net_size: int | None = None
    """The number of members of the net, if it is finite."""
    directions_added: int = 0
    """The number of directions that the round added to V."""
    order: int | None = None
    """The order of the moment or tensor that gave those directions."""
    budgeted: dict[int, int] = field(default_factory=dict)
    """The rows that the budget left to each order that it limited; 0 if it ruled the order out."""
    filter: str | None = None
    """The name of the filter whose moment stood out most from noise."""
    spectrum: Array = field(default_factory=lambda: np.zeros(0), repr=False)
    """All eigenvalues of the moment on V⊥ in descending order, if all were computed."""
    bulk: tuple[float, float] | None = None
    """The lower and the upper noise edge."""
    top_eigenvalue: float | None = None
    """The eigenvalue furthest beyond its noise edge, at either end."""
    noise_edge: float | None = None
    """The noise edge at the end where `top_eigenvalue` lies."""
    eigengap: float | None = None
    """How far `top_eigenvalue` lies beyond that edge. It is negative inside the bulk."""
    threshold: float | None = None
    """The threshold τ, for a filter that has one."""
    kept: int | None = None
    """The number of rows whose weight is not zero."""
    separates: bool | None = None
    """Whether the filter gave the rows more than one weight."""
    n: int | None = None
    """The number of rows behind the moment."""

    def why_no_direction(self) -> str:
        """Return, in words, why the round added no direction."""
        if not self.candidates_tried:
            return "the net is empty"
        if self.kept == 0:
            return "the filter kept no sample"
        if not self.separates:
            return "the filter gave every sample the same weight"
        if self.noise_edge is None:
            return "the tensor did not pass its test"
        limits = [
            f"cut order {order} to {rows:,} rows" if rows else f"ruled out order {order}"
            for order, rows in self.budgeted.items()
        ]
        budget = f", and the budget {' and '.join(limits)}" if limits else ""
        return "no eigenvalue cleared the noise edge" + budget

    def subspace_gap(self, k: int) -> float | None:
        """Return the gap after the k − m leading eigenvalues, if that many are left to find."""
        left = k - self.m
        if self.top_eigenvalue is None or not 0 < left < len(self.spectrum):
            return None
        at_top = self.top_eigenvalue == self.spectrum[0]
        values = self.spectrum if at_top else self.spectrum[::-1]
        return abs(float(values[left - 1] - values[left]))
