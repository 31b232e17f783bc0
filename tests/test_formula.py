"""Formulas against NumPy and finite differences, and all that a formula may not be."""

import pickle

import numpy as np
import pytest
from matplotlib.mathtext import MathTextParser
from numpy.polynomial.hermite_e import hermeval
from scipy import special

from fpca.formula import Formula

A, B, C = np.random.default_rng(0).standard_normal((3, 200))
CASES = {
    "max(z1, z2)*z3": np.maximum(A, B) * C,
    "min(z1,z2,z3,0.5)": np.minimum(np.min([A, B, C], axis=0), 0.5),
    "-z1^2 + 2^z2^2 - z3**3/4": -(A**2) + 2 ** (B**2) - C**3 / 4,
    "(z1 > 0)*z2 + (-1 < z3 <= 1)": (A > 0) * B + (abs(C) < 1),
    "abs(z1) − sign(z2)*relu(z3)": abs(A) - np.sign(B) * C.clip(0),
    "sqrt(abs(z1)) + log(1 + exp(z2)) + cos(pi*z3)": (
        np.sqrt(abs(A)) + np.logaddexp(0, B) + np.cos(np.pi * C)
    ),
    "erf(z1/sqrt(2))*tanh(z2)\n + sin(1e-1*z3)": (
        special.erf(A / 2**0.5) * np.tanh(B) + np.sin(C / 10)
    ),
    "gelu(z1) + sigmoid(1000*z2)*He0(z3)": A * special.ndtr(A) + special.expit(1000 * B),
    "He3(z1) + He16(z3)/1e6": A**3 - 3 * A + hermeval(C, [0] * 16 + [1]) / 1e6,
}


@pytest.mark.parametrize("text", CASES)
def test_a_formula_has_numpys_values_and_their_slopes_and_can_be_drawn(text):
    formula = pickle.loads(pickle.dumps(Formula.of_link(text)))
    z = np.array([A, B, C])
    np.testing.assert_allclose(formula(*z), CASES[text], atol=1e-10)
    for name, step in zip(formula.variables, 1e-7 * np.eye(3)[:, :, None], strict=True):
        slope = (formula(*(z + step)) - formula(*(z - step))) / 2e-7
        np.testing.assert_allclose(formula.derivative(name)(*z), slope, rtol=1e-4, atol=1e-5)
    assert MathTextParser("path").parse(f"${formula.latex()}$").width > 0


def test_it_keeps_the_shape_and_the_precision_of_its_arguments():
    slope = Formula("2*u", ("u",)).derivative("u")(np.ones((2, 3), np.float32))
    assert (slope.shape, slope.dtype, slope.sum()) == ((2, 3), np.float32, 12)
    assert Formula("d^-1 + d^10", ("d",))(1000) == 1e30


def test_it_is_printed_with_the_names_that_were_typed():
    printed = Formula.of_link("He3(z1)*relu(z2)").latex()
    assert r"\operatorname{He}_{3}" in printed and "relu" in printed and "max" not in printed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sinn(z1)", "Did you mean 'sin'"),
        ("he3(z1)", "He0 to He16"),
        ("x + z1", "no variable x"),
        ("z0", "no variable z0"),
        ("2z1", "each product"),
        ("max(z1", "each bracket"),
        ("", "Cannot read"),
        ("z1²", "sign ²"),
        ("z1 # z2", "sign #"),
        ("max(z1)", "two or more"),
        ("log(z1, 2)", "takes one"),
        ("z1.real", "no arithmetic"),
        ("z1 if z2 else 1", "no arithmetic"),
        ("z1, z2", "no arithmetic"),
        ("1j*z1", "no arithmetic"),
        ("exit(1)", "Unknown function"),
        ("__import__('os')", "sign '"),
        ("9^9^9^9", "at most 64"),
        ("(z1^64)^64", "at most 64"),
        ("((9^64)^64)^64", "no finite number"),
        ("((0.1^64)^64)^64", "too large"),
        ("exp(exp(exp(99))) > z1", "no finite number"),
        ("z1/0", "no finite number"),
        ("1e999*z1", "no finite number"),
        ("sqrt(-1)*z1", "no finite number"),
        ("He16(He16(He16(He16(He16(z1)))))", "too large"),
        ("-" * 3000 + "z1", "too deeply"),
        ("z1+" * 3000 + "z1", "at most 4,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_formula_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Formula.of_link(text)
