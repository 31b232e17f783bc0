"""The limit of one-pass SGD for large d: the ODE of Saad and Solla (1995).

The loss of a network a·φ(Wx + b) + c depends on W only through M = WUᵀ, its part in the teacher's
subspace, and through the Gram matrix G = WWᵀ − MMᵀ of the rest. Write u = Wx + b = Mz + v + b, with
z ~ N(0, I) and v ~ N(0, G), and let g = (y − F̂)·a⊙φ′(u). A step of size γ on a batch of B samples
then changes them, on average, by

    ΔM = γ·E[g zᵀ],    ΔG = γ·E[g vᵀ + v gᵀ] + γ²·(d − k)/B·E[g gᵀ],

and moves a, b and c by γ times their mean gradients. The fluctuations about these means vanish as
γ does. The expectations are sums over quasi-random points, so any link and activation will do.
"""

import numpy as np
from scipy import integrate

from fpca.core.activations import activation_named
from fpca.core.backprop import Pass, views
from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.data.noise import LabelNoise, as_label_noise
from fpca.dynamics.sgd import Course
from fpca.messages.quadrature import gaussian_draws, matrix_power
from fpca.numerics.types import Array
from fpca.teachers import Teacher
from fpca.theory.exponents import UNKNOWN, leaps

MAX_WIDTH = 32
"""The most hidden units, and the most directions of the teacher, that the points resolve."""
_LEAPS = (1, 2, UNKNOWN)  # beyond 2, the escape takes longer than any n ∝ d
_MAX_MOVE = 0.25  # the step size times the squared norm of the start, which bounds the curvature
_POINTS = (2**15, 2**14, 2**13)  # up to 4 units, up to 8, and beyond, which all cost the same
_LABELS = 64  # drawn at each point, for the mean and the variance of y given z
_MAX_EVALUATIONS = 2500  # enough for a step size times a number of steps of about 1,000
_DIVERGED = 1e6


def sgd_limit(
    course: Course, teacher: Teacher, steps: Array, noise: LabelNoise | float = 0.0
) -> dict[str, Array]:
    """Return `predicted_alignment` and `predicted_test_loss` after each number of `steps`.

    The result is empty where the ODE does not apply: if batches are reused, if a step is not small,
    if the teacher's information leap exceeds 2, or if the width or k exceeds `MAX_WIDTH`. It is NaN
    from where the solution diverges or becomes too costly to follow.

    Parameters
    ----------
    course
        The start and the rule of the run, as `OnlineSGD` gives them in `course_`.
    teacher
        The function that labels x ~ N(0, I).
    steps
        The numbers of steps, in rising order.
    noise
        What happens to the training labels. A number stands for Gaussian noise.
    """
    if not _applies(course, teacher):
        return {}
    flow = _Flow(course, teacher, as_label_noise(noise))
    path = _solved(flow, np.asarray(steps, dtype=float))
    scores = [flow.scores(state) for state in path] + [(np.nan, np.nan)] * (len(steps) - len(path))
    alignment, loss = np.transpose(scores)
    return {"predicted_alignment": alignment, "predicted_test_loss": loss}


def reduced(network: Network, subspace: Subspace) -> Network:
    """Return the `network` on k + width coordinates, of which the first k are those in `subspace`.

    Its first layer is M beside the symmetric root of G. On Gaussian inputs, its units and those k
    coordinates have the same joint law as before. So it has the same loss, alignment and overlap.
    """
    first, *others = network.weights
    outside = subspace.reject(first)
    first = np.hstack([subspace.coordinates(first), matrix_power(outside @ outside.T, 0.5)])
    return Network([first, *others], network.biases, network.activation)


def _applies(course: Course, teacher: Teacher) -> bool:
    curvature = 1 + sum(float(np.sum(layer**2)) for layer in course.start.weights)
    return (
        course.repeats == 1
        and max(course.start.size, teacher.k) <= MAX_WIDTH
        and course.step * curvature <= _MAX_MOVE
        and leaps(teacher).information in _LEAPS
    )


