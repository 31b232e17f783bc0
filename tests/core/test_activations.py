"""An activation that is a formula, in networks, teachers and saved files."""

import numpy as np
import pytest
from scipy import special

from fpca import teachers
from fpca.core.activations import activation_named
from fpca.core.network import Network
from fpca.core.predictor import Predictor
from fpca.teachers.units import distinct_units

U = np.linspace(-5, 5, 40)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_formula_has_its_values_and_slopes_in_the_precision_of_its_input(dtype):
    activation, u = activation_named("He3(u)"), U.astype(dtype)
    assert activation(u) == pytest.approx(U**3 - 3 * U, rel=1e-5)
    assert activation.derivative(u) == pytest.approx(3 * U**2 - 3, rel=1e-5)
    assert activation(u).dtype == activation.derivative(u).dtype == dtype


@pytest.mark.parametrize(
    ("text", "cause"),
    [("sigmoid", "or a formula in u"), ("z1^2", "only u"), ("log(u)", "u = 0"), ("2", "constant")],
)
def test_what_is_no_activation_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        activation_named(text)


def test_a_teacher_keeps_its_formula_in_a_file_and_claims_no_lipschitz_constant(tmp_path):
    rng = np.random.default_rng(0)
    teacher, X = teachers.committee(6, rng, 2, "He1(erf(u/sqrt(2)))"), rng.standard_normal((50, 6))
    expected = special.erf(teacher.subspace.coordinates(X) / np.sqrt(2)) @ [1, -1]
    assert teacher(X) == pytest.approx(expected * np.sqrt(1.5), rel=1e-3)
    np.savez(tmp_path / "w.npz", **teacher.network.arrays())
    read = teachers.from_file(6, rng, str(tmp_path / "w.npz"))
    saved = Predictor.from_arrays(Predictor(teacher.network).arrays())
    assert read(X) == pytest.approx(teacher(X)) and saved.predict(X) == pytest.approx(teacher(X))
    for one in (teacher, read):
        with pytest.raises(ValueError, match="no Lipschitz constant"):
            _ = one.lipschitz


@pytest.mark.parametrize(
    ("activation", "counts"), [("u^2", [1, 0]), ("He3(u)", [0, 1]), ("exp(u)", [2, 2])]
)
def test_opposite_units_count_as_one_only_if_the_activation_is_symmetric(activation, counts):
    pairs = [Network([[[1], [-1]], [[1, sign]]], activation=activation) for sign in (1, -1)]
    assert [len(distinct_units(pair)) for pair in pairs] == counts
