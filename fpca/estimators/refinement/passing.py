"""Message passing with a learned channel, which sharpens directions too rough for descent."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np

from fpca.core.links.trainable import Trainable
from fpca.estimators.refinement.dataset import Dataset
from fpca.estimators.refinement.grow import Belief, grow
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.refinement.screen import doubtful
from fpca.messages.binned import Binned
from fpca.messages.channel import Channel
from fpca.messages.iteration import measured_prior, pass_messages
from fpca.messages.learned_link import Heteroscedastic, LearnedLink, TwoClasses
from fpca.numerics.types import Array

Untrained: TypeAlias = Callable[[int, Dataset], Trainable]
"""A function from k and the rows to a link on k coordinates, whose values are zero."""

_MOST_STEPS = 300
_LEAST_PATIENCE = 0.15  # the share of the setting that is left where rows are plenty
_RESOLVED = 0.01  # the error at which the binned channel ends
_SPARE_RATIO = (1.3, 4)  # rows for each unknown: from the first, each more asks for faster progress
_IN_USE = 0.5  # the error below which the last spare direction is no longer spare
_LEAST_GAIN, _LEAST_BINNED_GAIN = 0.02, 0.005  # in information, for a step to count as progress
_BINNED_PATIENCE = 2.4  # times the setting, since a harmonic enters only once the data show it
_BEHIND, _HURRY = 0.1, 5  # a run that trails by this information has a fifth of the usual patience


def with_learned_link(data: Dataset, known: Belief, untrained: Untrained) -> tuple[Fit, Belief]:
    """Pass messages while a new link learns, and return a start for descent and the best state.

    When every direction has become active, the run starts again with spare ones.
    """
    belief, settings, is_full = known, data.settings, True
    while is_full:
        k = min(belief.active + settings.spares, data.most)
        start, scarcity = grow(data, belief, k), min(1, 2 * k * data.d / data.n)
        channel = _channel(data, untrained(k, data))
        patience = round(settings.patience * (_LEAST_PATIENCE + (1 - _LEAST_PATIENCE) * scarcity))
        for belief, axes in _records(  # noqa: B007
            data, channel, start, patience, _LEAST_GAIN, known.information
        ):
            link, variances = channel.link, channel.variances
            belief = replace(belief, residuals=channel.residuals)
            is_full = belief.errors[-1] < _IN_USE and k < data.most
            if is_full or channel.loss < settings.sharp_loss / scarcity**2:
                break
    count, outliers = belief.active, doubtful(data, belief.residuals, variances)
    fit = Fit(belief.projection[:count], link.after(axes[:, :count]), belief.residuals, outliers)
    return fit, replace(belief, loss=float(np.mean(belief.residuals[~outliers] ** 2)))


def with_harmonics(data: Dataset, known: Belief, k: int) -> Belief:
    """Pass messages with the binned channel on k directions, and return the best state.

    It takes the `known` directions as rough, since a link that misses the mean is too sure of them.
    """
    directions = np.linalg.qr(known.projection.T)[0].T
    belief = grow(data, Belief.of(data, directions), k)
    channel = Binned(data.y, k, data.rng, doubtful(data, data.y))
    patience = round(_BINNED_PATIENCE * data.settings.patience)
    records = _records(data, channel, belief, patience, _LEAST_BINNED_GAIN)
    for belief, _ in records:
        if belief.errors.max() < max(channel.grid.least_variance, _RESOLVED):
            break
    return belief


def _channel(data: Dataset, link: Trainable) -> LearnedLink:
    if len(data.levels) == 2:
        return TwoClasses(data.y, link)
    return Heteroscedastic(data.y, link, partial(doubtful, data))


def _records(
    data: Dataset, channel: Channel, start: Belief, patience: int, step: float, rival: float = 0
) -> Iterator[tuple[Belief, Array]]:
    """Yield each state that beats the earlier ones, with the axes in which it is written.

    The run ends after `patience` steps that gain less information than `step`. It asks for more
    where the information is high and the rows are many, and it ends sooner while it trails `rival`.
    """
    k, ratio, covariance = len(start.errors), data.n / data.d, np.diag(start.errors)
    states = pass_messages(
        data.X, channel, start.projection, covariance, measured_prior, means=start.means
    )
    best = mark = -math.inf
    hurried = min(patience, max(patience, data.settings.patience) // _HURRY)
    last = settled = data.settings.settling
    with contextlib.suppress(np.linalg.LinAlgError):  # a run that diverges ends at its best state
        for index, state in enumerate(itertools.islice(states, _MOST_STEPS)):
            information, unknown = state.posterior.log_likelihood, state.covariance.trace()
            if index and not math.isfinite(information):
                return
            if information > best or index <= settled:
                best, (errors, axes) = information, np.linalg.eigh(state.covariance)
                projection, means = axes.T @ state.projection, state.means @ axes
                yield Belief(projection, errors, start.residuals, means, information), axes
            plenty = min(max(ratio / (k - unknown + 1) - _SPARE_RATIO[0], 0), _SPARE_RATIO[1])
            if index >= settled and information > mark + step * (1 + information * plenty):
                mark, last = information, index
            if index >= last + (hurried if information < rival - _BEHIND else patience):
                return
