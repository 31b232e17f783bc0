"""Algorithm 1 without refinement: its rounds, its reasons to stop, and the literal setting."""

import numpy as np
import pytest

from fpca import FilteredPCA, Literal, Spectral, data, teachers
from fpca.core.filters import Adaptive, Identity, Lipschitz, Quantile
from fpca.core.network import Network
from fpca.core.subspace import Subspace, overlap
from fpca.data import Stream
from fpca.nets import Grid, Oracle


def rng():
    return np.random.default_rng(0)


def loss(teacher, model):
    return data.test_loss(teacher, model.predict, rng())


def literal(teacher, filter, resolution):
    net = Grid(k=teacher.k, widths=teacher.widths, bound=teacher.bound, resolution=resolution)
    return Literal(teacher.k, filter, net)


def test_a_direction_that_shows_only_in_the_second_round():
    # ReLU(z₁) + 0.3·min(ReLU(−z₁), |z₂|): the second term never reaches the top tenth of |y|.
    first = [[1, 0], [-1, 0], [0, 1], [0, -1]]
    link = Network([first, [[1, 0, 0, 0], [0, 1, 0, 0], [0, 1, -1, -1]], [1, 0.3, -0.3]])
    teacher = teachers.embed(link, 10, rng())
    source = Stream(teacher, 50_000)

    once = Spectral(Quantile(), n_components=2).fit_source(source)
    assert np.sum(once.eigenvalues_ > once.rounds_[0].bulk[1]) == 1
    assert overlap(teacher.subspace, Subspace(once.components_)) < 0.7

    model = FilteredPCA(2, Quantile(), Oracle(teacher.network), refine=False).fit_source(source)
    assert np.abs(model.components_ @ teacher.subspace.basis.T).diagonal().min() > 0.99
    assert model.rounds_[1].eigengap > 0


def test_the_last_search_is_over_the_full_subspace():
    teacher = teachers.parity(8, rng())
    model = FilteredPCA(4, Quantile(), Oracle(teacher.network), refine=False)
    model.fit_source(Stream(teacher, 100_000))
    assert [record.m for record in model.rounds_] == [0, 1, 2, 3, 4]
    assert model.rounds_[-1].filter is None and model.stop_reason_ == "reached k = 4"
    assert loss(teacher, model) < 0.03


@pytest.mark.parametrize(("family", "k"), [(teachers.absolute, 1), (teachers.fan, 2)])
def test_k_is_found_without_refinement(family, k):
    teacher = family(10, rng())
    model = FilteredPCA(refine=False).fit_source(Stream(teacher, 20_000))
    assert len(model.components_) == k
    assert overlap(teacher.subspace, Subspace(model.components_)) > 0.99


def test_a_direction_that_only_corrects_another_goes_even_if_the_loss_is_then_low():
    teacher = teachers.absolute(10, rng())
    model = FilteredPCA(filter=Quantile(), refine=False, epsilon=5e-4)
    model.fit_source(Stream(teacher, 20_000))
    assert model.rounds_[1].loss > 5e-4 > model.rounds_[2].loss
    assert len(model.components_) == 1
    assert loss(teacher, model) < 5e-4


def test_a_direction_that_is_certain_but_rough_does_not_end_the_search_for_a_filter():
    # Theory gives the best filter of the family an overlap of 0.755 here. The first has under 0.6.
    teacher = teachers.parity(192, rng())
    model = Spectral(Adaptive(), 4).fit_source(Stream(teacher, 128 * 192))
    assert overlap(teacher.subspace, Subspace(model.components_)) > 0.66


def test_a_filter_that_keeps_nothing_says_so_and_learns_nothing():
    teacher = teachers.fan(10, rng())
    X = rng().standard_normal((3000, 10))
    model = FilteredPCA(filter=Lipschitz(teacher.lipschitz, 2)).fit(X, teacher(X))
    assert model.stop_reason_ == "the filter kept no sample"
    assert model.components_.shape == (0, 10) and np.ptp(model.predict(X)) == 0


def test_attempt_1_sees_nothing_of_the_fan_where_the_threshold_does():
    teacher = teachers.fan(100, rng())
    models = (Spectral(h, 2).fit_source(Stream(teacher, 5000)) for h in (Identity(), Quantile()))
    blind, seeing = (overlap(teacher.subspace, Subspace(model.components_)) for model in models)
    assert blind < 0.35 and seeing > 0.75


def test_the_lectures_own_settings_learn_abs():
    teacher = teachers.absolute(10, rng())
    model = literal(teacher, Lipschitz(1, 1), 0.1).fit_source(Stream(teacher, 200_000))
    assert model.stop_reason_ == "low loss" and loss(teacher, model) < 2e-3
    assert model.rounds_[0].threshold == pytest.approx(np.sqrt(2))
    assert model.rounds_[0].kept == pytest.approx(0.157 * 200_000, rel=0.03)


def test_a_finer_grid_learns_better():
    losses = []
    for seed in range(3):
        teacher = teachers.shallow(10, np.random.default_rng(seed), width=2)
        models = (literal(teacher, Quantile(), resolution) for resolution in (0.1, 0.8))
        losses.append([loss(teacher, one.fit_source(Stream(teacher, 50_000))) for one in models])
    fine, coarse = np.median(losses, axis=0)
    assert fine < 1e-2 and coarse > 5 * fine


def test_the_literal_algorithm_learns_two_hidden_layers():
    link = Network([[[1, 0.2], [0.3, 1]], [[1, -0.7], [-0.5, 1]], [1, -0.8]])
    teacher = teachers.embed(link, 6, rng())
    model = literal(teacher, Quantile(), 0.4).fit_source(Stream(teacher, 10_000))
    assert model.network_.widths == (2, 2) and loss(teacher, model) < 0.05


def test_a_filter_must_give_a_finite_weight_for_each_row():
    source = Stream(teachers.fan(5, rng()), 100)
    with pytest.raises(ValueError, match="finite weight per row"):
        Spectral(lambda residual, context: np.full_like(residual, np.nan)).fit_source(source)