class _Flow:
    """The slopes, for each step, of a state that holds M, G, b and the second layer."""

    def __init__(self, course: Course, teacher: Teacher, noise: LabelNoise) -> None:
        self._course, self._k, self._rest = course, teacher.k, teacher.d - teacher.k
        self._layers = reduced(course.start, teacher.subspace).layers(np.float32)
        first, second = (layer.astype(float) for layer in self._layers)
        inside, root, biases = np.split(first, [self._k, -1], axis=1)
        self._parts = [inside, root @ root.T, biases, second]
        self.start = np.concatenate([part.ravel() for part in self._parts])

        rng, count = np.random.default_rng(0), _POINTS[(len(first) > 4) + (len(first) > 8)]
        points = gaussian_draws(1, count, self._k + len(first), rng)[0]
        z = points[:, : self._k]
        clean = teacher.label(z)
        self._clean = (clean - course.mean) / course.scale
        drawn = [teacher.draw(z, rng) if teacher.draw else clean for _ in range(_LABELS)]
        labels = (noise.corrupt(np.array(drawn), rng) - course.mean) / course.scale
        self._mean, self._variance = labels.mean(axis=0), labels.var(axis=0)

        self._points = np.ascontiguousarray(points.T, np.float32)
        self._pass = Pass(self._layers, self._points, activation_named(course.start.activation))

    def __call__(self, step: float, state: Array) -> Array:
        course, forward, (inside, gram, _, _) = self._course, self._pass, views(state, self._parts)
        rate = course.step * float(course.cooled(np.array(step * course.batch_size)).clip(0))
        errors = self._mean - self._output(state)
        slopes, weights = forward.backward()[0], (rate / len(errors) * errors).astype(np.float32)
        first = (slopes * weights) @ forward.inputs[0].T
        second = (not course.frozen) * (forward.inputs[1] @ weights)
        second[-1] *= course.bias

        drift = first[:, self._k : -1] @ self._layers[0][:, self._k : -1].T
        slopes *= np.sqrt(errors**2 + self._variance, dtype=np.float32)
        noise = slopes @ slopes.T / (len(errors) * course.batch_size)
        noise += course.gradient_noise**2 * np.eye(len(gram))
        of_inside, of_gram = first[:, : self._k], drift + drift.T + rate**2 * self._rest * noise
        if course.unit_rows:  # each row shrinks by as much as it grew
            growth = np.vecdot(inside, of_inside) + np.diag(of_gram) / 2
            growth /= np.vecdot(inside, inside) + np.diag(gram)
            of_inside = of_inside - growth[:, None] * inside
            of_gram -= np.add.outer(growth, growth) * gram
        parts = (of_inside, of_gram, course.bias * first[:, -1], second)
        return np.concatenate([part.ravel() for part in parts])

    def scores(self, state: Array) -> tuple[float, float]:
        """Return the alignment and the test loss in a `state`."""
        inside, gram, _, _ = views(state, self._parts)
        loss = np.mean((self._output(state) - self._clean) ** 2) / self._clean.var()
        return np.sum(inside**2) / (np.sum(inside**2) + max(np.trace(gram), 0)), loss

    def _output(self, state: Array) -> Array:
        inside, gram, biases, second = views(state, self._parts)
        self._layers[0][:] = np.hstack([inside, matrix_power(gram, 0.5), biases])
        self._layers[1][:] = second
        return self._pass.again(self._points)


def _solved(flow: _Flow, steps: Array) -> list[Array]:
    """Return the state at each of the `steps`, as far as it can be followed."""
    # Stability limits the length of its steps, and for each evaluation RK23 gets further than RK45.
    solver = integrate.RK23(flow, 0, flow.start, steps[-1], rtol=2e-4, atol=2e-6)
    path = [flow.start] * int(np.sum(steps == 0))
    while len(path) < len(steps) and solver.nfev < _MAX_EVALUATIONS:
        if solver.step() or np.abs(solver.y).max() > _DIVERGED:  # a failed step gives a message
            break
        path += list(solver.dense_output()(steps[len(path) : np.sum(steps <= solver.t)]).T)
    return path
