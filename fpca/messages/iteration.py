"""Generalised approximate message passing for y = f(z), z = Wᵀx/√d, with k columns in W.

All other rows tell each row where its z lies: z ~ N(ω, V). The row's label corrects that guess,
and the corrections give the next W. The Onsager terms take each row's own part out of what it is
told, and each coordinate's own part out of its field. See Rangan (2011) for k = 1, and Aubin,
Maillard, Barbier, Krzakala, Macris and Zdeborová (2018) for any k.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from fpca.messages.channel import Channel, Posterior
from fpca.messages.quadrature import matrix_power
from fpca.numerics import parallel
from fpca.numerics.types import Array

_MOST_ERROR = 0.92  # an idle direction keeps some length, so that a link can still read it


@dataclass(frozen=True, eq=False)
class Fields:
    """What the rows say about the true W: B is W·R plus noise whose rows have the covariance A.

    B has the shape (d, k), and A and R have (k, k). If the channel is the true one, A = R.
    """

    A: Array
    B: Array
    R: Array


Prior: TypeAlias = Callable[[Fields], tuple[Array, Array]]
"""The prior's step. It returns the k × k matrices T and V: the estimate W = B·T and its error."""


@dataclass(frozen=True, eq=False)
class State:
    """One step of the iteration.

    Attributes
    ----------
    projection
        Wᵀ/√d, of shape (k, d). A fresh x has the expected z = projection · x.
    covariance
        V, the covariance of z around that value.
    means
        ω, each training row's expected z according to the other rows.
    posterior
        What the channel made of `means` and `covariance`.
    """

    projection: Array
    covariance: Array
    means: Array
    posterior: Posterior


def gaussian_prior(fields: Fields) -> tuple[Array, Array]:
    """Return T and V for independent entries of W that follow N(0, 1).

    Both are (I + A)⁻¹ if A = R. At finite d the two differ, and V is then the error that this T
    really leaves, which keeps the iteration from becoming sure of a wrong W.
    """
    values, vectors = np.linalg.eigh(fields.R)
    gain = (vectors / (1 + values.clip(0))) @ vectors.T
    values, vectors = np.linalg.eigh(gain @ (np.eye(len(gain)) + fields.A) @ gain)
    return gain, (vectors * values.clip(1e-12, 1)) @ vectors.T


def measured_prior(fields: Fields) -> tuple[Array, Array]:
    """Return T and V for a channel that is learned, and so may be wrong.

    B is a signal plus noise of the covariance A, so its excess over A measures the overlap. The
    step of `gaussian_prior` trusts the channel instead, and drifts in scale under a learned one.
    """
    d, k = fields.B.shape
    root = matrix_power(fields.A + 1e-9 * np.trace(fields.A) * np.eye(k), -0.5)
    excess, axes = np.linalg.eigh(root @ (fields.B.T @ fields.B / d) @ root)
    excess = excess.clip(1e-9)
    errors = (min(1 + 2 * k / d, 1.3) / excess).clip(1e-7, _MOST_ERROR)
    return root @ (axes * np.sqrt((1 - errors) / excess)) @ axes.T, (axes * errors) @ axes.T


def pass_messages(
    X: Array,
    channel: Channel,
    projection: Array,
    covariance: Array,
    prior: Prior = gaussian_prior,
    damping: float = 0.5,
    means: Array | None = None,
) -> Iterator[State]:
    """Yield the states of message passing without end. The caller decides when to stop.

    A step reads X twice, in its own precision, and makes no array larger than n × k.

    Parameters
    ----------
    X
        The inputs, of shape (n, d), with entries of variance 1.
    channel
        The labels and their law given z.
    projection, covariance
        The first state. See `State`.
    prior
        The step from the fields to the next W and V.
    damping
        The share of the old fields that each step keeps.
    means
        Those of the first state, if it continues another run. Otherwise each row's prior is centred
        on its own projection.
    """
    (n, d), k = X.shape, len(projection)
    lengths = parallel.squared_norms(X)[:, None] / d
    W, V = projection.T * math.sqrt(d), covariance
    g, gain = np.zeros((n, k)), np.zeros((k, k))
    fields, kept = Fields(gain, np.zeros((d, k)), gain), 0.0
    while True:
        if means is None:
            means = parallel.times(X, W) / math.sqrt(d) - lengths * (g @ gain)
        posterior = channel.observe(means, V)
        yield State(W.T / math.sqrt(d), V, means, posterior)

        precision = np.linalg.inv(V)
        pull = (posterior.means - means) @ precision
        R = n / d * precision @ (V - posterior.covariance) @ precision
        B = parallel.transposed_times(X, pull) / math.sqrt(d) + W @ R
        A = pull.T @ pull / d
        pairs = (g, pull), (fields.A, A), (fields.B, B), (fields.R, R)
        g, *damped = (kept * old + (1 - kept) * new for old, new in pairs)
        fields, kept = Fields(*damped), damping
        gain, V = prior(fields)
        W, means = fields.B @ gain, None
