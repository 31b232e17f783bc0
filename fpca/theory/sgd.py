"""The limit of one-pass SGD for large d: the ODE of Saad and Solla (1995).

The loss of a network a·φ(Wx + b) + c depends on W only through M = WUᵀ, its part in the teacher's
subspace, and through the Gram matrix G = WWᵀ − MMᵀ of the rest. Write u = Wx + b = Mz + v + b, with
z ~ N(0, I) and v ~ N(0, G), and let g = (y − F̂)·a⊙φ′(u). A step of size γ on a batch of B samples
then changes them, on average, by

    ΔM = γ·E[g zᵀ],    ΔG = γ·E[g vᵀ + v gᵀ] + γ²·(d − k)/B·E[g gᵀ],

and moves a, b and c by γ times their mean gradients. Under the correlation loss, g has y in place
of y − F̂. A weight decay λ takes γλ·M from ΔM and 2γλ·G from ΔG. The fluctuations about these means
vanish as γ does. The expectations are sums over quasi-random points, so any link and activation
will do.
"""

import numpy as np
from scipy import integrate

from fpca.core.activations import activation_named
from fpca.core.backprop import Pass, views
from fpca.core.network import Network
from fpca.core.subspace import Subspace
from fpca.data.noise import LabelNoise, as_label_noise
from fpca.dynamics.course import Course
from fpca.messages.quadrature import gaussian_draws, matrix_power
from fpca.numerics.types import Array
from fpca.teachers import Teacher
from fpca.theory.exponents import UNKNOWN, leaps

MAX_WIDTH = 32
"""The most hidden units, and the most directions of the teacher, that the points resolve."""
_LEAPS = (1, 2, UNKNOWN)  # beyond 2, the escape takes longer than any n ∝ d
_WARM = 25  # times the alignment of a random start, beyond which no leap delays the escape
_MAX_MOVE = 0.25  # the step size times the squared norm of the start, which bounds the curvature
_POINTS = (2**15, 2**14, 2**13)  # up to 4 units, up to 8, and beyond, which all cost the same
_LABELS = 64  # drawn at each point, for the mean and the variance of y given z
_MAX_EVALUATIONS = 2500  # enough for a step size times a number of steps of about 1,000
_DIVERGED = 1e6


def sgd_limit(
    course: Course, teacher: Teacher, steps: Array, noise: LabelNoise | float = 0.0
) -> dict[str, Array]:
    """Return the state of the ODE and its scores after each number of `steps`.

    The scores are `predicted_alignment`, its parts `predicted_alignment/J` and
    `predicted_test_loss`. The state is `M` = WUᵀ and `Q` = WWᵀ, with a first axis for the steps.
    All are NaN from where the solution diverges or becomes too costly to follow. The result is
    empty where the ODE does not apply, and `why_no_limit` then gives the reason.

    The `course` is the `course_` of an `OnlineSGD`, and the `steps` must rise.
    """
    if why_no_limit(course, teacher):
        return {}
    flow = _Flow(course, teacher, as_label_noise(noise))
    path = _solved(flow, np.asarray(steps, dtype=float))
    gap = [np.full_like(one, np.nan) for one in flow.scores(flow.start)]
    found = [*map(flow.scores, path), *[gap] * (len(steps) - len(path))]
    M, Q, loss = map(np.array, zip(*found, strict=True))
    shares = M / np.sqrt(np.trace(Q, axis1=1, axis2=2))[:, None, None]
    limit = {"predicted_alignment": np.sum(shares**2, axis=(1, 2)), "predicted_test_loss": loss}
    for index, axis in teacher.axes.items():
        limit[f"predicted_alignment/{index}"] = np.sum((shares @ axis) ** 2, axis=1)
    return limit | {"M": M, "Q": Q}


