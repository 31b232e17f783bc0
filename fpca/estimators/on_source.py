"""Estimators that ask of their data only pairs and moments, and so run on any source."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fpca.core.filtering import AnyFilter, family_of
from fpca.core.moment import LARGE_D
from fpca.core.source import Rows, Source
from fpca.estimators.base import Projecting
from fpca.estimators.rounds.higher_orders import round_memory
from fpca.numerics import checks, parallel
from fpca.numerics.cost import Cost


class OnSource(Projecting):
    """An estimator with a `filter`. Subclasses write `preflight` and `_learn`.

    A fit uses as many threads as BLAS is allowed, and its result does not depend on their number.
    """

    _dtypes = (np.float64, np.float32)
    filter: AnyFilter | None
    spectrum: bool | None = None
    max_order: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows of X, of shape (n, d), and their n labels y. Neither is changed."""
        with parallel.own_threads():
            return super().fit(X, y)

    def fit_source(self, source: Source) -> Self:
        """Learn from a `source`, such as a stream. It is not whitened, so x must be white."""
        with parallel.own_threads(), self._all_or_nothing():
            self.n_features_in_ = source.d
            self._fit(source)
        return self

    @abstractmethod
    def preflight(self, source: Source) -> Cost:
        """Refuse what cannot work on this `source`, and return its cost. No row is read."""

    @abstractmethod
    def _learn(self, source: Source) -> None: ...

    def _fit(self, rows: Source) -> None:
        self._prepare(rows)
        self._learn(rows)

    def _prepare(self, source: Source) -> None:
        if isinstance(source, Rows):
            source.dense = self._is_dense(source)
        self.preflight(source)

    @property
    def _family(self) -> Any:
        return self._defaults["filter"] if self.filter is None else self.filter

    def _count(self, wanted: object, source: Source) -> int:
        """Return `n_components`, less what whitening dropped as constant or redundant."""
        columns = len(self._whitening.shift) if self._whitening else source.d
        return min(checks.whole("n_components", wanted, most=columns), source.d)

    def _is_dense(self, source: Source) -> bool:
        if self.spectrum not in (None, True, False):
            raise ValueError(f"spectrum must be True, False or None, not {self.spectrum!r}.")
        wanted = source.d <= LARGE_D if self.spectrum is None else self.spectrum
        return wanted or not source.in_memory

    def _moment_memory(self, source: Source) -> int:
        """Return the bytes that one round's moments or tensors take."""
        count = len(list(family := family_of(self._family))) * family.variants
        weights = 8 * (count + 6) * source.n if source.in_memory else 0
        moments = 8 * source.d * ((count + 5) * source.d if self._is_dense(source) else 2000)
        if self.max_order and source.in_memory and family.tensor_share:
            return max(weights + moments, round_memory(source.n, source.d, int(self.max_order)))
        return weights + moments
