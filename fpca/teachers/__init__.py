"""Teachers: the functions that give each input its clean label.

A function that makes a teacher takes the dimension `d` of the inputs, and a generator `rng` that
draws the teacher's subspace and any weights. An `activation` is 'relu', 'tanh', 'erf', 'gelu' or a
formula in u.
"""

from fpca.teachers.embedding import embed
from fpca.teachers.file import from_file
from fpca.teachers.functions import (
    door,
    formula,
    hermite,
    logistic,
    masked,
    product,
    sign_product,
    staircase,
)
from fpca.teachers.networks import absolute, committee, deep, fan, parity, shallow
from fpca.teachers.teacher import Teacher, at_random, on_axes, on_support
from fpca.teachers.zoo import random_link

__all__ = [
    "Teacher",
    "absolute",
    "at_random",
    "committee",
    "deep",
    "door",
    "embed",
    "fan",
    "formula",
    "from_file",
    "hermite",
    "logistic",
    "masked",
    "on_axes",
    "on_support",
    "parity",
    "product",
    "random_link",
    "shallow",
    "sign_product",
    "staircase",
]
