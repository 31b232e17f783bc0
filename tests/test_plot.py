"""`fpca.plot` draws the model's own numbers on the axes that it is given."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from fpca import FilteredPCA, Spectral, plot
from fpca.core.filters import Identity

X = np.random.default_rng(0).standard_normal((800, 10))
ONE, TWO = np.abs(X[:, 0]), X[:, 0] * X[:, 1]


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.savefig(io.BytesIO(), format="png", dpi=20)


def line(ax, label):
    return next(one for one in ax.lines if one.get_label() == label)


@pytest.mark.parametrize("whole", [True, False])
def test_each_round_is_drawn_against_its_edge(ax, whole):
    model = FilteredPCA(2, refine=False, spectrum=whole).fit(X, TWO)
    assert plot.spectrum(model, ax=ax) is ax
    assert model.stop_reason_ in ax.get_title("left")
    for record in model.rounds_[:2]:
        top = line(ax, f"Round {record.m}").get_ydata()[0]
        assert top == pytest.approx(record.top_eigenvalue / record.noise_edge) and top > 1


@pytest.mark.parametrize("sign", [1, -1])
def test_the_histogram_marks_the_outlier_at_either_end(ax, sign):
    model = Spectral(Identity()).fit(X, sign * ONE)
    plot.spectrum(model, 0, ax)
    assert sum(bar.get_height() for bar in ax.patches) == 10
    assert line(ax, "Beyond the edge").get_xdata() == pytest.approx(model.eigenvalues_[:1])


def test_the_curve_is_the_link_and_sentinels_are_counted(ax):
    frame, y = pd.DataFrame(5 + 2 * X).add_prefix("x"), np.where(np.arange(800) < 20, -999, ONE)
    plot.link(FilteredPCA(refine=False).fit(frame, y), frame, y, ax=ax)
    z, learned = line(ax, "Learned link").get_data()
    assert np.abs(learned - np.abs(z - z[learned.argmin()]) / 2).max() < 0.3
    assert len(ax.collections[0].get_offsets()) == 780 and "20" in ax.get_title("left")


def test_the_map_has_the_first_direction_across(ax):
    model = FilteredPCA(2, refine=False).fit(X, TWO)
    mesh, points = plot.link(model, X, TWO, ax=ax).collections
    places = np.asarray(mesh.get_coordinates()).reshape(-1, 2)
    assert np.ravel(mesh.get_array()).data == pytest.approx(model.link_(places))
    assert np.array_equal(points.get_offsets(), model.transform(X))


def test_without_axes_or_a_link_the_labels_get_a_new_figure():
    ax = plot.link(Spectral().fit(X, ONE), X, ONE)
    pyplot.close(ax.figure)
    assert len(ax.collections) == 1 and not ax.lines


def test_mistakes_are_named():
    model = Spectral(spectrum=False).fit(X, ONE)
    with pytest.raises(NotFittedError):
        plot.spectrum(Spectral())
    for cause, call in {
        "round must be one of": lambda: plot.spectrum(model, 3),
        "spectrum=True": lambda: plot.spectrum(model, 0),
        "directions must be": lambda: plot.link(model, X, ONE, 2),
        "5 labels": lambda: plot.link(model, X, ONE[:5]),
    }.items():
        with pytest.raises(ValueError, match=cause):
            call()
