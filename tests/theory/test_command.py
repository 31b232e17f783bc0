"""What `fpca limit` says before the thresholds and after them."""

import re

import pytest

from fpca.harness.limit import limits


def text(line):
    (found,) = limits(line.split(), [], level=1e-3)
    return str(found)


def test_the_leaps_come_first_even_where_no_threshold_is_computed():
    _, leaps, meaning, *rest = text("teacher=parity teacher.order=10").splitlines()
    assert leaps == "Information leap 10, generative leap 2"
    assert meaning == "CSQ methods need about d^5 samples, and the best known methods about d."
    assert "at most 8 directions" in rest[-1]


def test_an_aligned_subspace_or_a_spike_keeps_the_numbers_and_says_for_whom_they_hold():
    found = text("teacher=hermite teacher.order=4 subspace=axes inputs=spiked")
    assert "Information leap 4, generative leap 2" in found
    assert float(re.search(r"weak threshold\) +(\S+)", found)[1]) == pytest.approx(0.65, abs=0.01)
    assert "only for methods that ignore the basis" in found
    assert "only for methods that whiten" in found


def test_other_inputs_are_refused():
    with pytest.raises(ValueError, match="inputs=gaussian"):
        text("inputs=rademacher")
