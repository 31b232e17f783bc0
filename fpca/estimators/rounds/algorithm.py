"""Algorithm 1 of the lecture: Filtered PCA (Chen, Klivans and Meka, 2022)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fpca.core.filtering import AnyFilter
from fpca.core.links.protocol import Link
from fpca.core.rounds import Round
from fpca.core.source import Source
from fpca.core.subspace import Subspace
from fpca.estimators.rounds.round import Search
from fpca.nets import Net
from fpca.numerics import checks
from fpca.numerics.types import Array

_GRADIENT_ROWS = 4096
_LEAST_FALL = 0.05  # a smaller fall of the error says nothing, as on parity before its last round
_SPARE = 0.37  # dropping a true direction undoes most of the fall, and a correction a fifth
_CORRECTION = "the last direction only corrected others"


@dataclass(frozen=True)
class Rules:
    """The numbers that the lecture leaves open."""

    k: int
    """The most directions to look for."""
    knows_k: bool
    """Whether k is declared, and not just a limit."""
    low_loss: float
    """The square loss, relative to the variance of y, at which a candidate is returned."""
    level: float
    """The chance, in each round, that noise alone is taken for a direction."""
    moments: int = 1
    """The most candidates whose moment is formed in each round."""
    max_order: int | None = None
    """The highest order tried where that moment shows nothing. None tries no other order."""
    sharp: bool = False
    """Whether the directions are the result, and so worth more filters than a mere start is."""

    def __post_init__(self) -> None:
        if self.max_order is not None:
            checks.whole("max_order", self.max_order, least=2, most=6)


def filtered_pca(
    source: Source, net: Net, filter: AnyFilter, rules: Rules, rng: np.random.Generator
) -> Iterator[Search]:
    """Grow V round by round, until a candidate over V has low loss.

    Each round is yielded once its candidates are scored. The last one holds the result.

    Parameters
    ----------
    source
        The samples.
    net
        Where the candidates over V come from.
    filter
        h, or a family of filters of which each round takes the clearest.
    rules
        When a loss is low, when a moment is large, and how many rounds there may be.
    rng
        The generator that the net and the filter get.
    """
    V, first = Subspace.zero(source.d), None
    while True:
        search = Search(source, V, rng, rules.sharp, first)
        first = first or search
        candidates = search.candidates(net, rules.moments)
        yield search
        if search.record.loss <= rules.low_loss or V.dim == rules.k:
            return
        for candidate in candidates:
            M = search.spectrum(candidate, filter, rules.level / rules.moments)
            if M.clears_edge:
                found = search.accept(M)
                break
        else:  # no candidate passed
            found = search.other_orders(filter, rules.max_order, rules.level, rules.k - V.dim)
        if not len(found):
            return
        for direction in found:
            V = V.extend(direction)


@dataclass(frozen=True)
class Rounds:
    """The `subspace` that was found, the `link` on its coordinates, and how the `rounds` went."""

    subspace: Subspace
    link: Link
    rounds: list[Round]
    stop_reason: str


def staged_rounds(
    source: Source, net: Net, filter: AnyFilter, rules: Rules, rng: np.random.Generator
) -> Iterator[Rounds]:
    """Run `filtered_pca` with these arguments, and yield the outcome of each round.

    Only the last outcome has a reason to stop. If k is not known, it leaves out the last
    directions where they only correct the earlier ones.
    """
    searches = filtered_pca(source, net, filter, rules, rng)
    before = kept = next(searches)
    rounds = [kept.record]
    for search in searches:
        yield Rounds(kept.subspace, kept.best, rounds, "")
        may_correct = not rules.knows_k and before.subspace.dim and before.record.order == 2
        rounds = [*rounds, search.record]
        if may_correct and before is kept and len(needed := _without_correction(search, kept)):
            V, link = Subspace(needed @ search.subspace.basis), search.best.after(needed.T)
            yield Rounds(V, link, rounds, _CORRECTION)
            return
        # A tensor's links are too hard for the net to tell every correction by its gradients.
        follows_tensor = any((record.order or 0) > 2 for record in rounds)
        if not (may_correct and follows_tensor) or _falls_clearly(search, kept):
            kept = search
        before = search
    reason = _reason(kept.record, rules) if kept is before else _CORRECTION
    yield Rounds(kept.subspace, kept.best, rounds, reason)


def _reason(last: Round, rules: Rules) -> str:
    if last.loss <= rules.low_loss:
        return "low loss"
    return f"reached k = {last.m}" if last.m == rules.k else last.why_no_direction()


def _falls_clearly(search: Search, before: Search) -> bool:
    """Return whether the error halved, and fell by a noticeable share of the labels' variance."""
    earlier, error = (np.mean(one.residuals(one.best) ** 2) for one in (before, search))
    return bool(earlier - error > max(earlier / 2, _LEAST_FALL * search.y[search.trusted].var()))


def _without_correction(search: Search, before: Search) -> Array:
    """Return the axes in V that the best candidate needs, or none if it can spare none.

    A rough direction leaves a residual that points at its own error, and a filter without a fixed
    scale accepts that too. The loss then falls, but not through a further direction.
    """
    gradients = search.best.gradients(search.z[:_GRADIENT_ROWS])
    needed = np.linalg.eigh(gradients.T @ gradients)[1].T[:0:-1]
    earlier, error = (np.abs(one.residuals(one.best)).mean() for one in (before, search))
    without = np.abs(search.residuals(search.best.after(needed.T @ needed))).mean()
    fall = earlier - error
    is_spare = fall > _LEAST_FALL * earlier and without - error < _SPARE * fall
    return needed if is_spare else needed[:0]
