"""Moments that are only multiplied, and the short cuts round a whole spectrum."""

import numpy as np
import pytest

from fpca.core.edge import permutation_edge
from fpca.core.source import Rows
from fpca.core.spectrum import Spectrum, may_exceed
from fpca.core.subspace import Subspace, overlap
from fpca.estimators.rounds.detection import leading_directions
from fpca.numerics import parallel

rng = np.random.default_rng(0)
X = rng.standard_normal((1500, 120))
PLANTED = 1.0 * (X[:, 0] ** 2 + X[:, 1] ** 2 > 4.5)
NOISE = rng.permutation(PLANTED)
OFF = Subspace(np.eye(120)[5:7])


def moment(weights, dense):
    rows = Rows(X, weights)
    rows.dense = dense
    return rows.moment(weights, OFF)


@pytest.mark.parametrize("factor", [1, -1, 1e-60])
def test_lanczos_finds_the_outliers_of_the_matrix(factor):
    whole, ends = (Spectrum(moment(factor * PLANTED, dense), 0.05) for dense in (True, False))
    vectors = ends.directions(2)
    assert overlap(Subspace(whole.directions(2)), Subspace(vectors)) > 0.998
    assert ends.leading(2) / whole.leading(2) == pytest.approx([1, 1], rel=1e-3)
    assert np.abs(OFF.coordinates(vectors)).max() < 1e-10
    assert ends.bulk == whole.bulk and len(ends.eigenvalues) < 30


def test_lanczos_invents_no_signal():
    whole, ends = (Spectrum(moment(NOISE, dense), 0.05) for dense in (True, False))
    assert ends.significance <= whole.significance + 1e-3 < 0


@pytest.mark.parametrize("weights", [PLANTED, NOISE], ids=["planted", "noise"])
def test_the_cholesky_test_agrees_with_the_eigenvalues(weights):
    M = moment(weights, True)
    significance = Spectrum(M, 0.05, top_only=True).significance
    assert may_exceed(M, 0.05, significance - 1e-6) and not may_exceed(M, 0.05, significance + 1e-6)


@pytest.mark.parametrize("dense", [True, False])
def test_permutations_move_the_edge_only_past_what_they_reproduce(dense):
    def cleared(others):
        spectrum = Spectrum(moment(PLANTED, dense), 0.05)
        spectrum.widen(moment(others(), dense) for _ in range(100))
        return spectrum.clears_edge

    shuffler = np.random.default_rng(1)
    assert cleared(lambda: shuffler.permutation(PLANTED)) and not cleared(lambda: 1.01 * PLANTED)


@pytest.mark.parametrize("chance", [0.2, 0.05, 0.01])
def test_a_permutation_edge_has_its_level(chance):
    draws = np.random.default_rng(0).gumbel(size=(4000, 41))
    passed = np.mean([row[0] > permutation_edge(iter(row[1:]), row[0], chance) for row in draws])
    assert 0.4 * chance < passed < chance + 3 * np.sqrt(chance / len(draws))


def test_leading_directions_are_as_many_as_the_space_allows():
    found = leading_directions(X[:, :3], PLANTED, 5, Subspace(np.eye(3)[:1]))
    assert np.abs(found) == pytest.approx(np.eye(3)[1:], abs=0.15)


def test_lanczos_gives_up_early_only_on_a_moment_that_cannot_beat_its_rival():
    weak = np.where(np.arange(len(X)) < 800, PLANTED, NOISE)
    alone = Spectrum(moment(weak, False), 0.05, top_only=True)
    beaten, ahead = (
        Spectrum.together([(moment(weak, False), 0.05, True)], alone.significance + lead)[0]
        for lead in (30, -0.5)
    )
    assert len(beaten.eigenvalues) < len(alone.eigenvalues)
    assert beaten.significance <= alone.significance == ahead.significance


def test_moments_that_are_reduced_together_share_their_readings_and_keep_their_spectra(monkeypatch):
    tests = [(moment(w, False), 0.05, top) for w, top in [(PLANTED, True), (NOISE, False)]]
    tests.append((moment(-1e-60 * PLANTED, False), 0.01, False))
    alone, readings, read = [Spectrum(*test) for test in tests], [], parallel.scatter_times
    monkeypatch.setattr(parallel, "scatter_times", lambda *a: readings.append(1) or read(*a))
    together = Spectrum.together(tests, -np.inf)
    assert len(readings) == max(len(one.eigenvalues) for one in alone)
    for one, other in zip(alone, together, strict=True):
        assert other.significance == pytest.approx(one.significance, abs=1e-3)
        assert abs(other.directions(1) @ one.directions(1).T) == pytest.approx(1, abs=1e-3)
