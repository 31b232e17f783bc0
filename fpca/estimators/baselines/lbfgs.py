"""The strongest rival by descent: a small network behind a low-rank map, trained by L-BFGS."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fpca.core.activations import activations_named
from fpca.core.source import Rows, Source
from fpca.core.subspace import Subspace
from fpca.estimators.base import Predicting, Projecting
from fpca.estimators.baselines.descent import UNINFORMATIVE, Descent, JudgedFit, pruned
from fpca.estimators.baselines.problem import Problem
from fpca.numerics import checks
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

_FIRST_LOSSES = (0.1, 0.03)  # each sets a first weight decay
_SHALLOW, _DEEP = (32,), (24, 16, 12)  # the hidden widths of the links


@dataclass(eq=False, repr=False)
class LBFGS(Predicting, Projecting):
    """Descent on square loss from random directions, of which the spare ones are pruned.

    A small network reads the directions, and L-BFGS (Liu and Nocedal, 1989) trains both, with a
    preconditioner and a weight decay that falls with the loss. It makes up to four starts, with a
    shallow or a deep network and a strong or a weak decay. If none reaches `epsilon`, each further
    activation gets one start. Held-out rows and generalised cross-validation choose among them.

    Parameters
    ----------
    directions
        The number of random directions at the start.
    epsilon
        The square loss, relative to the variance of y, at which training stops.
    activations
        The activations to try, in this order.
    whiten
        Whether to make X white first. Without it, X must be standard Gaussian.
    random_state
        The seed of the starts.

    Attributes
    ----------
    components_
        The directions that are left, as orthonormal rows in the coordinates of X.
    network_, predictor_
        The learned function, as a `Network` with the chosen `activation`, and as a `Predictor`.
    """

    label = "L-BFGS"
    csq = False

    directions: int = 8
    epsilon: float = 1e-4
    whiten: bool = True
    random_state: Any = 0
    activations: Sequence[str] = ("relu", "gelu", "tanh")

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        checks.whole("directions", self.directions)
        checks.positive("epsilon", self.epsilon, below=1)
        activations_named(self.activations)
        return Cost(4 * source.n * source.d + 8 * source.d**2)

    def _fit(self, rows: Rows) -> None:
        self.preflight(rows)
        problem, rng = Problem.of(rows), self._rng()
        for part in problem.parts():
            best = self._search(Descent(part, self.epsilon, rng))
            if best.loss < UNINFORMATIVE:
                break
        best = Descent(problem, self.epsilon, rng, hold_out=False).finished(best)
        self.components_ = self._components(best.directions)
        self.network_ = self._network(problem.unscaled(best.link), Subspace(best.directions))

    def _search(self, descent: Descent) -> JudgedFit:
        first, *others = activations_named(self.activations)
        d, fits = descent.X.shape[1], []

        def random_directions() -> Array:
            return Subspace.random(min(int(self.directions), d), d, descent.rng).basis

        for loss, widths in itertools.product(_FIRST_LOSSES, (_SHALLOW, _DEEP)):
            fits.append(descent.started(random_directions(), widths, first, loss))
            if fits[-1].loss <= 10 * self.epsilon:
                break
        best = pruned(descent, min(fits, key=lambda fit: fit.score))
        for activation in others:
            if best.loss <= self.epsilon:
                break
            if best.loss < UNINFORMATIVE:
                fit = descent.started(best.directions, _SHALLOW, activation, best.loss)
            else:
                fit = descent.started(random_directions(), _SHALLOW, activation, _FIRST_LOSSES[0])
            if fit.score < best.score:
                best = pruned(descent, fit)
        return best
