"""What the rounds see, with any link, wrong labels and inputs of any law, and what they do not."""

import tracemalloc

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fpca import FilteredPCA, Spectral, teachers
from fpca.core.filters import Adaptive
from fpca.core.source import Rows
from fpca.core.subspace import Subspace, overlap
from fpca.estimators.rounds.first_moment import rising_direction
from fpca.estimators.whitening.transform import white_rows

LAWS = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "student": lambda rng, shape: rng.standard_t(3, shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "elliptical": lambda rng, shape: (
        rng.normal(size=shape) / rng.chisquare(3, (shape[0], 1)) ** 0.5
    ),
    "sparse binary": lambda rng, shape: 1.0 * (rng.random(shape) < 0.05),
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape),
    "rademacher": lambda rng, shape: rng.choice([-1.0, 1], shape),
}
LINKS = {  # k, an n/d at which d = 30 is enough, and the link
    "abs": (1, 5, lambda z: np.abs(z[:, 0])),
    "door": (1, 8, lambda z: np.sign(np.abs(z[:, 0]) - 0.6745)),
    "bump": (1, 5, lambda z: np.exp(-(z[:, 0] ** 2))),
    "cosine": (1, 12, lambda z: np.cos(2 * z[:, 0])),
    "He4": (1, 10, lambda z: z[:, 0] ** 4 - 6 * z[:, 0] ** 2),
    "sign product": (2, 16, lambda z: np.sign(z[:, 0] * z[:, 1])),
}
FAULTS = {
    "clean": lambda y, rng: y,
    "gross": lambda y, rng: 30 * rng.standard_normal(len(y)),
    "sentinel": lambda y, rng: -999,
    "stuck": lambda y, rng: np.quantile(y, 0.99) + 0.01,
}


def sees(X, y, truth):
    """Whether the adaptive family's clearest moment clears its edge, and points into `truth`."""
    model = Spectral(Adaptive()).fit(X, y)
    cosines = Subspace.spanned_by(truth).coordinates(model.components_)
    return model.rounds_[0].eigengap > 0 and np.sum(cosines**2) > 0.4


@pytest.mark.parametrize("law", list(LAWS)[:5])
def test_noise_seldom_gives_a_direction(law):
    rng, found = np.random.default_rng(0), 0
    for _ in range(100):
        X, y = LAWS[law](rng, (240, 10)), rng.standard_normal(240)
        found += Spectral(Adaptive()).fit(X, y).rounds_[0].eigengap > 0
    assert found <= 8  # a level of 0.039 exceeds this with a chance of 2%


@pytest.mark.parametrize("law", list(LAWS)[:5])
def test_the_first_moment_has_its_level(law):
    rng, found = np.random.default_rng(0), 0
    for _ in range(150):
        rows = white_rows(Rows(LAWS[law](rng, (150, 8)), rng.standard_normal(150)))[1]
        found += rising_direction(rows, 0.1, rng).dim
    assert found <= 22


@pytest.mark.parametrize("link", [np.sign, lambda z: np.sin(2 * z)], ids=["sign", "sine"])
def test_the_first_moment_sees_odd_links(link):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((900, 10))
    assert abs(rising_direction(Rows(X, link(X[:, 0])), 0.01, rng).basis[0, 0]) > 0.9


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", LINKS)
def test_links_of_every_shape_are_seen_through_wrong_labels(name, fault):
    (k, ratio, link), rng, seen = LINKS[name], np.random.default_rng(0), 0
    for _ in range(5):
        X = rng.standard_normal((30 * ratio, 30))
        y = np.where(rng.random(len(X)) < 0.05, FAULTS[fault](link(X), rng), link(X))
        seen += sees(X, y, np.eye(30)[:k])
    assert seen >= 4


@pytest.mark.parametrize("law", ["gaussian", "student", "uniform", "rademacher"])
@pytest.mark.parametrize("rho", [0, 0.7])
def test_other_inputs_need_at_most_twice_the_samples(law, rho):
    rng, d, seen = np.random.default_rng(0), 40, 0
    root = np.linalg.cholesky(rho ** np.abs(np.subtract.outer(np.arange(d), np.arange(d))))
    for _ in range(5):  # white Gaussian rows need 2.5d
        Z, u = LAWS[law](rng, (5 * d, d)), Subspace.random(1, d, rng).basis
        model = Spectral(Adaptive()).fit(Z @ root.T, np.abs(Z @ u[0]))
        found = Subspace.spanned_by(model.components_ @ root)
        seen += model.rounds_[0].eigengap > 0 and overlap(Subspace(u), found) > 0.4
    assert seen >= 4


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["abs", "He4", "sign product"])
def test_the_rounds_find_k_through_wrong_labels(name, fault):
    (k, _, link), rng = LINKS[name], np.random.default_rng(0)
    X = rng.standard_normal((1000, 20))
    y = np.where(rng.random(len(X)) < 0.05, FAULTS[fault](link(X), rng), link(X))
    model = FilteredPCA(refine=False).fit(X, y)
    assert overlap(Subspace(np.eye(20)[:k]), Subspace(model.components_)) > 0.9


@pytest.fixture(scope="module")
def large():
    rng = np.random.default_rng(0)
    teacher, X = teachers.fan(800, rng), rng.standard_normal((8000, 800), np.float32)
    return teacher, X, teacher(X.astype(float))


def test_large_rows_are_not_copied_and_give_no_square_matrix(large):
    teacher, X, y = large
    tracemalloc.start()
    model = Spectral(Adaptive(), 2, spectrum=None).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4 and not len(model.rounds_[0].spectrum)
    assert overlap(teacher.subspace, Subspace(model.components_)) > 0.5


@pytest.mark.parametrize("model", [Spectral(), FilteredPCA(2, refine=False)], ids=repr)
def test_no_bit_of_a_fit_depends_on_the_number_of_threads(large, model):
    def fitted(threads):
        with threadpool_limits(threads):
            return model.fit(*large[1:]).components_

    assert np.array_equal(fitted(1), fitted(3))
