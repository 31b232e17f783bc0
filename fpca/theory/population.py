"""The joint law of a filter's weight and the relevant coordinates, and the moment M_h."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from fpca.core.context import Context
from fpca.core.filtering import Filter
from fpca.core.subspace import Subspace
from fpca.data.noise import OUTLIER_SCALE, GaussianNoise, LabelNoise, as_label_noise
from fpca.messages.quadrature import POINTS, Rule, gaussian_rule
from fpca.numerics.types import Array
from fpca.teachers import Teacher


@dataclass(frozen=True, eq=False)
class Population:
    """The law of a scalar w, with the second moment of s = Π_U x at each of its values.

    Attributes
    ----------
    values, mass
        The atoms of w in ascending order, and their probabilities.
    scatter
        E[ssᵀ | w], of shape (atoms, k, k).
    bounded_below, bounded_above
        Whether w has a bound on that side.
    """

    values: Array
    mass: Array
    scatter: Array
    bounded_below: bool = True
    bounded_above: bool = True

    @classmethod
    def pooled(
        cls,
        values: Array,
        s: Array,
        mass: Array,
        spacing: float = 1 / 32,
        ranked_by: Array | None = None,
    ) -> "Population":
        """Return the law of `values`, which stand at the points s with the weights `mass`.

        Neighbouring values share an atom that is `spacing` wide in the logit of their rank, so
        atoms are finest in the tails. Equal values are never parted. Ranks are counted in `mass`,
        or in the probabilities `ranked_by` if they are given.
        """
        order = np.argsort(values, kind="stable")  # quick on values that are nearly in order
        values, s, mass = values[order], s.take(order, axis=0), mass[order]
        starts = np.flatnonzero(np.r_[True, np.diff(values) > 0])
        if len(starts) > 8 / spacing:
            each = np.add.reduceat(mass if ranked_by is None else ranked_by[order], starts)
            rank = special.logit((np.cumsum(each) - each / 2).clip(1e-9, 1 - 1e-9))
            starts = starts[np.unique(np.floor(rank / spacing), return_index=True)[1]]
        pooled = np.add.reduceat(mass, starts)
        parts = np.split(s * np.sqrt(mass)[:, None], starts[1:])
        scatter = np.array([part.T @ part for part in parts]) / pooled[:, None, None]
        return cls(np.add.reduceat(mass * values, starts) / pooled, pooled, scatter)

    def __neg__(self) -> "Population":
        flipped = -self.values[::-1], self.mass[::-1], self.scatter[::-1]
        return Population(*flipped, self.bounded_above, self.bounded_below)

    def weighted_scatter(self, of_values: Array) -> Array:
        """Return E[f(w)·ssᵀ], given f at each atom."""
        return np.tensordot(self.mass * of_values, self.scatter, 1)


def population(
    teacher: Teacher,
    filter: Filter,
    noise: float | LabelNoise = 0.0,
    size: int = POINTS,
    seed: int = 0,
) -> Population:
    """Return the joint law of the weight h(y) and the coordinates of x in U.

    The `filter` is h. `size` is the number of quadrature points, and `seed` shifts them.
    """
    return populations(teacher, noise, size, seed)(filter)


def populations(
    teacher: Teacher, noise: float | LabelNoise = 0.0, size: int = POINTS, seed: int = 0
) -> Callable[[Filter], Population]:
    """Return `population` as a function of the filter alone, which labels the points only once."""
    noise = as_label_noise(noise)
    rule, y = labelled_rule(teacher.sample, teacher.k, noise, size, seed)
    order = np.argsort(y)
    rule, y = Rule(rule.points[order], rule.mass[order]), y[order]
    context = Context(Subspace.zero(teacher.d), rule.points[:, :0], rule.sample(y))
    places = np.searchsorted(y, context.sample)
    # The labels count as unbounded on a side where the rule's outermost points set new extremes.
    inner = y[rule.mass > 1e-6 * rule.mass.max()]
    is_open = np.abs([y[0] - inner[0], y[-1] - inner[-1]]) > 0.05 * np.ptp(inner)
    is_open |= bool(noise.noise or noise.outliers)
    far = np.abs(y).max() * np.array([-1.0, 1.0])
    outside = Context(context.subspace, rule.points[:2, :0], context.sample)

    def of(filter: Filter) -> Population:
        law = Population.pooled(_weights(filter, y, context, places), rule.points, rule.mass)
        # A filter is unbounded if it keeps growing on a side where the labels are unbounded.
        with np.errstate(over="ignore"):
            near, further = (np.asarray(filter(far * x, outside), dtype=float) for x in (1e3, 1e6))
        slack = 0.01 * np.ptp(law.values)
        below = np.all(further[is_open] >= min(near.min(), law.values[0]) - slack)
        above = np.all(further[is_open] <= max(near.max(), law.values[-1]) + slack)
        return Population(law.values, law.mass, law.scatter, bool(below), bool(above))

    return of


def _weights(filter: Filter, y: Array, context: Context, places: Array) -> Array:
    """Return the filter's weight for each label y of a quadrature rule.

    These labels are not equally likely. A filter that takes a statistic from its argument, such
    as `residual.std()`, is therefore applied to the context's fair sample, and interpolated.
    `places` holds the index in y of each label of that sample.
    """
    weights, fair = (np.asarray(filter(one, context), dtype=float) for one in (y, context.sample))
    if np.allclose(weights[places], fair):
        return weights
    return np.interp(y, context.sample, fair)


def population_moment(
    teacher: Teacher,
    filter: Filter,
    noise: float | LabelNoise = 0.0,
    found: Subspace | None = None,
    size: int = POINTS,
) -> Array:
    """Return the d × d matrix Π_V⊥ · E[h(y − F(Π_V x))·(xxᵀ − I)] · Π_V⊥, with V = `found`.

    Without V this is M_h. The other parameters are those of `population`.
    """
    found = found or Subspace.zero(teacher.d)
    span, rule, residual = residuals(teacher, found, noise, size)
    s = rule.points
    context = Context(found, s @ found.coordinates(span.basis), rule.sample(residual))
    weights = rule.mass * filter(residual, context)
    frame = found.reject(span.basis)
    return frame.T @ ((s.T * weights) @ s - weights.sum() * np.eye(span.dim)) @ frame


def residuals(
    teacher: Teacher, found: Subspace, noise: float | LabelNoise = 0.0, size: int = POINTS
) -> tuple[Subspace, Rule, Array]:
    """Return U + V, a rule over it, and the residual y − F(Π_V x) at each of the rule's points."""
    span = Subspace.spanned_by(np.vstack([teacher.subspace.basis, found.basis]))
    relevant = teacher.subspace.coordinates
    rule, residual = labelled_rule(
        lambda s, rng: teacher.sample(s @ relevant(span.basis), rng), span.dim, noise, size
    )
    if found.dim:
        residual -= teacher.label(rule.points @ relevant(span.basis - found.reject(span.basis)))
    return span, rule, residual


def labelled_rule(
    label: Callable[[Array, np.random.Generator], Array],
    dims: int,
    noise: float | LabelNoise,
    size: int = POINTS,
    seed: int = 0,
) -> tuple[Rule, Array]:
    """Return a rule over `dims` coordinates, and the label at each point, with its noise.

    If there are outliers, they are the second half of the points.
    """
    noise = as_label_noise(noise)
    rule = gaussian_rule(dims + bool(noise.noise or noise.outliers), size, seed)
    s, mass, spare = rule.points[:, :dims], rule.mass, rule.points[:, -1]
    shaped = spare
    if noise.noise and noise.law != GaussianNoise():
        draws = np.sort(noise.law.draw(len(s), np.random.default_rng(seed)))
        shaped = draws[(special.ndtr(spare) * (len(s) - 1)).round().astype(int)]
    y = label(s, np.random.default_rng([seed, 1])) + noise.noise * shaped
    if noise.outliers:
        s, y = np.r_[s, s], np.r_[y, OUTLIER_SCALE * spare]
        mass = np.r_[(1 - noise.outliers) * mass, noise.outliers * mass]
    return Rule(s, mass), y
