"""Algorithm 1 and its refinement, as a scikit-learn regressor."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fpca.core.filtering import AnyFilter, family_of, is_csq, members, weights_of
from fpca.core.filters import Adaptive, Matched
from fpca.core.links.protocol import Link
from fpca.core.source import MAX_PAIRS, Rows, Source
from fpca.core.subspace import Subspace
from fpca.estimators.base import Predicting, Staged
from fpca.estimators.on_source import OnSource
from fpca.estimators.refinement import Settings
from fpca.estimators.refinement.dataset import Dataset, Options, is_ideal
from fpca.estimators.refinement.judge import Fit
from fpca.estimators.refinement.loop import MORE_ROWS, MOST_SLOPES, refine
from fpca.estimators.refinement.result import Stage, finished, reported_loss
from fpca.estimators.rounds.algorithm import Rounds, Rules, staged_rounds
from fpca.estimators.rounds.detection import leading_directions
from fpca.estimators.specimens import Intake
from fpca.nets import FiniteNet, Fitted, Net
from fpca.numerics import checks, parallel
from fpca.numerics.cost import Cost
from fpca.numerics.types import Array

MAX_COMPONENTS = 12
"""The most directions looked for when k is not given."""
_REFINEMENT_BYTES = 8000  # for each row of the search
_STARTS = ("rounds", "first", "random")


class FilteredPCA(Predicting, OnSource, Staged):
    """Learn a function that depends on few directions of its input.

    Algorithm 1 of Chen, Klivans and Meka (2022) finds the first directions. Refinement then learns
    the directions and the link together, by message passing and Gauss–Newton steps. It tries
    several families of links, ridge regression and a kernel among them, and keeps the fit on the
    fewest directions that is not clearly worse than another. Rows that share an x count as one.

    Parameters
    ----------
    n_components
        How many directions to return. None finds k, up to 12.
    filter
        A filter, or a family of them; by default `Adaptive()`.
    net
        Where candidates over V come from; by default `Fitted()`.
    refine
        Whether to improve V and the link together after Algorithm 1.
    messages, growth
        Whether refinement may pass messages, and add directions and other links. Without the first
        it only descends, and without the second it tries only ridge and one ReLU layer.
    start
        What refinement starts from: the directions of all `"rounds"`, that of the `"first"`, or a
        `"random"` one. The last two are for ablations; `"random"` ignores the noise edge.
    epsilon
        The square loss, relative to the variance of y, that counts as low.
    level
        The chance, in each round, that noise alone is taken for a direction. `Adaptive` leaves a
        tenth of it to refinement, which pursues a near miss. Under any other filter, a fit ends if
        the rounds find nothing.
    whiten
        Whether to give X the mean 0 and the covariance I first; `"scale"` only standardises the
        columns. Only what differs significantly from N(0, I) is corrected, since undoing the noise
        of a sample covariance costs samples. Correlated columns take n·d² operations.
    spectrum
        Whether each round computes every eigenvalue, which takes a d × d matrix. If it is None,
        that is done up to d = 500.
    max_order
        The highest order of filtered tensor that a round of the adaptive filter may try where the
        second moment shows nothing. None tries the second moment alone.
    settings
        The numbers that steer refinement; by default `Settings()`.
    random_state
        An integer, a `Generator` or a `RandomState` that seeds the fit.

    Attributes
    ----------
    components_
        Orthonormal rows in the coordinates of X; exactly `n_components`, if it is given.
    n_found_
        How many of them the data supported. The link ignores the others.
    spectral_components_
        The directions that cleared the noise edge.
    link_
        The learned function of `transform(X)`.
    predictor_
        The learned function of x, which can be saved as plain arrays.
    network_
        The same function as a `Network`, if the link is a ReLU network.
    outliers_
        A mask of the training rows that refinement set aside, for a wrong label or input. A
        label of exactly 0 is never among them. Zeros that fall on rows at random, on up to a
        quarter of them, count in the mean: the link is learned without them and then scaled. If a
        column had wrong inputs, `predict` and `transform` read any such entry as the column's
        median, while `predictor_` and `network_` take every input as it stands.
    rounds_
        A `Round` for each round of Algorithm 1.
    stages_
        The name, loss, number of directions and seconds of each stage of refinement.
    stop_reason_
        Why Algorithm 1 stopped, and whether refinement followed. If the filter kept no sample, its
        threshold is too high for this n. If it gave every sample the same weight, it cannot tell
        these labels apart, as `Square` cannot on labels ±1.
    """

    _defaults: ClassVar[dict[str, Any]] = {
        "filter": Adaptive(),
        "net": Fitted(),
        "settings": Settings(),
    }

    def __init__(
        self,
        n_components: int | None = None,
        filter: AnyFilter | None = None,
        net: Net | None = None,
        refine: bool = True,
        messages: bool = True,
        growth: bool = True,
        start: str = "rounds",
        epsilon: float = 1e-4,
        level: float = 0.05,
        whiten: bool = True,
        random_state: Any = 0,
        spectrum: bool | None = None,
        settings: Settings | None = None,
        max_order: int = 4,
    ) -> None:
        self.n_components = n_components
        self.filter = filter
        self.net = net
        self.refine = refine
        self.messages = messages
        self.growth = growth
        self.start = start
        self.epsilon = epsilon
        self.level = level
        self.whiten = whiten
        self.random_state = random_state
        self.spectrum = spectrum
        self.settings = settings
        self.max_order = max_order

    @property
    def label(self) -> str:
        """The name that legends print."""
        return "Filtered PCA + refinement" if self.refine else "Filtered PCA (Algorithm 1)"

    @property
    def csq(self) -> bool | None:
        """Whether the method is CSQ. Refinement never is; the loop alone has its filter's class."""
        return False if self.refine else is_csq(self._family)

    def staged_fit(self, X: ArrayLike, y: ArrayLike) -> Iterator[int]:
        """Fit as `fit` does, and yield the number of rounds and stages so far after each."""
        return _on_own_threads(super().staged_fit(X, y))

    def staged_fit_source(self, source: Source) -> Iterator[int]:
        """Fit as `fit_source` does, and yield the number of rounds and stages so far after each."""
        with self._all_or_nothing():
            self.n_features_in_ = source.d
            yield from _on_own_threads(self._stages(source))

    def preflight(self, source: Source) -> Cost:
        filters, net, rules = members(self._family), self._net, self._rules(source)
        if self.refine and not source.in_memory:
            raise ValueError(
                "Refinement needs rows in memory: use source=rows, or estimator.refine=false."
            )
        if self.refine and self.start not in _STARTS:
            raise ValueError(f"start must be one of {', '.join(_STARTS)}, not {self.start!r}.")
        if self.refine and not isinstance(self.settings, Settings | None):
            raise ValueError(f"settings must be a Settings object or None, not {self.settings!r}.")
        source.check(filters)
        memory = self._moment_memory(source) + 40 * min(source.n, MAX_PAIRS) * rules.k
        if self.refine:
            searched = min(source.n, MORE_ROWS * self._settings.rows(source.d))
            last = 12 * min(MOST_SLOPES, 300 * source.n)
            memory += 4 * source.n * source.d + max(_REFINEMENT_BYTES * searched, last)
        if isinstance(net, FiniteNet):
            net.check_budget()
            return Cost(memory, net.size(rules.k))
        return Cost(memory)

    @property
    def _net(self) -> Any:
        if not (self.net is None or callable(self.net)):
            raise ValueError(
                f"net must be a callable such as fpca.nets.Fitted(), not {self.net!r}."
            )
        return self._defaults["net"] if self.net is None else self.net

    def _rules(self, source: Source) -> Rules:
        k = min(MAX_COMPONENTS, source.d)
        if self.n_components is not None:
            k = self._count(self.n_components, source)
        if isinstance(self._net, FiniteNet):
            k = min(k, self._net.k)
        epsilon = checks.positive("epsilon", self.epsilon, below=1)
        knows_k = self.n_components is not None or isinstance(self._net, FiniteNet)
        level = checks.positive("level", self.level, below=1)
        return Rules(k, knows_k, epsilon, level, max_order=self.max_order, sharp=not self.refine)

    @property
    def _settings(self) -> Settings:
        return self.settings or self._defaults["settings"]

    def _rows(self, X: ArrayLike, y: ArrayLike) -> Rows:
        self._intake_, rows = Intake.of(super()._rows(X, y), screens=self.refine)
        return rows

    def _checked(self, X: ArrayLike) -> Array:
        inputs = super()._checked(X)
        return inputs if (fences := vars(self).get("_fences_")) is None else fences.mended(inputs)

    def _learn(self, source: Source) -> None:
        for keep in self._steps(source):  # noqa: B007
            pass
        keep()

    def _stages(self, rows: Source) -> Iterator[int]:
        self._prepare(rows)
        for count, keep in enumerate(self._steps(rows), 1):
            keep()
            yield count

    def _steps(self, source: Source) -> Iterator[Callable[[], None]]:
        """Run each round and each stage, and then yield a function that keeps its result."""
        rules, rng = self._rules(source), self._rng()
        source = source.for_rounds(None if self.n_components is None else rules.k + 1)
        self.stages_: list[Stage] = []
        for outcome in staged_rounds(source, self._net, self._family, rules, rng):
            self.spectral_components_ = self._components(outcome.subspace.basis)
            self.rounds_, self.stop_reason_ = outcome.rounds, outcome.stop_reason
            yield partial(self._keep, source, outcome.link, outcome.subspace)
        if not (self.refine and isinstance(source, Rows)):
            return
        start = self._start(outcome.subspace, rng)
        if not (options := self._options(source, rules, outcome, start)).level:
            return
        steps = refine(Dataset.of(source, options, rng), start.basis)
        while True:
            began = time.perf_counter()
            with np.errstate(all="ignore"):  # a fit that overflows just loses to the others
                step = next(steps, None)
            if step is None:
                return
            name, data, fit = step
            seconds = time.perf_counter() - began
            self.stages_.append(Stage(name, reported_loss(data, fit), fit.k, seconds))
            yield partial(self._keep_refined, source, data, fit, start, outcome.stop_reason)

    def _start(self, found: Subspace, rng: np.random.Generator) -> Subspace:
        if self.start == "random":
            return Subspace.random(1, found.basis.shape[1], rng)
        return Subspace(found.basis[:1]) if self.start == "first" else found

    def _options(self, rows: Rows, rules: Rules, outcome: Rounds, start: Subspace) -> Options:
        share = 1 if start.dim else family_of(self._family).refinement_share
        # Only on ideal rows is a start reported by itself, which spends most of the level.
        level = rules.level * (share if is_ideal(rows) else bool(share))
        has_tensor = self.start == "rounds" and any((one.order or 0) > 2 for one in outcome.rounds)
        return Options(
            self._family,
            rules.k if self.growth else max(1, start.dim),
            rules.knows_k,
            rules.low_loss,
            level,
            start.basis if has_tensor else start.basis[:0],
            self.messages,
            self.growth,
            self._settings,
        )

    def _keep_refined(
        self, rows: Rows, data: Dataset, fit: Fit, start: Subspace, reason: str
    ) -> None:
        link, subspace = finished(data, fit, start, self._unwhitened)
        self._keep(rows, link, subspace, fit.is_white, data.order[fit.outliers & ~data.zero])
        self.stop_reason_ = reason + ("; then refined" if subspace.dim else "")

    def _keep(
        self, source: Source, link: Link, found: Subspace, whitened: bool = True, wrong: Any = ()
    ) -> None:
        """Set the results. `wrong` holds the numbers of the distinct rows that were set aside."""
        self._keep_fit(link, found, self._spare(source, link, found, whitened), whitened)
        if isinstance(source, Rows):
            self.outliers_ = np.isin(np.arange(source.n), wrong)
        if intake := vars(self).get("_intake_"):
            self._fences_, self.outliers_ = intake.verdict(self.outliers_, self.predictor_.predict)

    def _spare(self, source: Source, link: Link, found: Subspace, whitened: bool) -> Array | None:
        """Return the likeliest further directions, if `n_components` asks for more than `found`."""
        missing = int(self.n_components or 0) - found.dim
        if missing < 1 or not isinstance(source, Rows):
            return None
        X, y = (source.X, source.y) if whitened else source.original
        residual = y - link(parallel.times(X, found.basis.T))
        if not whitened and source.order is not None:
            residual = residual[source.order]
        weights = weights_of(Matched(), residual)
        return leading_directions(source.X, weights, missing, found if whitened else None)


def _on_own_threads(stages: Iterator[int]) -> Iterator[int]:
    """Run each stage as a fit runs, and give the caller its threads back between them."""
    while True:
        with parallel.own_threads():
            count = next(stages, None)
        if count is None:
            return
        yield count
