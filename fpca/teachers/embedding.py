"""From a link to a teacher: the link is checked, scaled and placed in R^d."""

import math
from collections.abc import Callable

import numpy as np

from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.numerics import checks
from fpca.numerics.types import Array
from fpca.teachers import links
from fpca.teachers.directions import used_directions
from fpca.teachers.links import Draw, Function
from fpca.teachers.teacher import Teacher

MAX_K = 128
"""The most coordinates that a link given as a function may read."""
_LARGEST = 1e100  # labels that keep their units stay within this factor of 1, for their squares
_TO_DRAW = "For random labels, give E[y | z] as the link, and pass draw=lambda z, rng: … to embed."


def embed(
    link: Network | Callable[[Array], Array],
    d: int,
    rng: np.random.Generator,
    *,
    k: int | None = None,
    draw: Draw | None = None,
    scaled: bool = True,
    lipschitz: float | None = None,
    mean: float | None = None,
    second_moment: float | None = None,
    description: str = "",
) -> Teacher:
    """Scale `link` to E F² = 1 and place it in R^d by a random orthonormal frame.

    Directions on which the labels do not depend are dropped, so sign(z₁ + z₂) gives k = 1. A move
    along such a direction changes no label by 1e-5 of their standard deviation. A link in single
    precision is too rough for that test, and loses only the coordinates that it never reads.

    A link is refused if it is random, depends on the other rows, is not the mean of `draw`, or
    varies by less than 1e-9 of its size. So is one that leaves its usual value on fewer than 1 in
    1,000 inputs, since a constant could then pass for a perfect fit on the test rows.

    Parameters
    ----------
    link
        A `Network`, or any function from rows of shape (n, k) to n numbers, each of which depends
        on its own row alone. A subclass of `Network` counts as a function: it is called as it
        stands, and its weights are not read.
    d, rng
        The dimension of the inputs, and the generator that draws the frame.
    k
        The number of coordinates that the link reads, up to 128. A network knows its own.
    draw
        Takes z and a generator, and returns random training labels whose mean is the link. Such a
        teacher is not scaled, so that classes and counts keep their values. Its link may be
        constant, if z sets only the spread of the labels, and the test loss is then a share of
        Var y. If it calls the generator once, a smaller training set begins a larger one.
    scaled
        Whether to scale the link. If not, the labels keep its own scale, and `noise` is in that.
    lipschitz
        The link's Lipschitz constant before scaling, where it is known exactly.
    mean, second_moment
        Its E F and E F² before scaling, where they are known exactly.
    description
        A few words on the link, which are logged with each run.
    """
    given = _checked(link, k, may_be_flat=bool(draw))
    if keeps_scale := bool(draw) or not scaled:
        check_size(given)
    # A power of two brings any link near 1 without round-off, so that its squares stay finite.
    unit = 1.0 if keeps_scale else _unit(given)
    reduced, drawn = _on_used_directions(given.scaled(unit), draw)
    if mean is None or second_moment is None:
        centre, variance, square = links.moments(reduced)
    if mean is not None:
        centre = mean * unit
    if second_moment is not None:
        square = second_moment * unit * unit
        variance = checks.positive("second_moment − mean²", square - centre**2)
    if drawn and _is_flat(reduced):  # Var F is 0, so the test loss is a share of Var y
        variance = float(drawn(links.probe_points(drawn.inputs), np.random.default_rng(1)).var())
    scale = 1.0 if keeps_scale else 1 / math.sqrt(square)
    return Teacher(
        link=reduced.scaled(scale),
        subspace=frame(reduced.inputs, d, rng),
        mean=centre * scale,
        variance=variance * scale**2,
        draw=drawn,
        exact_lipschitz=lipschitz and lipschitz * unit * scale,
        description=description,
    )


def frame(k: int, d: int, rng: np.random.Generator) -> Subspace:
    """Return k random orthonormal directions of R^d."""
    if checks.whole("d", d) < k:
        raise ValueError(f"d={d} is less than the teacher's k={k}: set d to at least {k}.")
    return Subspace.random(k, int(d), rng)


def on_row_space(network: Network) -> tuple[Network, Subspace]:
    """Return the network as a function of coordinates in U, its first layer's row space, and U."""
    rows = Subspace.spanned_by(network.weights[0])
    if rows.dim in (0, network.inputs):
        return network, Subspace(np.eye(network.inputs))
    return network.after(rows.basis.T), rows


def check_size(link: Network | Function) -> None:
    """Refuse a link that is to keep its units, if they are too large or too small to square."""
    if not 1 / _LARGEST < (unit := _unit(link)) < _LARGEST:
        raise ValueError(
            f"Its labels are of the size {1 / unit:.0e}, and they are not scaled. Their squares "
            "would leave the range of floating point: bring them nearer to 1."
        )


