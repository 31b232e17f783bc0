"""The filtered tensor T = mean of h·He_q(x), and the directions that it holds.

An unfolding gives rough directions from about d^(q/2) rows, and power iteration then sharpens
them (Richard and Montanari, 2014). The tensor itself, with its d^q entries, is never stored.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fpca.core.links.polynomial import hermite_basis
from fpca.core.tensor.pairs import filter_products, slot_products
from fpca.core.tensor.unfolding import largest_array, leading_slots
from fpca.numerics import checks, parallel
from fpca.numerics.types import Array

MAX_ORDER = 8
MAX_ENTRIES = 2**22
"""The most entries of an array that holds a part of a tensor."""
SPARE = 2
"""How many directions the iteration carries beyond those wanted. A weak one may emerge in them."""
_MIXTURES = 3  # the best mixture of filters is itself rough, so the next ones are unfolded too
_MAX_TERMS = 2048  # beyond this many coefficients, the iteration costs more than it gains
_STEPS, _SETTLED, _DAMPING = 20, 1e-4, 0.3
_CLIP = 4.5  # a row further out than this would own a polynomial of high degree
_BLOCK_ENTRIES = 2**17


@dataclass(frozen=True, eq=False)
class Spike:
    """A part of a tensor: one polynomial of a few directions, seen by one mixture of the filters.

    Parameters
    ----------
    directions
        Orthonormal rows.
    order
        The degree q of every term of the polynomial.
    coefficients
        The polynomial, as a unit vector in `hermite_basis(len(directions), order)`.
    mixture
        A unit vector with one entry for each filter.
    size
        The correlation of the polynomial with that mixture, in standard errors.
    """

    directions: Array
    order: int
    coefficients: Array
    mixture: Array
    size: float

    def __call__(self, X: Array) -> Array:
        """Return the polynomial's value at each row of X."""
        basis = hermite_basis(len(self.directions), self.order)
        return self.coefficients @ basis((self.directions @ X.T).clip(-_CLIP, _CLIP))

    @property
    def slopes(self) -> Array:
        """The mean outer product of the polynomial's gradient, whose trace is the order."""
        basis = hermite_basis(len(self.directions), self.order)
        lowered = basis.gradients(self.coefficients, np.eye(len(self.coefficients)))
        return lowered @ lowered.T

    def axes(self) -> tuple[Array, Array]:
        """Return the eigenvalues of `slopes` and their directions in R^d, the largest first.

        Each value is lowered by what the noise of the coefficients adds to it.
        """
        values, vectors = np.linalg.eigh(self.slopes)
        terms = math.comb(len(values) + self.order - 1, self.order)
        noise = terms / max(self.size**2, terms) * self.order / len(values)
        return values[::-1] - noise, vectors.T[::-1] @ self.directions


