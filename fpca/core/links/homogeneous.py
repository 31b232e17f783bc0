"""ReLU networks without hidden biases, which are the lecture's class."""

from dataclasses import replace

from fpca.core.links.trainable import Evaluation
from fpca.core.network import Network
from fpca.numerics.types import Array


class Homogeneous(Network):
    """A network whose hidden biases are zero, and stay so in training."""

    def __init__(self, network: Network) -> None:
        super().__init__(network.weights, None, network.activation)

    def finished(self, tolerance: float = 0.0) -> Network:
        return Network(self.weights, self.biases, self.activation)

    def _at(self, layers: list[Array], columns: Array, rounding: float) -> Evaluation:
        now = super()._at(layers, columns, rounding)

        def jacobian() -> Array:
            slopes, start = now.jacobian(), 0
            for layer in layers[:-1]:
                slopes[start : (start := start + layer.size)].reshape(*layer.shape, -1)[:, -1] = 0
            return slopes

        return replace(now, jacobian=jacobian)
