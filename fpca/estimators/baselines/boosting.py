"""Gradient-boosted trees, the usual rival on real tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from fpca.core.source import Rows, Source
from fpca.estimators.base import Estimator
from fpca.estimators.baselines.problem import folds
from fpca.numerics import checks, copies
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

_PATIENCE = 15  # trees without an improvement, after which a fold's training stops


class Boosting(RegressorMixin, Estimator):  # type: ignore[misc]
    """Gradient boosting of regression trees (Friedman, 2001), as scikit-learn computes it.

    Cross-validation chooses the depth and the number of the trees, and the last fit uses all
    rows. Trees are not plain arrays, so this estimator has no `predictor_`.

    Parameters
    ----------
    depths
        The depths to try.
    trees
        The greatest number of trees.
    learning_rate
        The factor on each tree.
    whiten
        'scale' gives each column mean 0 and variance 1, since the trees cannot split values closer
        than 1e-7. True makes X white, which mixes the columns and seldom suits trees.
    random_state
        The seed of the folds and of the trees.

    Attributes
    ----------
    depth_, trees_
        The chosen settings.
    """

    label = "Gradient boosting"
    csq = False

    def __init__(
        self,
        depths: Sequence[int] = (2, 6),
        trees: int = 300,
        learning_rate: float = 0.1,
        whiten: bool | str = "scale",
        random_state: Any = 0,
    ) -> None:
        self.depths = depths
        self.trees = trees
        self.learning_rate = learning_rate
        self.whiten = whiten
        self.random_state = random_state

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
        self.preflight(rows)
        self._mean, self._scale = rows.y.mean(), rows.y.std()
        X, y, seed = rows.X, (rows.y - self._mean) / self._scale, int(self._rng().integers(2**31))
        splits = folds(copies.groups(X.astype(np.float32), y), self._rng())
        curves = {
            depth: np.sum([self._curve(X, y, *split, depth, seed) for split in splits], axis=0)
            for depth in checks.widths("depths", self.depths)
        }
        self.depth_ = min(curves, key=lambda depth: np.min(curves[depth]))
        self.trees_ = 1 + int(np.argmin(curves[self.depth_]))
        self._model = self._booster(rows.n, self.depth_, self.trees_, seed).fit(X, y)

    def _curve(self, X: Array, y: Array, train: Array, test: Array, depth: int, seed: int) -> Array:
        """Return the square error on the `test` rows after each number of trees."""
        booster = self._booster(len(train), depth, int(self.trees), seed)
        held, errors = X[test].astype(np.float32), []
        residuals = y[test] - y[train].mean()

        def stop(index: int, model: Any, _: object) -> bool:
            tree = model.estimators_[index, 0]
            residuals[:] -= self.learning_rate * tree.predict(held, check_input=False)
            errors.append(residuals @ residuals)
            return bool(index - np.argmin(errors) >= _PATIENCE)

        booster.fit(X[train], y[train], monitor=stop)
        return np.pad(errors, (0, int(self.trees) - len(errors)), mode="edge")

    def _booster(self, n: int, depth: int, trees: int, seed: int) -> Any:
        from sklearn.ensemble import GradientBoostingRegressor  # slow to import

        return GradientBoostingRegressor(
            learning_rate=self.learning_rate,
            n_estimators=trees,
            max_depth=depth,
            min_samples_leaf=int(np.clip(n // 50, 1, 10)),
            max_features=0.5,
            random_state=seed,
        )
