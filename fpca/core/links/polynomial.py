"""Polynomials of several variables, in the basis that is orthonormal under N(0, I)."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fpca.core.links.trainable import Evaluation, Trainable
from fpca.numerics.types import Array


class HermiteBasis:
    """The products of normalised Hermite polynomials in k variables, up to a total `degree`.

    Attributes
    ----------
    powers
        The degree of each product in each variable. Lower total degrees come first.
    """

    def __init__(self, k: int, degree: int) -> None:
        self.k, self.degree = k, degree
        terms = [
            term
            for total in range(degree + 1)
            for term in itertools.combinations_with_replacement(range(k), total)
        ]
        place = {term: i for i, term in enumerate(terms)}
        self.powers = np.array([[term.count(j) for j in range(k)] for term in terms])
        lower = [term for term in terms if len(term) < degree]
        # The derivative of He_q is q·He_(q−1), so it moves each coefficient down by one place.
        self._raised = np.array([[place[tuple(sorted((*t, j)))] for t in lower] for j in range(k)])
        self._factors = np.sqrt(self.powers[: len(lower)].T + 1)

    def __call__(self, columns: Array) -> Array:
        """Return each product at each of the `columns`, in the shape (products, n)."""
        table = np.ones((self.degree + 1, *columns.shape), columns.dtype)
        table[1] = columns
        for q in range(1, self.degree):
            table[q + 1] = (columns * table[q] - math.sqrt(q) * table[q - 1]) / math.sqrt(q + 1)
        features = table[self.powers[:, 0], 0]
        for j in range(1, self.k):
            features *= table[self.powers[:, j], j]
        return features

    def gradients(self, coefficients: Array, features: Array) -> Array:
        """Return the gradient at the columns that gave `features`, in the shape (k, n).

        `coefficients` is one vector, or one row for each column.
        """
        lowered = coefficients[..., self._raised] * self._factors.astype(features.dtype)
        lower = features[: self._raised.shape[1]]
        return lowered @ lower if lowered.ndim == 2 else np.einsum("nkp,pn->kn", lowered, lower)


hermite_basis = cache(HermiteBasis)


@dataclass(frozen=True, eq=False)
class Polynomial(Trainable):
    """The link z ↦ p(matrix · z + bias).

    Parameters
    ----------
    coefficients
        Those of p in `hermite_basis(len(matrix), degree)`.
    degree
        The total degree of p, which is at least 1.
    matrix, bias
        The affine map that p reads.
    """

    coefficients: Array
    degree: int
    matrix: Array
    bias: Array

    @classmethod
    def zero(cls, k: int, degree: int) -> "Polynomial":
        """Return the polynomial in k coordinates whose coefficients are all zero."""
        return cls(np.zeros(math.comb(k + degree, k)), degree, np.eye(k), np.zeros(k))

    @property
    def inputs(self) -> int:
        return int(self.matrix.shape[1])

    @property
    def parameters(self) -> Array:
        return self.coefficients

    @property
    def groups(self) -> Array:
        return hermite_basis(len(self.matrix), self.degree).powers.sum(axis=1)

    def with_parameters(self, parameters: Array) -> "Polynomial":
        return Polynomial(parameters, self.degree, self.matrix, self.bias)

    def at(self, columns: Array, rounding: float = 0.0, own: Array | None = None) -> Evaluation:
        basis, dtype = hermite_basis(len(self.matrix), self.degree), columns.dtype
        matrix = self.matrix.astype(dtype)
        features = basis(matrix @ columns + self.bias[:, None].astype(dtype))
        if own is None:
            weights = self.coefficients.astype(dtype)
            values = weights @ features
        else:
            weights, values = own, np.einsum("np,pn->n", own, features)
        return Evaluation(
            values, lambda: matrix.T @ basis.gradients(weights, features), lambda: features
        )

    def balanced(self, projection: Array, idle: float) -> tuple["Polynomial", Array]:
        """Return the same function in the Hermite basis of z itself, and the same projection."""
        if np.array_equal(self.matrix, np.eye(self.inputs)) and not self.bias.any():
            return self, projection
        zero = Polynomial.zero(self.inputs, self.degree)
        probes = np.random.default_rng(0).standard_normal((self.inputs, 3 * len(zero.parameters)))
        features = zero.at(probes).jacobian()
        values = features @ self.at(probes).values
        return zero.moved(np.linalg.solve(features @ features.T, values)), projection

    def finished(self, tolerance: float = 0.0) -> "Polynomial":
        return self

    def after(self, matrix: Array, shift: Array | None = None) -> "Polynomial":
        first = self.matrix @ matrix
        bias = self.bias if shift is None else self.bias - first @ shift
        return replace(self, matrix=first, bias=bias)

    def scaled(self, factor: float, offset: float = 0.0) -> "Polynomial":
        """Return the link factor · self + offset."""
        coefficients = factor * self.coefficients
        coefficients[0] += offset
        return replace(self, coefficients=coefficients)

    def arrays(self) -> dict[str, Array]:
        """Return the named arrays from which `from_arrays` builds the link again."""
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Polynomial":
        """Build the link from the result of `arrays`."""
        return cls(arrays["coefficients"], int(arrays["degree"]), arrays["matrix"], arrays["bias"])
