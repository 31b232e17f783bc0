"""A teacher from the user's own weights."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Self

import numpy as np

from fpca.core.network import Network
from fpca.core.subspace import Subspace, orthonormal_rows
from fpca.numerics import checks
from fpca.numerics.types import Array
from fpca.teachers import links, weights
from fpca.teachers.embedding import MAX_K, check_size, frame, on_row_space
from fpca.teachers.teacher import Teacher


@dataclass(frozen=True, eq=False)
class Trained(Teacher):
    """A network that is used as it stands, although it may depend a little on directions off U.

    The labels come from `whole`, the network on R^d. `link` is its restriction to U.
    """

    whole: Network = field(kw_only=True)

    @cached_property
    def network(self) -> Network:
        """F as weight matrices on R^d."""
        return self.whole

    @cached_property
    def is_low_rank(self) -> bool:
        """Whether F depends on U alone."""
        return Subspace.spanned_by(self.whole.weights[0]).dim == self.k

    def placed(self, subspace: Subspace) -> Self:
        """Return the whole network, turned in R^d so that U becomes `subspace`."""
        moved = super().placed(subspace)
        read = orthonormal_rows(np.vstack([self.subspace.basis, self.whole.weights[0]]))[1]
        old = np.vstack([self.subspace.basis, read[self.k :]])
        new = np.vstack([subspace.basis, orthonormal_rows(subspace.basis, len(old))[1][self.k :]])
        return replace(moved, whole=self.whole.after(old.T).after(new))

    def standardised(self, covariance: Array) -> Teacher:
        """Return this teacher unchanged, since the user's network is the same on any inputs."""
        return self

    def __call__(self, X: Array) -> Array:
        """Return F at each row of X."""
        return super().__call__(X) if self.is_low_rank else self._snapped(self.whole(X))

    def _layers(self, wanted: str) -> Network:
        return self.whole


def from_file(
    d: int, rng: np.random.Generator, path: str, activation: str | None = None, rank: float = 0.99
) -> Teacher:
    """Return the network in a file as a teacher, unscaled.

    U is spanned by the leading eigenvectors of E[∇F∇Fᵀ] under N(0, I), which Constantine (2015)
    calls the active subspace. The labels always come from the whole network.

    The file is read as dense layers of shape (units, inputs), with one activation after each but
    the last. The numbers in their names give their order, or else their shapes must. A stray array,
    a normalisation layer, or two layers of a `Sequential` with nothing between them is refused.
    Names cannot show a skip connection or a final sigmoid, so give such a network to `embed`.

    Parameters
    ----------
    d, rng
        A network with fewer than d inputs is placed in R^d by a frame that `rng` draws.
    path
        A file of at most 256 MB: an `.npz` of W1, W2, … and any b1, b2, …, a `.safetensors` file
        in float16, float32 or float64, or a state dict or checkpoint in `.pt`, `.pth` or `.bin`.
        The last needs PyTorch, and no code from the file is run.
    activation
        A name such as 'tanh', or a formula in u. None takes the entry `activation` of the file, of
        its metadata or of the checkpoint, or else 'relu'.
    rank
        The share of the trace of E[∇F∇Fᵀ] that U must carry, if it is below 1. Otherwise it is the
        dimension of U, or 'full' for the whole row space of the first layer.
    """
    try:
        network = weights.read(Path(path).expanduser(), activation)
        if network.inputs > d:
            raise ValueError(
                f"Its first layer has {network.inputs} inputs, but d={d}: set d={network.inputs}."
            )
        link, rows = on_row_space(network)
        if flaw := links.flaw(link):
            raise ValueError(f"The network {flaw}.")
        check_size(link)
        leading = _leading_directions(link, rank)
        basis = leading @ rows.basis
        if network.inputs < d:
            place = frame(network.inputs, d, rng).basis
            network, basis = network.after(place), basis @ place
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot use the weights file {path}: {error}") from error
    return Trained(
        link.after(leading.T),
        Subspace(basis),
        *links.moments(link, blocks=16 if link.inputs <= MAX_K else 1)[:2],
        description=f"{network.activation} network of widths {list(network.widths)}",
        whole=network,
    )


def _leading_directions(link: Network, rank: float | str) -> Array:
    """Return the rows of U in the link's own coordinates."""
    if rank == "full":
        return np.eye(link.inputs)
    gradients = link.gradients(links.probe_points(link.inputs))
    values, vectors = np.linalg.eigh(gradients.T @ gradients)
    if isinstance(rank, Real) and 0 < rank < 1:
        k = 1 + int(np.searchsorted(values[::-1].cumsum() / values.sum(), rank))
    else:
        name = "teacher.rank, if not a share below 1 or 'full',"
        k = checks.whole(name, rank, most=link.inputs)
    return np.eye(link.inputs) if k >= link.inputs else vectors.T[::-1][:k]
