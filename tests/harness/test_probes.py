"""What goes wrong in a probe while a fit is traced."""

import pytest

from fpca.harness.trial import fitting
from tests.dynamics.test_tracing import Shrinking, components


class Whole(Shrinking):
    def fit(self, X, y):
        list(self.staged_fit(X, y))


def traced(probe, n=50):
    cell = components("teacher=abs d=4 trace=true")
    cell.estimator, cell.component = lambda: Whole([1, 2]), lambda _: {"mine": probe}
    return fitting.run(cell, n).point


def test_a_probes_own_mistake_is_not_taken_for_an_attribute_that_comes_later():
    def probe(teacher, model, rng):
        return {"k": teacher.dimension if model.value else 0}

    with pytest.raises(RuntimeError, match=r"probe mine .*AttributeError.*'dimension'"):
        traced(probe)


def test_a_probes_refusal_is_not_taken_for_a_fit_with_too_few_samples():
    def probe(teacher, model, rng):
        raise ValueError("It needs more rows.")

    with pytest.raises(RuntimeError, match=r"probe mine .*more rows"):
        traced(probe, 5)
