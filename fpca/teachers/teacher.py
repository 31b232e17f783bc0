"""A teacher, which is a function of k coordinates, and the places in R^d where they may lie."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.numerics import checks
from fpca.numerics.types import Array
from fpca.teachers.links import ROUND_OFF, Function, probe_points


@dataclass(frozen=True, eq=False)
class Teacher:
    """The function F(x) = link(Π_U x), which gives each input its clean label.

    Use `embed` to make one from a link.

    Parameters
    ----------
    link
        The function of the k coordinates z. Where labels are random, it is E[y | z].
    subspace
        U, the k directions of R^d on which F depends.
    mean, variance
        E F and Var F under N(0, I). The test loss is a share of Var F.
    draw
        None, or the function of z and a generator that draws random training labels.
    exact_lipschitz
        The Lipschitz constant Λ of the link, where it is known.
    description
        A few words on the link, which are logged with each run.
    is_placed
        Whether U was chosen, and is not a uniformly random frame.
    """

    link: Network | Function
    subspace: Subspace
    mean: float
    variance: float
    draw: Function | None = None
    exact_lipschitz: float | None = None
    description: str = ""
    is_placed: bool = False

    @property
    def k(self) -> int:
        """The number of directions on which F depends."""
        return self.subspace.dim

    @property
    def d(self) -> int:
        """The dimension of the inputs."""
        return int(self.subspace.basis.shape[1])

    @property
    def axes(self) -> dict[int, Array]:
        """Each coordinate z_J that the link reads, by J from 1, as a vector in the basis of U.

        They are the rows of the identity, unless `embed` dropped a direction. Of sign(z₁ + z₂), for
        example, each coordinate keeps only its part in U.
        """
        matrix = getattr(self.link, "matrix", None)
        rows = np.eye(self.k) if matrix is None else matrix
        return {index: row for index, row in enumerate(rows, 1) if row.any()}

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each hidden layer, if the link is a network."""
        return self._layers("hidden layers").widths

    @cached_property
    def network(self) -> Network:
        """F as weight matrices on R^d, if the link is a network."""
        return self._layers("weights").after(self.subspace.basis)

    @cached_property
    def bound(self) -> float:
        """The lecture's B, the product of the norms of the layers, if the link is a network."""
        return self._layers("bound B on its weights").norm_product

    @property
    def lipschitz_is_exact(self) -> bool:
        """Whether `lipschitz` is Λ itself and not an upper bound."""
        return self.exact_lipschitz is not None

    @cached_property
    def lipschitz(self) -> float:
        """The Lipschitz constant Λ if `lipschitz_is_exact`, and otherwise an upper bound on it.

        It is exact for `absolute`, `fan`, `logistic`, a ReLU `committee` and a ReLU `shallow` of up
        to 12 units. Other networks give a bound, unless their activation is a formula.
        """
        if self.exact_lipschitz:
            return self.exact_lipschitz
        if isinstance(self.link, Network) and self._layers("Λ").lipschitz_bound < np.inf:
            return self._layers("Λ").lipschitz_bound
        raise ValueError(
            "This teacher states no Lipschitz constant Λ, which filter=lipschitz and "
            "estimator=literal need. Use filter=quantile with estimator=spectral or filtered_pca, "
            "or, if your own link has such a constant, pass lipschitz= to embed."
        )

    @property
    def is_low_rank(self) -> bool:
        """Whether F depends on U alone. Only a network from a file may depend on more."""
        return True

    @cached_property
    def draws_signs(self) -> bool:
        """Whether its labels are random, and each is +1 or −1."""
        z, rng = probe_points(self.k), np.random.default_rng(1)
        return self.draw is not None and bool(np.all(np.abs(self.draw(z, rng)) == 1))

    def placed(self, subspace: Subspace) -> Self:
        """Return the teacher with the same link on another `subspace` of k directions."""
        basis, shape = subspace.basis, self.subspace.basis.shape
        if basis.shape != shape or not np.allclose(basis @ basis.T, np.eye(self.k)):
            raise ValueError(f"The teacher needs {self.k} orthonormal rows of length {self.d}.")
        return replace(self, subspace=subspace, is_placed=True)

    def standardised(self, covariance: Array) -> "Teacher":
        """Return the teacher that first whitens coordinates in U that have this `covariance`.

        It keeps `mean` and `variance`, which then hold for Gaussian inputs of that covariance.
        """
        values, vectors = np.linalg.eigh(covariance)
        inverse_root = vectors / np.sqrt(values) @ vectors.T
        link, draw = self.link.after(inverse_root), self.draw and self.draw.after(inverse_root)
        return replace(self, link=link, draw=draw, exact_lipschitz=None)

    def label(self, z: Array) -> Array:
        """Return F at the points whose coordinates in U are the rows of z."""
        return self._snapped(self.link(z))

    def sample(self, z: Array, rng: np.random.Generator) -> Array:
        """Return a training label, before any noise, for each row of coordinates z."""
        return self.draw(z, rng) if self.draw else self.label(z)

    def __call__(self, X: Array) -> Array:
        """Return F at each row of X."""
        return self.label(self.subspace.coordinates(X))

    def _snapped(self, y: Array) -> Array:
        if isinstance(self.link, Network):
            # Where units cancel, round-off would leak z to any method that sorts the labels.
            y[np.abs(y) < ROUND_OFF * self.bound] = 0
        return y

    def _layers(self, wanted: str) -> Network:
        if not isinstance(self.link, Network):
            raise ValueError(
                f"This teacher's link is not a network, so it has no {wanted} to tell. Use a "
                "network such as teacher=shallow, or estimator=filtered_pca with net=fitted."
            )
        return self.link


def at_random(teacher: Teacher, rng: np.random.Generator) -> Teacher:
    """Return the `teacher` as it is, since `embed` has already drawn its subspace at random."""
    return teacher


def on_axes(teacher: Teacher, rng: np.random.Generator) -> Teacher:
    """Return the `teacher` moved to the first k coordinates, so that zᵢ = xᵢ."""
    return teacher.placed(Subspace(np.eye(teacher.k, teacher.d)))


def on_support(teacher: Teacher, rng: np.random.Generator, support: int = 8) -> Teacher:
    """Return the `teacher` moved to a random frame on the first `support` coordinates."""
    name = "subspace.support, which lies between the teacher's k and d,"
    size = checks.whole(name, support, least=teacher.k, most=teacher.d)
    frame = Subspace.random(teacher.k, size, rng).basis
    return teacher.placed(Subspace(np.pad(frame, [(0, 0), (0, teacher.d - size)])))
