"""Gradient-boosted trees, the usual rival on real tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from threadpoolctl import threadpool_limits

from fpca.core.source import Rows, Source
from fpca.estimators.base import Estimator
from fpca.estimators.baselines.problem import folds
from fpca.estimators.specimens import groups_of
from fpca.numerics import checks
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array


@dataclass(eq=False, repr=False)
class Boosting(RegressorMixin, Estimator):  # type: ignore[misc]
    """Gradient boosting of regression trees (Friedman, 2001), as scikit-learn computes it.

    Its `GridSearchCV` chooses the depth and the number of the trees, and the last fit uses all
    rows. Trees are not plain arrays, so this estimator has no `predictor_`.

    Parameters
    ----------
    depths
        The depths to try.
    trees
        The greatest number of trees. A third of it is tried too, a ninth, and so on.
    learning_rate
        The factor on each tree.
    whiten
        'scale' gives each column mean 0 and variance 1. True makes X white, which mixes the columns
        and seldom suits trees.
    random_state
        The seed of the folds and of the trees.

    Attributes
    ----------
    depth_, trees_
        The chosen settings.
    """

    label = "Gradient boosting"
    csq = False

    depths: Sequence[int] = (2, 6)
    trees: int = 300
    learning_rate: float = 0.1
    whiten: bool | str = "scale"
    random_state: Any = 0

    def predict(self, X: ArrayLike) -> Array:
        """Return the prediction for each row of X."""
        inputs = self._whitened(X)
        standard: Array = self._model.predict(inputs)
        return self._mean + self._scale * standard

    def preflight(self, source: Source) -> Cost:
        """Check the settings, and return the memory that a fit on `source` needs."""
        checks.widths("depths", self.depths)
        checks.whole("trees", self.trees)
        checks.positive("learning_rate", self.learning_rate)
        return Cost(32 * source.n * source.d)

    def _fit(self, rows: Rows) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor  # slow to import
        from sklearn.model_selection import GridSearchCV

        self.preflight(rows)
        self._mean, self._scale = rows.y.mean(), rows.y.std()
        booster = HistGradientBoostingRegressor(
            learning_rate=self.learning_rate,
            max_leaf_nodes=None,
            min_samples_leaf=int(np.clip(rows.n // 50, 1, 10)),
            max_features=0.5,
            early_stopping=False,  # its own held-out rows would be copies of its training rows
            random_state=int(self._rng().integers(2**31)),
        )
        counts = sorted({max(1, int(self.trees) // 3**power) for power in range(6)})
        grid = {"max_depth": checks.widths("depths", self.depths), "max_iter": counts}
        splits = folds(groups_of(rows), self._rng())
        search = GridSearchCV(booster, grid, scoring="neg_mean_squared_error", cv=splits)
        with threadpool_limits(1, "openmp"):  # on small tables, threads only wait for each other
            self._model = search.fit(rows.X, (rows.y - self._mean) / self._scale).best_estimator_
        self.depth_, self.trees_ = self._model.max_depth, self._model.max_iter