class Tensor:
    """The tensors mean(h·He_q(x)) of one filter h or of several.

    Parameters
    ----------
    X
        White rows.
    weights
        The centred weights h, with a column for each filter.
    order
        q.
    """

    def __init__(self, X: Array, weights: Array, order: int) -> None:
        # Single precision halves the time, and its error is far below that of sampling.
        self.X, self.weights = X.astype(np.float32, copy=False), weights.astype(np.float32)
        self.order, (self.n, self.d) = order, X.shape

    def unfolded(self, count: int) -> tuple[Array, Array]:
        """Return the `count` leading values of an unfolding, and its directions as rows.

        The values are singular values, or eigenvalues where the unfolding is square.
        """
        weights, pairs = self.weights, _paired_rows(self.d, self.order)
        if weights.shape[1] > 1:
            products = filter_products(self.X[:pairs], weights[:pairs], self.order)
            sizes, mixtures = (part[..., ::-1] for part in np.linalg.eigh(products))
            shares = (sizes / sizes[0]).clip(0) if sizes[0] > 0 else np.ones(len(sizes))
            weights = weights @ (mixtures * np.sqrt(shares))[:, :_MIXTURES].astype(np.float32)
        if not _by_pairs(self.n, self.d, self.order, self.weights.shape[1]):
            return leading_slots(self.X, weights[:, 0], self.order, count)
        squares, vectors = np.linalg.eigh(slot_products(self.X, weights, self.order))
        values = np.sign(squares) * np.sqrt(math.factorial(self.order) * np.abs(squares))
        return values[::-1][:count], vectors.T[::-1][:count]

    def leading(self, count: int) -> tuple[Array, Array]:
        """Return the values of `unfolded`, with its directions sharpened by power iteration."""
        width = min(count + SPARE, self.d)
        if self.order == 2 or not can_sharpen(width, self.order):
            return self.unfolded(count)
        values, rough = self.unfolded(width)
        return values[:count], self.sharpened(rough).axes()[1][:count]

    def sharpened(self, directions: Array) -> Spike:
        """Return the spike to which power iteration leads from these orthonormal `directions`.

        Each step finds the polynomial and the mixture that correlate best, and moves the directions
        along the gradient of that correlation. As in approximate message passing, each row's
        coordinates z leave out its own pull on the directions. Otherwise a spare direction would
        fit the noise of a few rows, and crowd out the true ones.
        """
        W, norms = directions.astype(np.float32), np.vecdot(self.X, self.X)
        z, identity = parallel.times(self.X, W.T).T, np.eye(len(W), dtype=np.float32)
        lower = hermite_basis(len(W), self.order - 1)
        basis = hermite_basis(len(W), self.order)
        for _ in range(_STEPS):
            size, spike = self._best_spike(W, z)
            if not size:
                break
            slopes = [basis.gradients(spike.coefficients, lower(part)) for _, part in self._cut(z)]
            pulls = np.hstack(slopes) * (self.weights @ spike.mixture / size)
            moved = parallel.transposed_times(self.X, pulls.T)
            # Within W the gradient of He_q is not that of x^⊗q, but it follows from the polynomial.
            within = spike.slopes.astype(np.float32) + _DAMPING * identity - pulls @ z.T
            turn, lengths, new = np.linalg.svd(moved.T + within @ W, full_matrices=False)
            if len(W) - np.sum((new @ W.T) ** 2) < _SETTLED:
                break
            z = parallel.times(self.X, moved).T - pulls * norms + within @ z
            W, z = new, (turn / lengths).T @ z
        return spike

    def _best_spike(self, W: Array, z: Array) -> tuple[float, Spike]:
        """Return the largest sum over the rows of a mixture times a polynomial of z, and both."""
        basis = hermite_basis(len(W), self.order)
        first = _terms(len(W), self.order - 1)
        sums = sum(basis(part)[first:] @ self.weights[rows] for rows, part in self._cut(z))
        polynomials, sizes, mixtures = np.linalg.svd(sums, full_matrices=False)
        coefficients = np.pad(polynomials[:, 0], (first, 0))
        size, error = float(sizes[0]), float(np.linalg.norm(self.weights @ mixtures[0])) or 1.0
        return size, Spike(W.astype(float), self.order, coefficients, mixtures[0], size / error)

    def _cut(self, z: Array) -> Iterator[tuple[slice, Array]]:
        """Yield blocks of rows, with their clipped coordinates, whose features stay in cache."""
        step = max(256, _BLOCK_ENTRIES // _terms(len(z), self.order))
        for start in range(0, self.n, step):
            rows = slice(start, start + step)
            yield rows, z[:, rows].clip(-_CLIP, _CLIP)


def checked_order(order: object, d: int) -> int:
    """Return the setting `order`, or refuse one whose tensor in R^d would not fit in memory."""
    q = checks.whole("order", order, least=2, most=MAX_ORDER)
    if largest_array(d, q) > MAX_ENTRIES:
        most = int(MAX_ENTRIES ** (1 / math.log2(largest_array(2, q))))
        raise ValueError(
            f"A tensor of order {q} is limited to d ≤ {most:,}, not d={d}, since it would not fit "
            "in memory. Use a lower order or fewer columns."
        )
    return q


def can_sharpen(width: int, order: int) -> bool:
    """Return whether a polynomial of this `order` in `width` directions is small enough to fit."""
    return _terms(width, order) <= _MAX_TERMS


def memory(n: int, d: int, order: int, count: int, filters: int = 1) -> int:
    """Return the bytes that `Tensor.leading(count)` needs, with a copy of the rows."""
    width = count + SPARE
    arrays = 8 * largest_array(d, order) * (40 + 4 * width)
    return n * (4 * d + 32 * width + 24 * filters) + arrays + 16 * _MAX_TERMS**2


def operations(n: int, d: int, order: int, count: int, filters: int) -> float:
    """Return about how many arithmetic operations `Tensor.leading(count)` takes."""
    one_pass = min(n, _paired_rows(d, order)) ** 2 * (2.0 * d + 100)
    unfolding = 300.0 * n * largest_array(d, order)
    iteration = _STEPS * n * (4 * (count + SPARE) * d + 100 * _terms(count + SPARE, order))
    unfolding = one_pass if _by_pairs(n, d, order, filters) else unfolding
    return one_pass * (filters > 1) + unfolding + iteration


def _terms(k: int, degree: int) -> int:
    return math.comb(k + degree, degree)


def _paired_rows(d: int, order: int) -> int:
    """Return the most rows whose pairs are summed. With more, time must be linear in n."""
    return max(4096, int(24 * d ** (order / 2)))


def _by_pairs(n: int, d: int, order: int, filters: int) -> bool:
    """Return whether to sum over pairs. One square unfolding does as well in less time."""
    return n <= _paired_rows(d, order) and (order % 2 == 1 or filters > 1)
