"""The network that both engines train: its layers, constants and starting values.

A hidden layer is linear, ReLU, batch norm, in that order. The last layer is linear with one output,
followed by a softplus under the Poisson loss. A network's parameters are one float32 vector. Layer by
layer it holds a matrix of shape (outputs, 1 + inputs), whose first column is the bias, and for a hidden
layer then the batch norm's gains and shifts.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from evensky.arrays import Floats, Ints

NORM_EPSILON = 1e-5
NORM_MOMENTUM = 0.1
LOG_EPSILON = 1e-8
ADAM_BETA1 = 0.9
ADAM_BETA2 = 0.999
ADAM_EPSILON = 1e-8
SOFTPLUS_ONE = float(np.log(np.e - 1))
"""The argument at which the softplus is 1."""


class Layer(NamedTuple):
    """One layer's part of a parameter vector. The last layer has no gains or shifts."""

    matrix: Any
    gain: Any
    shift: Any


@dataclass(frozen=True)
class Architecture:
    """The widths from the templates to the single output, and whether the loss is Poisson or squared."""

    widths: tuple[int, ...]
    poisson: bool

    @property
    def offsets(self) -> Ints:
        """Where each layer starts in the parameter vector, and last the vector's length."""
        lengths = [outputs * (inputs + 3) for inputs, outputs in pairwise(self.widths)]
        lengths[-1] -= 2
        return np.cumsum([0, *lengths])

    def layers(self, parameters: Any, reshape: Any = np.reshape) -> list[Layer]:
        """Parameters of shape (network, parameter), as arrays or tensors, cut into layers."""
        layers = []
        for (inputs, outputs), (start, stop) in zip(
            pairwise(self.widths), pairwise(self.offsets), strict=True
        ):
            gain = int(start) + outputs * (1 + inputs)
            shift = min(gain + outputs, int(stop))
            matrix = reshape(parameters[:, int(start) : gain], (-1, outputs, 1 + inputs))
            layers.append(Layer(matrix, parameters[:, gain:shift], parameters[:, shift : int(stop)]))
        return layers

    def starting_parameters(self, generator: np.random.Generator, *, flat: bool) -> Floats:
        """Weights and biases uniform in ±1/sqrt(inputs). A `flat` network predicts 1 everywhere."""
        parameters = np.zeros((1, self.offsets[-1]), np.float32)
        for layer in self.layers(parameters):
            layer.matrix[:] = generator.uniform(-1, 1, layer.matrix.shape) / np.sqrt(
                layer.matrix.shape[2] - 1
            )
            layer.gain[:] = 1
        if flat:
            layer.matrix[:] = 0
            layer.matrix[..., 0] = SOFTPLUS_ONE if self.poisson else 1
        return parameters[0]

    def starting_statistics(self) -> Floats:
        """The batch norms' running means (0) and variances (1), of shape (hidden layer, 2, widest layer)."""
        statistics = np.zeros((len(self.widths) - 2, 2, max(self.widths[1:])), np.float32)
        statistics[:, 1] = 1
        return statistics
