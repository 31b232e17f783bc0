"""Hermite moments and their unfoldings."""

from dataclasses import dataclass
from typing import Any

from fpca.core.source import Source
from fpca.core.tensor import filtered
from fpca.estimators.base import Eigenpairs, SubspaceEstimator
from fpca.numerics import checks
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array


@dataclass(eq=False, repr=False)
class Hermite(SubspaceEstimator):
    """Directions from the correlations of y with the Hermite polynomials of one order q.

    The correlations form the tensor mean(y·He_q(x)), which is the filtered tensor of the identity
    filter. It is unfolded into a matrix, whose leading directions are then sharpened by power
    iteration (Richard and Montanari, 2014). Both steps are linear in y, and so correlational.

    Parameters
    ----------
    order
        q, from 2 to 8. Order 2 is the lecture's attempt 1.
    n_components, student, whiten, random_state
        As in `SIR`.

    Attributes
    ----------
    components_
        The directions, as orthonormal rows in the coordinates of X.
    eigenvalues_
        The leading eigenvalues of the unfolding, or singular values at an odd order.
    """

    label = "Hermite"
    csq = True

    order: int = 2
    n_components: int = 1
    student: bool = False
    whiten: bool = True
    random_state: Any = 0

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        count = checks.whole("n_components", self.n_components, most=source.d)
        order = filtered.checked_order(self.order, source.d)
        return Cost(filtered.memory(source.n, source.d, order, count))

    def _directions(self, X: Array, y: Array, count: int) -> Eigenpairs:
        order, scale = filtered.checked_order(self.order, X.shape[1]), y.std()
        values, vectors = filtered.Tensor(X, (y[:, None] - y.mean()) / scale, order).leading(count)
        return Eigenpairs(scale * values, vectors)