def _unit(link: Network | Function) -> float:
    """Return the power of two that brings the link's largest values near 1."""
    largest = np.abs(link(links.probe_points(link.inputs))).max()
    return math.ldexp(1, min(1 - math.frexp(largest)[1], 1023))


def _is_flat(link: Network | Function) -> bool:
    return not np.ptp(link(np.vstack([links.probe_points(link.inputs) * s for s in (1, 3, 10)])))


def _checked(
    link: Network | Callable[[Array], Array], k: int | None, may_be_flat: bool
) -> Network | Function:
    """Return the link in a form that knows its k, once it is known that a fit can be scored."""
    inputs = getattr(link, "inputs", k)
    if inputs is None or not callable(link):
        raise ValueError(
            "embed takes a Network, or a function with its number of coordinates, as in "
            "embed(lambda z: z[:, 0] * z[:, 1], d, rng, k=2)."
        )
    if k not in (None, inputs):
        raise ValueError(f"The link reads {inputs} coordinates, but k={k}.")
    checked: Network | Function
    if type(link) is Network:
        checked = link
    else:
        checked = Function(link, checks.whole("k", inputs, most=MAX_K))
        _check_row_by_row(checked)
    if not (may_be_flat and _is_flat(checked)) and (flaw := links.flaw(checked)):
        raise ValueError(f"The link {flaw}.")
    return checked


def _check_row_by_row(link: Function) -> None:
    """Refuse a link whose value at a row is random, or depends on the other rows."""
    z = links.probe_points(link.inputs)
    y = link(z)
    if np.abs(link(z) - y).max() > 1e-9 * np.ptp(y):
        raise ValueError(f"The link gives different labels for the same z. {_TO_DRAW}")
    # Lopsided batches move any statistic of the batch. The margin lets single precision pass.
    order, margin = np.argsort(y, kind="stable"), 1e-4 * np.ptp(y) + 1e-6 * np.abs(y).max()
    for rows in (order[::-1], order[: len(y) // 2], order[:3], order[-3:]):
        if np.abs(link(z[rows]) - y[rows]).max() > margin:
            raise ValueError(
                "The link's label for a row depends on the other rows, or on its place among them. "
                f"Use fixed numbers in place of the batch's mean, spread or ranks. {_TO_DRAW}"
            )


def _on_used_directions(
    link: Network | Function, draw: Draw | None
) -> tuple[Network | Function, Function | None]:
    """Return the link and the `draw` without the directions on which neither depends."""
    used = on_row_space(link)[1].basis if isinstance(link, Network) else used_directions(link)
    drawn = draw and Function(draw, link.inputs, name="function draw")
    if drawn:
        z = np.tile(links.probe_points(link.inputs), (8, 1))
        y = _checked_labels(drawn, z, link(z))
        used = _with_those_of(drawn, used[:0] if _is_flat(link) else used, z, y)
        if not len(used):
            raise ValueError(
                "Neither the link nor draw depends on z, so there is nothing to learn."
            )
    if len(used) == link.inputs:
        return link, drawn
    return link.after(used.T), drawn and drawn.after(used.T)


def _with_those_of(draw: Function, used: Array, z: Array, y: Array) -> Array:
    """Return the `used` directions and those that `draw` reads too, whose labels at z are y.

    The spread of the labels may depend on a coordinate that their mean ignores.
    """

    def changes(moved: Array) -> bool:
        return bool(np.abs(draw(moved, np.random.default_rng(1)) - y).max() > 1e-4 * y.std())

    if not changes(z @ used.T @ used):
        return used
    axes = np.eye(draw.inputs)
    both = np.vstack([used, *(e for e in axes if not (used @ e).any() and changes(z * (1 - e)))])
    return axes if len(both) == len(axes) or changes(z @ both.T @ both) else both


def _checked_labels(draw: Function, z: Array, means: Array) -> Array:
    """Return labels drawn at z, or refuse a `draw` that no seed repeats or that has other means."""
    y, again = (draw(z, np.random.default_rng(1)) for _ in range(2))
    if not np.array_equal(y, again):
        raise ValueError("draw must take all its randomness from its second argument, rng.")
    # If the link is the mean, what is left of y is uncorrelated with every function of z.
    for feature in (np.ones(len(z)), means - means.mean(), *z.T):
        terms = (y - means) * feature / feature.std() if np.ptp(feature) else y - means
        if abs(terms.mean()) > 6 * terms.std() / math.sqrt(len(z)) + 1e-3 * means.std():
            raise ValueError(
                "The link must be E[y | z], but the labels from draw have another mean. For "
                "labels ±1 with P(y = 1) = p(z), the link is 2·p(z) − 1."
            )
    return y