def why_no_limit(course: Course | None, teacher: Teacher | None) -> str | None:
    """Return why the ODE does not apply and what to change, or None if it does apply.

    The `course` is None if SGD was not all of the fit, and the `teacher` if the task is not ideal.
    """
    if teacher is None:
        return "The ODE needs inputs=gaussian, and a teacher that reads only its k directions."
    if course is None:
        return "The ODE follows SGD alone: set estimator.ridge_share=0 and estimator.whiten=false."
    if course.repeats > 1:
        return "The ODE needs a fresh batch at each step: use estimator=online_sgd."
    if teacher.k > MAX_WIDTH:
        return f"The ODE follows at most {MAX_WIDTH} directions: use a teacher with fewer."
    if course.start.size > MAX_WIDTH:
        return f"The ODE follows at most {MAX_WIDTH} units: lower estimator.width."
    first, second = (float(np.sum(layer**2)) for layer in course.start.weights)
    if course.step * (1 + first + second + course.weight_decay) > _MAX_MOVE:
        return (
            f"The ODE needs a step below {_MAX_MOVE} / (1 + ‖W‖² + ‖a‖² + weight decay) at the "
            "start: lower estimator.step or estimator.start_norms."
        )
    inside = np.sum(teacher.subspace.coordinates(course.start.weights[0]) ** 2) / first
    if inside < _WARM * teacher.k / teacher.d and leaps(teacher).information not in _LEAPS:
        return (
            "With an information leap above 2, the ODE does not describe the escape from a random "
            f"start: set estimator.start_overlap above {_WARM}k/d."
        )
    return None


def reduced(network: Network, subspace: Subspace) -> Network:
    """Return the `network` on k + width coordinates, of which the first k are those in `subspace`.

    Its first layer is M beside the symmetric root of G. On Gaussian inputs, its units and those k
    coordinates have the same joint law as before. So it has the same loss, alignment and overlap.
    """
    first, *others = network.weights
    outside = subspace.reject(first)
    first = np.hstack([subspace.coordinates(first), matrix_power(outside @ outside.T, 0.5)])
    return Network([first, *others], network.biases, network.activation)


class _Flow:
    """The slopes, for each step, of a state that holds M, G, b and the second layer."""

    def __init__(self, course: Course, teacher: Teacher, noise: LabelNoise) -> None:
        self._course, self._k, self._rest = course, teacher.k, teacher.d - teacher.k
        self._layers = reduced(course.start, teacher.subspace).layers(np.float32)
        first, second = (layer.astype(float) for layer in self._layers)
        inside, root, biases = np.split(first, [self._k, -1], axis=1)
        self._parts = [inside, root @ root.T, biases, second]
        self.start = np.concatenate([part.ravel() for part in self._parts])

        # With too few points, a teacher's strong directions would leak into its weak ones.
        level = 0 if teacher.k > 4 else (len(first) > 4) + (len(first) > 8)
        rng, count = np.random.default_rng(0), _POINTS[level]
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
        left = max(1 - step * course.batch_size / course.n, 0)
        rate = course.step * (min(1, left / course.cooling) if course.cooling else 1)
        errors = self._mean - self._output(state) * (course.loss == "square")
        decay = rate * course.weight_decay
        slopes, weights = forward.backward()[0], (rate / len(errors) * errors).astype(np.float32)
        first = (slopes * weights) @ forward.inputs[0].T
        second = forward.inputs[1] @ weights
        second[:-1] -= decay * self._layers[1][0, :-1]
        second[-1] *= course.bias

        drift = first[:, self._k : -1] @ self._layers[0][:, self._k : -1].T
        slopes *= np.sqrt(errors**2 + self._variance, dtype=np.float32)
        noise = slopes @ slopes.T / (len(errors) * course.batch_size)
        noise += course.gradient_noise**2 * np.eye(len(gram))
        of_inside = first[:, : self._k] - decay * inside
        of_gram = drift + drift.T + rate**2 * self._rest * noise - 2 * decay * gram
        if course.unit_rows:  # each row shrinks by as much as it grew
            growth = np.vecdot(inside, of_inside) + np.diag(of_gram) / 2
            growth /= np.vecdot(inside, inside) + np.diag(gram)
            of_inside = of_inside - growth[:, None] * inside
            of_gram -= np.add.outer(growth, growth) * gram
        parts = (of_inside, of_gram, course.bias * first[:, -1], (not course.frozen) * second)
        return np.concatenate([part.ravel() for part in parts])

    def scores(self, state: Array) -> list[Array]:
        """Return M, Q and the test loss in a `state`."""
        inside, gram, _, _ = views(state, self._parts)
        loss = np.mean((self._output(state) - self._clean) ** 2) / self._clean.var()
        return [inside, inside @ inside.T + matrix_power(gram, 1), loss]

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
