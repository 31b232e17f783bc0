"""What the estimators share: input checks, whitening, and results in the coordinates of X."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.metrics import r2_score
from sklearn.utils import assert_all_finite
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from fpca.core.context import Context
from fpca.core.links.protocol import Link
from fpca.core.network import Network
from fpca.core.predictor import Predictor
from fpca.core.source import MAX_PAIRS, Rows
from fpca.core.subspace import Subspace, orthonormal_rows
from fpca.estimators.settings import settings_of, with_settings
from fpca.estimators.whitening.transform import Whitening, white_rows
from fpca.nets import Fitted
from fpca.numerics import checks, parallel
from fpca.numerics.types import Array

_OF_THE_INPUT = ("n_features_in_", "feature_names_in_")


class Estimator(BaseEstimator, ABC):  # type: ignore[misc]
    """A scikit-learn estimator that works on whitened rows. Subclasses write `_fit`."""

    csq: Any = None
    """Whether the method uses the labels only through correlational queries; None is unknown."""
    _dtypes: ClassVar[tuple[type, ...]] = (np.float64,)
    """The precisions of X that `_fit` takes. Any other is converted to the first."""
    _defaults: ClassVar[dict[str, Any]] = {}
    """The filter or the net that a parameter stands for when it is None."""
    _whitening: Whitening | None = None
    network_: Network
    whiten: Any
    """Whether to whiten X first. `"scale"` only standardises each column."""
    random_state: Any = 0

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows of X, of shape (n, d), and their n labels y. Neither is changed."""
        with self._all_or_nothing():
            self._fit(self._white(X, y))
        return self

    @property
    def predictor_(self) -> Predictor:
        """The learned function of x, which can be saved as plain arrays."""
        return vars(self).get("predictor_") or Predictor(self.network_)

    @predictor_.setter
    def predictor_(self, predictor: Predictor) -> None:
        self.__dict__["predictor_"] = predictor

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. With `deep`, those of the filter and the net are included."""
        found = super().get_params(deep)
        for name in list(found) if deep else []:
            found |= {f"{name}__{key}": value for key, value in settings_of(found[name]).items()}
        return found

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including those of the filter or the net, as in `filter__keep=0.2`."""
        for name in {key.partition("__")[0] for key in params if "__" in key}:
            part = params.get(name, getattr(self, name, None))
            part = self._defaults.get(name) if part is None else part
            if part is not None and not hasattr(part, "set_params"):
                keys = [key for key in params if key.startswith(f"{name}__")]
                changes = {key.partition("__")[2]: params.pop(key) for key in keys}
                params[name] = with_settings(name, part, changes)
        return super().set_params(**params)

    @abstractmethod
    def _fit(self, rows: Rows) -> None:
        """Learn from white rows. They may be the caller's own, so never write to them."""

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Leave no result of an earlier fit, and no part of a fit that fails."""
        self._forget()
        try:
            yield
        except GeneratorExit:  # the caller left a staged fit early, and keeps that stage
            raise
        except BaseException:
            self._forget()
            raise

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") or name == "_whitening"]:
            del self.__dict__[name]

    def _rows(self, X: ArrayLike, y: ArrayLike) -> Rows:
        self._forget()
        inputs, labels = validate_data(
            self,
            X,
            y,
            dtype=self._dtypes,
            y_numeric=True,
            ensure_min_samples=2,
            ensure_all_finite=False,
        )
        rows = Rows(inputs, labels.astype(float, copy=False))
        # The norms are needed anyway, and a pass over X is a third of the time of one round.
        if not np.isfinite(rows.norms).all():
            assert_all_finite(inputs, input_name="X")
        if (span := np.ptp(rows.y)) == 0:
            raise ValueError("The labels y are constant, so they depend on no direction.")
        if not 1e-70 < span < 1e70:  # their fourth powers must be floats
            raise ValueError(f"The labels y span {span:.1e}: rescale them into 1e-70 to 1e70.")
        return rows

    def _white(self, X: ArrayLike, y: ArrayLike) -> Rows:
        """Return the checked rows, whitened as `whiten` asks."""
        rows = self._rows(X, y)
        if self.whiten:
            self._whitening, rows = white_rows(rows, self.whiten)
        return rows

    def _validated(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        return self._rows(X, y).original

    def _rng(self) -> np.random.Generator:
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):  # `default_rng` takes one from NumPy 2.2
            seed = seed.randint(2**31, size=4)
        try:
            return np.random.default_rng(seed)
        except (TypeError, ValueError):
            raise ValueError(
                "random_state must be None, a whole number of at least 0, a Generator or a "
                f"RandomState, not {seed!r}."
            ) from None

    def _checked(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        inputs: Array = validate_data(self, X, dtype=(np.float64, np.float32), reset=False)
        return inputs

    def _whitened(self, X: ArrayLike) -> Array:
        """Return new rows in the coordinates that `_fit` saw."""
        inputs = self._checked(X).astype(float, copy=False)
        return self._whitening.apply(inputs) if self._whitening else inputs

    def _unwhitened(self, directions: Array) -> Array:
        """Return the rows that read from x what `directions` read from the whitened x."""
        return directions @ self._whitening.matrix.T if self._whitening else directions

    def _components(self, directions: Array, count: int = 0) -> Array:
        """Return at least `count` orthonormal rows in the coordinates of X, led by `directions`."""
        return orthonormal_rows(self._unwhitened(directions), count)[1]

    def _network(self, link: Network, subspace: Subspace) -> Network:
        """Return x ↦ link(Π_V x) in the coordinates of X."""
        shift = self._whitening.shift if self._whitening else None
        return link.after(self._unwhitened(subspace.basis), shift)

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") and name not in _OF_THE_INPUT for name in vars(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Staged(Estimator):
    """An estimator that can be looked at while it trains. Subclasses write `_stages`."""

    def staged_fit(self, X: ArrayLike, y: ArrayLike) -> Iterator[int]:
        """Fit as `fit` does, and yield the steps taken so far. The model then holds that state."""
        with self._all_or_nothing():
            yield from self._stages(self._white(X, y))

    @abstractmethod
    def _stages(self, rows: Rows) -> Iterator[int]:
        """Learn from white rows as `_fit` does, and yield the steps so far."""


class Predicting(RegressorMixin, Estimator):  # type: ignore[misc]
    """An estimator whose `_fit` sets `predictor_` or `network_`."""

    def predict(self, X: ArrayLike) -> Array:
        """Return the predicted label of each row of X."""
        inputs = self._checked(X)
        return self.predictor_.predict(inputs)


class Projecting(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """An estimator whose `_fit` sets `components_`, which are orthonormal rows."""

    components_: Array

    def transform(self, X: ArrayLike) -> Array:
        """Return the coordinates of each row of X along `components_`."""
        inputs = self._checked(X)
        along = parallel.over_blocks(lambda rows: inputs[rows] @ self.components_.T, inputs)
        return np.concatenate(along)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _keep_fit(
        self, link: Link, subspace: Subspace, spare: Array | None = None, whitened: bool = True
    ) -> None:
        """Set `components_`, `n_found_`, `link_`, `predictor_` and, for a network, `network_`.

        The `link` reads coordinates in `subspace`, whose basis is in whitened coordinates or, if
        `whitened` is false, in those of X. Where that has fewer than `n_components` directions,
        `components_` goes on with the whitened rows `spare`, and then with arbitrary ones.
        """
        found = self._unwhitened(subspace.basis) if whitened else subspace.basis
        count = max(int(getattr(self, "n_components", None) or 0), len(found))
        rows = found if spare is None else np.vstack([found, self._unwhitened(spare)])[:count]
        mixing, self.components_ = orthonormal_rows(rows, count)
        shift = self.components_ @ self._whitening.shift if whitened and self._whitening else None
        self.n_found_ = len(found)
        self.link_ = link.after(mixing[: len(found)], shift)
        self.predictor_ = Predictor(self.link_, self.components_)
        self.__dict__.pop("network_", None)  # that of an earlier stage
        if isinstance(self.link_, Network) and self.link_.activation == "relu":
            self.network_ = self.link_.after(self.components_)


@dataclass(frozen=True, eq=False)
class Eigenpairs:
    """What a subspace method finds: its `eigenvalues`, best first, and its `vectors` as rows."""

    eigenvalues: Array
    vectors: Array


class SubspaceEstimator(Projecting):
    """A method that is told k and yields a subspace. Subclasses write `_directions`.

    With `student=True` it also predicts, by the shared student fitted on the frozen subspace.
    """

    n_components: int
    student: bool

    @abstractmethod
    def _directions(self, X: Array, y: Array, count: int) -> Eigenpairs: ...

    def _fit(self, rows: Rows) -> None:
        count = min(
            checks.whole("n_components", self.n_components, most=self.n_features_in_), rows.d
        )
        self._keep(self._directions(rows.X, rows.y, count), rows.X[:MAX_PAIRS], rows.y[:MAX_PAIRS])

    def _keep(self, found: Eigenpairs, X: Array, y: Array) -> None:
        """Record the directions, and fit the student on these whitened rows."""
        self.eigenvalues_ = found.eigenvalues
        self.components_ = self._components(found.vectors, int(self.n_components))
        if self.student:
            subspace = Subspace.spanned_by(found.vectors)
            z = subspace.coordinates(X)
            link = next(Fitted()(z, y, Context(subspace, z, rng=self._rng())))
            self.network_ = self._network(link, subspace)

    @available_if(lambda self: self.student)  # type: ignore[untyped-decorator]
    def predict(self, X: ArrayLike) -> Array:
        """Return the student's label for each row of X."""
        inputs = self._checked(X)
        return self.predictor_.predict(inputs)

    @available_if(lambda self: self.student)  # type: ignore[untyped-decorator]
    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the student's R² on the rows X and labels y, weighted by `sample_weight`."""
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))
