"""What the mathematics predicts: limits, population spectra, and the lemmas' bounds.

Wherever a function takes `noise`, that is the standard deviation of Gaussian label noise, or any
`LabelNoise`. A `cache` is a folder in which processes share their results, and is safe to delete.
"""

from fpca.theory.bounds import (
    anti_concentration_bound,
    disagreement_bound,
    eigenvalue_bound,
    second_moment_bound,
)
from fpca.theory.curve import Curve
from fpca.theory.exponents import Leaps, exponent, leaps
from fpca.theory.filters import BestFilter, best_filter
from fpca.theory.max_min import MaxMin, max_min
from fpca.theory.population import Population, population, population_moment
from fpca.theory.scores import amp_limit, optimal, optimal_curve
from fpca.theory.sgd import sgd_limit
from fpca.theory.thresholds import Assessment, Limits, Thresholds, assess, limits
from fpca.theory.transition import critical_ratio, noise_edge, outliers, predicted_overlap

__all__ = [
    "Assessment",
    "BestFilter",
    "Curve",
    "Leaps",
    "Limits",
    "MaxMin",
    "Population",
    "Thresholds",
    "amp_limit",
    "anti_concentration_bound",
    "assess",
    "best_filter",
    "critical_ratio",
    "disagreement_bound",
    "eigenvalue_bound",
    "exponent",
    "leaps",
    "limits",
    "max_min",
    "noise_edge",
    "optimal",
    "optimal_curve",
    "outliers",
    "population",
    "population_moment",
    "predicted_overlap",
    "second_moment_bound",
    "sgd_limit",
]
