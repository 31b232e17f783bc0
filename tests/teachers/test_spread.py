"""A teacher whose coordinate sets only the spread of its labels."""

import numpy as np
import pytest

from fpca import FilteredPCA, data, teachers
from fpca.core.subspace import Subspace, overlap
from fpca.data.inputs import Rademacher


def flat(draw):
    return teachers.embed(lambda z: 0 * z[:, 0], 20, np.random.default_rng(0), k=2, draw=draw)


@pytest.mark.parametrize("inputs", [None, Rademacher()], ids=str)
def test_a_constant_mean_is_a_teacher_if_the_spread_depends_on_z(inputs):
    teacher = flat(lambda z, rng: 2 * z[:, 1] * rng.standard_normal(len(z)))
    task = data.Synthetic(teacher, inputs)
    model = FilteredPCA(growth=False).fit(*data.Stored(task, 1000).arrays())
    assert teacher.k == 1 and overlap(teacher.subspace, Subspace(model.components_)) > 0.9
    loss = data.test_loss(task, lambda X: np.ones(len(X)), np.random.default_rng(0))
    assert loss == pytest.approx(1 / 4, rel=0.15)


def test_labels_that_ignore_z_are_still_refused():
    with pytest.raises(ValueError, match="nothing to learn"):
        flat(lambda z, rng: rng.standard_normal(len(z)))
