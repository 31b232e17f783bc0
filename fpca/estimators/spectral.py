"""One filtered moment, and nothing more."""

from typing import Any, ClassVar

import numpy as np

from fpca.core.context import Context
from fpca.core.filtering import AnyFilter, family_of, is_csq, members, name_of
from fpca.core.filters import Quantile
from fpca.core.network import Network
from fpca.core.source import Rows, Source
from fpca.core.subspace import Subspace
from fpca.core.tensor import filtered
from fpca.estimators.on_source import OnSource
from fpca.estimators.rounds.detection import weights_by_filter
from fpca.estimators.rounds.higher_orders import Finding, rank_filters, tested_tensor
from fpca.estimators.rounds.round import Search
from fpca.numerics import checks
from fpca.numerics.cost import Cost


class Spectral(OnSource):
    """Find directions as the leading eigenvectors of M_h, the mean of h(y)·(xxᵀ − I).

    This is the first round of Filtered PCA, and the spectral method of Lu and Li (2020) and of
    Mondelli and Montanari (2019). At a higher `order` q the moment is the tensor
    mean(h(y)·He_q(x)), which is unfolded and then sharpened by power iteration.

    Parameters
    ----------
    filter
        h, or a family of which the clearest is kept. The default keeps the largest tenth of the
        magnitudes of y.
    n_components
        How many directions to return, whether or not they clear the noise edge.
    level
        The chance that noise alone passes the noise edge.
    whiten
        Whether to give X the mean 0 and the covariance I first.
    spectrum
        Whether to compute every eigenvalue, which takes a d × d matrix. If it is None, that is done
        up to d = 500.
    random_state
        The seed for permutations, and for a filter that draws.
    order
        q, from 2 to 8. From 3 up, the members of a family are mixed, and not chosen among. Memory
        limits d to 2,048 at the orders 3 and 4, and to 161, 45, 21 and 12 at the higher ones.

    Attributes
    ----------
    components_
        `n_components` orthonormal rows, in the coordinates of X.
    n_found_
        How many of them are eigenvectors. It is 0 if all samples got the same weight.
    eigenvalues_
        Those of M_h, the furthest beyond the noise edge first. From order 3 up, they are the
        leading values of the unfolding.
    rounds_
        A list that holds the `Round` of the one moment.
    stop_reason_
        Whether the moment held a signal, in words.
    """

    label = "One moment"
    _defaults: ClassVar[dict[str, Any]] = {"filter": Quantile()}

    def __init__(
        self,
        filter: AnyFilter | None = None,
        n_components: int = 1,
        level: float = 0.05,
        whiten: bool = True,
        random_state: Any = 0,
        spectrum: bool | None = True,
        order: int = 2,
    ) -> None:
        self.filter = filter
        self.n_components = n_components
        self.order = order
        self.level = level
        self.whiten = whiten
        self.spectrum = spectrum
        self.random_state = random_state

    @property
    def csq(self) -> bool | None:
        """Whether the filter is a correlational query, or None if it does not say."""
        return is_csq(self._family)

    def preflight(self, source: Source) -> Cost:
        count = self._count(self.n_components, source)
        checks.positive("level", self.level, below=1)
        filters = members(self._family)
        source.check(filters)
        if self.order == 2:
            return Cost(self._moment_memory(source))
        order = filtered.checked_order(self.order, source.d)
        if not source.in_memory:
            raise ValueError(f"A tensor of order {order} needs rows in memory: use source=rows.")
        if not filtered.can_sharpen(count + filtered.SPARE, order):
            raise ValueError(f"n_components={count} is too many for a tensor of order {order}.")
        copies = 12 * source.n * source.d
        return Cost(copies + filtered.memory(source.n, source.d, order, count, len(filters)))

    def _learn(self, source: Source) -> None:
        nothing, zero = Subspace.zero(source.d), Network.constant(0, 0)
        search = Search(source.for_rounds(1), nothing, self._rng(), sharp=True)
        search.candidates(lambda z, y, context: [zero], 1)
        count = self._count(self.n_components, source)
        if self.order != 2 and isinstance(source, Rows):
            finding = self._tensor(source, search, count)
            found, self.eigenvalues_, passed = finding.directions, finding.values, finding.passed
        else:
            spectrum = search.spectrum(zero, self._family, self.level)
            found = search.accept(spectrum, count) if search.record.separates else nothing.basis
            self.eigenvalues_ = spectrum.leading(source.d if spectrum.complete else count)
            passed = spectrum.clears_edge and len(found) > 0
        self.components_ = self._components(found, int(self.n_components))
        self.spectral_components_, self.n_found_ = self.components_[: len(found)], len(found)
        self.rounds_ = [search.record]
        self.stop_reason_ = "one moment" if passed else search.record.why_no_direction()

    def _tensor(self, rows: Rows, search: Search, count: int) -> Finding:
        """Return `count` directions of mean[h(y)·He_q(x)], where h is a mixture of the filters."""
        nothing, z, record = search.subspace, rows.X[:, :0], search.record
        if family_of(self._family).tensor_share:
            weights = rank_filters(rows.y, z)
        else:
            context = Context(nothing, z, search.y, search.rng)
            weights = weights_by_filter(members(self._family), rows.y, context).T
        record.filter, record.separates = name_of(self._family), bool(np.ptp(weights, axis=0).any())
        record.kept, record.n = int(weights.any(axis=1).sum()), rows.n
        if not record.separates:
            return Finding(nothing.basis, np.zeros(count), passed=False)
        found = tested_tensor(
            rows, nothing, weights, int(self.order), self.level, count, exact=True
        )
        search.added(found.directions, int(self.order))
        return found
