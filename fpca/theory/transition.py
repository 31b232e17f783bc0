"""What one filtered moment achieves when n and d are large, with δ = n/d fixed.

The formulas are those of Lu and Li (2020), and of Kovačević, Zhang and Mondelli (2025) for k > 1.
With w = h(y), put ψ(a) = a·(1/δ + E[w/(a − w)]) for a > sup w. The bulk of mean(w·xxᵀ) ends at
the least value of ψ. To the right of that point, an outlier ψ(a) stands wherever ψ(a) is an
eigenvalue of R(a) = E[a·w·ssᵀ/(a − w)]. The results refer to M_h, whose eigenvalues are
smaller by E w.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from fpca.core.edge import LOG_RANGE, Bulk
from fpca.core.filtering import AnyFilter, members
from fpca.data.noise import LabelNoise
from fpca.messages.quadrature import FEW_POINTS
from fpca.numerics import checks
from fpca.teachers import Teacher
from fpca.theory.population import Population, population

MAX_K = 32
"""No overlap is predicted above this k, since the theory and its quadrature need a small k."""
_RATIO_RANGE = (1e-3, 1e15)
_STRIDE = 0.5  # in t, of the search for the first outlier


@dataclass(frozen=True)
class Outlier:
    """An `eigenvalue` of M_h that has left the bulk.

    Its `gap` is its distance beyond the noise edge, and its `overlap` is the squared length of its
    eigenvector's projection on U.
    """

    eigenvalue: float
    gap: float
    overlap: float


def noise_edge(law: Population, ratio: float) -> float:
    """Return the upper end of the bulk of M_h's empirical spectrum at n/d = `ratio`."""
    curve = _Curve(law, ratio)
    return curve.psi(curve.turning_point()) - float(law.mass @ law.values)


def outliers(law: Population, ratio: float) -> list[Outlier]:
    """Return the eigenvalues that leave the bulk at n/d = `ratio`, the furthest first."""
    found = [outlier for sign, end in _ends(law) for outlier in _upper_outliers(end, ratio, sign)]
    return sorted(found, key=lambda outlier: -outlier.gap)


def critical_ratio(law: Population) -> float:
    """Return δ_c, the least n/d at which an eigenvalue leaves the bulk, or infinity."""
    return min((_upper_critical_ratio(end) for _, end in _ends(law)), default=math.inf)


def predicted_overlap(
    teacher: Teacher,
    filter: AnyFilter,
    n: int,
    noise: float | LabelNoise = 0.0,
    n_components: int | None = None,
) -> float | None:
    """Return the `overlap` that `Spectral` tends to, or None where the theory does not apply.

    It applies to Gaussian inputs, and to a single `filter` that is bounded above. From `n` samples,
    the method is asked for `n_components` directions, which are by default the teacher's k.
    """
    filters = members(filter)
    if len(filters) > 1 or teacher.k > MAX_K:
        return None
    law = population(teacher, filters[0], noise, FEW_POINTS)
    if not law.bounded_above:
        return None
    count = int(n_components or teacher.k)
    leading = outliers(law, n / teacher.d)[:count]
    return sum(outlier.overlap for outlier in leading) / max(count, teacher.k)


class _Curve(Bulk):
    """The curve ψ together with the matrix R, as functions of t = log(a − sup w)."""

    def __init__(self, law: Population, ratio: float) -> None:
        if not law.bounded_above:
            raise ValueError("The filter is not bounded above, so the bulk has no upper edge.")
        super().__init__(law.values, law.mass, checks.positive("n/d", ratio))
        self.law = law

    def excess(self, t: float, index: int) -> float:
        """Return by how much the eigenvalue `index` of R(a)/a exceeds ψ(a)/a."""
        a, share = self.pole(t)
        return float(np.linalg.eigvalsh(self.law.weighted_scatter(share))[index]) - self.psi(t) / a

    def overlap(self, t: float, index: int) -> float:
        """Return the squared overlap of the outlier that this root and eigenvalue give."""
        share = self.pole(t)[1]
        u = np.linalg.eigh(self.law.weighted_scatter(share))[1][:, index]
        slope = self.slope(t)
        return slope / (slope + float(u @ self.law.weighted_scatter(share**2) @ u))


def _ends(law: Population) -> list[tuple[int, Population]]:
    """Return each end at which the bulk has an edge, as a sign and the law with that end on top."""
    return [(1, law)] * law.bounded_above + [(-1, -law)] * law.bounded_below


def _upper_critical_ratio(law: Population) -> float:
    """Return the least n/d at which an eigenvalue leaves the top of the bulk.

    Each t is the turning point of ψ at one n/d, which grows with t. An outlier may return to the
    bulk as n/d grows, so the search walks upwards to the first t that has one.
    """
    curve, (least, most) = _Curve(law, 1.0), _RATIO_RANGE

    def ratio(t: float) -> float:
        return 1 / max(float(law.mass @ curve.pole(t)[1] ** 2), 1e-300)

    def margin(t: float) -> float:
        share = curve.pole(t)[1]
        top = np.linalg.eigvalsh(law.weighted_scatter(share))[-1]
        return float(top - law.mass @ (share + share**2))

    for low, high in itertools.pairwise(np.arange(*LOG_RANGE, _STRIDE)):
        if least <= ratio(high) <= most and margin(high) > 0:
            return max(least, ratio(optimize.brentq(margin, low, high) if margin(low) < 0 else low))
    return math.inf


def _upper_outliers(law: Population, ratio: float, sign: int) -> Iterable[Outlier]:
    curve = _Curve(law, ratio)
    start = curve.turning_point()
    for index in range(law.scatter.shape[1]):
        if curve.excess(start, index) > 0 > curve.excess(LOG_RANGE[1], index):
            root = optimize.brentq(curve.excess, start, LOG_RANGE[1], args=(index,))
            eigenvalue = sign * (curve.psi(root) - float(law.mass @ law.values))
            yield Outlier(
                eigenvalue, curve.psi(root) - curve.psi(start), curve.overlap(root, index)
            )
