"""Algorithm 1 as the lecture writes it."""

from dataclasses import replace
from typing import Any

from fpca.core.filtering import AnyFilter
from fpca.core.source import Source
from fpca.estimators.filtered_pca import FilteredPCA
from fpca.estimators.rounds.algorithm import Rules
from fpca.nets import FiniteNet, Net
from fpca.numerics import checks


class Literal(FilteredPCA):
    """Run Algorithm 1 of Chen, Klivans and Meka (2022) as the lecture writes it.

    It is the loop of `FilteredPCA`, but it is told k, searches its net and is never refined. It
    has the same attributes after a fit.

    Parameters
    ----------
    n_components
        k.
    filter
        h. The lecture's is `Lipschitz(Λ, k)`.
    net
        The candidates over V. The lecture's is `Grid(k=k, widths=…, bound=B)`.
    epsilon
        A loss is low at this plus resolution²/12, the variance of rounding to the net.
    level
        The chance, in each round, that noise alone is taken for a direction.
    moments
        How many of the best candidates have their moment formed. They share `level`. A moment
        for every member would cost n·d² each, and one of so many would pass by chance.
    whiten
        Whether to give X the mean 0 and the covariance I first.
    spectrum
        Whether to compute every eigenvalue. If it is None, that is done up to d = 500.
    random_state
        The seed for permutations, and for a filter or a net that draws.
    """

    label = "Literal Algorithm 1"
    refine = False

    def __init__(
        self,
        n_components: int,
        filter: AnyFilter,
        net: Net,
        epsilon: float = 1e-3,
        level: float = 0.05,
        moments: int = 16,
        whiten: bool = True,
        random_state: Any = 0,
        spectrum: bool | None = None,
    ) -> None:
        self.n_components = n_components
        self.filter = filter
        self.net = net
        self.epsilon = epsilon
        self.level = level
        self.moments = moments
        self.whiten = whiten
        self.spectrum = spectrum
        self.random_state = random_state

    def _rules(self, source: Source) -> Rules:
        rules = super()._rules(source)
        rounding = self.net.resolution**2 / 12 if isinstance(self.net, FiniteNet) else 0
        moments = min(checks.whole("moments", self.moments), source.moments_per_round)
        return replace(rules, low_loss=rules.low_loss + rounding, moments=int(moments))
