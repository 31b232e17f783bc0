"""The families of links that refinement tries, in the table `FAMILIES`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np

from fpca.core.links.gated import Gated
from fpca.core.links.homogeneous import Homogeneous
from fpca.core.links.kernels import KernelLink
from fpca.core.links.maxima import Maxima
from fpca.core.links.polynomial import Polynomial
from fpca.core.network import Network
from fpca.estimators.refinement import tables
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.descent import descend
from fpca.estimators.refinement.grow import Belief, grow
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.refinement.passing import Untrained, with_harmonics, with_learned_link

_NARROW = (14, 10, 6)  # with two hidden layers, descent stalls on many deep links
_SPOKES, _SPOKE_SLOPE = 48, 6.0  # enough to put a unit near each kink of a fan of order 16
_MOST_TERMS, _ROWS_PER_TERM = 500, {3: 0.1, 4: 2}  # of a polynomial, for each degree above 2
_KERNEL_COLUMNS = 16  # on more Gaussian columns, a kernel finds nothing that the others miss
_LARGEST_RIDGE = 2000  # Gaussian rows; its time grows as their cube
_SEEING = 0.4  # the information at which a mean is near, or is credited to any fit that has one
_SHARP = 1.2  # that of a loss of 0.1, from which it is the shape of the link that holds a fit back
_CHANCE_GAIN = 6  # times d/n, the most that a link gains on pure noise
_FIRST_NOISE = 0.3  # from which a descent without message passing cools
_SHARP_ERROR = 0.1  # of the binned channel's directions, from which a link can be fitted on them


@dataclass(frozen=True, eq=False)
class Family(ABC):
    """A way to fit, under the `name` that `stages_` shows.

    Only the basic families run where `growth` is off.
    """

    name: str
    is_basic: bool = field(default=False, kw_only=True)
    is_random: ClassVar[bool] = False

    @abstractmethod
    def suits(self, data: Dataset, best: Fit, belief: Belief) -> bool:
        """Return whether the family may improve on the `best` fit so far."""

    @abstractmethod
    def fit(self, data: Dataset, best: Fit, belief: Belief) -> tuple[Fit, Belief]:
        """Return a fit that starts from this `belief`, and the belief at which it arrived."""


@dataclass(frozen=True, eq=False)
class LinkFamily(Family):
    """Links that message passing learns first, and descent from where that ends.

    They run only once the belief holds the information that they `need`. Until then it is the
    directions that are missing, and a costlier link would add nothing.
    """

    untrained: Untrained
    need: float = -math.inf
    is_random = True

    def suits(self, data: Dataset, best: Fit, belief: Belief) -> bool:
        information = max(
            belief.information, _SEEING * (best.k > 0), -math.log(best.loss + data.floor) / 2
        )
        return len(belief.errors) > 0 and information >= self.need and not best.leaves_noise

    def fit(self, data: Dataset, best: Fit, belief: Belief) -> tuple[Fit, Belief]:
        if not data.options.messages:
            return self._by_descent_alone(data, best, belief), belief
        fit, found = with_learned_link(data, belief, self.untrained)
        if _is_hopeless(data, best, belief, found):
            return best, found
        return descend(data, fit, found.loss, data.options.low), found

    def _by_descent_alone(self, data: Dataset, best: Fit, belief: Belief) -> Fit:
        if best.is_descended:
            belief = replace(Belief.of(data, best.projection, 1), residuals=best.residuals)
        k = min(len(belief.errors) + data.settings.spares, data.most)
        V, link = grow(data, belief, k).projection, self.untrained(k, data)
        start = replace(best, projection=V, link=link)
        return descend(data, start, min(_FIRST_NOISE, best.loss), data.options.low)


class EarlyFamily(LinkFamily):
    """Costly links that go before the cheap ones where the best fit is already sure.

    On fewer rows they need the sharper directions that the cheap ones leave.
    """

    def suits(self, data: Dataset, best: Fit, belief: Belief) -> bool:
        return best.is_descended and best.is_sure and super().suits(data, best, belief)


@dataclass(frozen=True, eq=False)
class HarmonicFamily(Family):
    """The whole law of a label given `k` directions, for a link whose mean is still hidden."""

    k: int
    is_random = True

    def suits(self, data: Dataset, best: Fit, belief: Belief) -> bool:
        has_rows = self.k <= data.most and self.k**2 <= data.n / data.d
        is_poor = best.loss > data.settings.poor_loss and not best.leaves_noise
        return data.options.messages and has_rows and is_poor and len(belief.errors) > 0

    def fit(self, data: Dataset, best: Fit, belief: Belief) -> tuple[Fit, Belief]:
        found = with_harmonics(data, belief, self.k)
        if found.errors.max() >= _SHARP_ERROR:
            return best, found
        fit, later = LinkFamily(self.name, _spokes).fit(data.with_at_most(self.k), best, found)
        return fit, max(found, later, key=lambda one: one.information)


class RidgeFamily(Family):
    """Ridge regression. On enough Gaussian rows, a polynomial of degree 1 does the same."""

    def suits(self, data: Dataset, best: Fit, belief: Belief) -> bool:
        is_short = data.n <= min(data.d + data.settings.spare_rows, _LARGEST_RIDGE)
        return not best.k and (is_short or not data.is_ideal)

    def fit(self, data: Dataset, best: Fit, belief: Belief) -> tuple[Fit, Belief]:
        return tables.ridge(data), belief


class KernelFamily(Family):
    """Ridge regression with a kernel in a learned metric."""

    def suits(self, data: Dataset, best: Fit, belief: Belief) -> bool:
        is_poor = best.loss > data.settings.poor_loss and not best.leaves_noise
        return not data.is_ideal or (is_poor and data.d <= _KERNEL_COLUMNS)

    def fit(self, data: Dataset, best: Fit, belief: Belief) -> tuple[Fit, Belief]:
        return tables.kernel(data), belief


def _is_hopeless(data: Dataset, best: Fit, known: Belief, found: Belief) -> bool:
    """Return whether descent from the state `found` is not worth its time.

    It is not if nothing is known and that state does no better than chance, or if it is far behind
    both the `best` fit and the belief `known`. On plenty of rows, message passing ends before a
    slow link has caught up.
    """
    settings, information = data.settings, max(found.information, known.information)
    # Under much noise, a loss just below 1 can still be more than chance gives.
    chance = 1 - _CHANCE_GAIN * (data.d + settings.spare_rows) / data.n
    is_idle = information <= settings.blind_information and found.loss >= chance
    is_behind = found.information < known.information and not data.is_plenty
    is_outdone = is_behind and found.loss > settings.promising * best.loss
    return is_idle or is_outdone or not math.isfinite(found.loss)


def refit(data: Dataset, fit: Fit, effort: float = 1, low: float = 0) -> Fit:
    """Train a fit again on these rows, until it is exact, stalls or has a `low` loss."""
    if not fit.k:
        return replace(Fit.mean(data, fit.on(data).outliers), is_supported=fit.is_supported)
    if fit.is_white:
        return descend(data, fit, fit.noise, max(low, data.floor), True, effort)
    if isinstance(fit.link, KernelLink):
        return tables.kernel_along(data, fit) if fit.k < data.d else tables.kernel(data)
    return tables.ridge(data)


def _network(widths: tuple[int, ...], activation: str, k: int, data: Dataset) -> Network:
    return Network.untrained(widths, activation, k, data.rng)


def _homogeneous(k: int, data: Dataset) -> Network:
    return Homogeneous(_network(_NARROW, "relu", k, data))


def _spokes(k: int, data: Dataset) -> Network:
    """Return a wide ReLU layer of steep units through the origin, for a link of many kinks."""
    units = data.rng.standard_normal((_SPOKES, k))
    units *= _SPOKE_SLOPE / np.linalg.norm(units, axis=1, keepdims=True)
    return Network([units, np.zeros(_SPOKES)])


def _polynomial(k: int, data: Dataset) -> Polynomial:
    """Return a polynomial of the highest degree that the rows can fit at a fair cost."""
    fitting = (
        degree
        for degree, rows in _ROWS_PER_TERM.items()
        if math.comb(k + degree, k) <= min(_MOST_TERMS, data.n / rows)
    )
    return Polynomial.zero(k, max(fitting, default=2))


FAMILIES: tuple[Family, ...] = (
    RidgeFamily("ridge", is_basic=True),
    LinkFamily("ReLU layer", partial(_network, (20,), "relu"), is_basic=True),
    EarlyFamily("network without biases", _homogeneous, _SHARP),  # the lecture's class
    LinkFamily("polynomial", _polynomial),
    HarmonicFamily("harmonics in 2 directions", 2),
    HarmonicFamily("harmonics in 4 directions", 4),
    LinkFamily("smooth gates", lambda k, data: Gated.untrained(8, "tanh", k, data.rng), _SEEING),
    LinkFamily("ReLU gates", lambda k, data: Gated.untrained(6, "relu", k, data.rng), _SEEING),
    LinkFamily("maxima", lambda k, data: Maxima.untrained(10, k, data.rng), _SEEING),
    LinkFamily("network without biases", _homogeneous, _SHARP),
    LinkFamily("ReLU network", partial(_network, _NARROW, "relu"), _SHARP),
    LinkFamily("tanh network", partial(_network, _NARROW, "tanh"), _SHARP),
    LinkFamily("GELU network", partial(_network, _NARROW, "gelu"), _SHARP),
    LinkFamily("polynomial", _polynomial, _SEEING),  # again, on the directions found since
    KernelFamily("kernel"),
)
