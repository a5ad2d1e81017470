"""A small dense network and its optimiser in NumPy.

At this size a framework costs more in importing and compiling than the whole training takes.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from evensky.arrays import Floats

Layers = Sequence[Floats]
"""One matrix (inputs + 1, outputs) for each layer; the last row is the bias."""

_MAX_GRADIENT = 2.0
_MOMENTUM, _MEMORY = 0.9, 0.99


def sigmoid(values: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


def silu(values: Floats) -> Floats:
    return values * sigmoid(values)


def elu(values: Floats) -> Floats:
    return np.maximum(values, np.exp(np.minimum(values, 0)) - 1)


def outputs(layers: Layers, inputs: Floats, activation: Callable[[Floats], Floats]) -> Floats:
    """The network's outputs (row, output); the last layer is linear."""
    for layer in layers[:-1]:
        inputs = activation(inputs @ layer[:-1] + layer[-1])
    return inputs @ layers[-1][:-1] + layers[-1][-1]


class Trainer:
    """A SiLU network with dropout, trained by Adam with decoupled weight decay and clipped gradients."""

    def __init__(self, sizes: Sequence[int], dropout: float, decay: float, rng: np.random.Generator) -> None:
        shapes = [(inputs + 1, units) for inputs, units in pairwise(sizes)]
        ends = np.cumsum([rows * units for rows, units in shapes])
        # The layers are views of one vector, so that the optimiser takes a few operations for them all.
        self._state = np.zeros((5, ends[-1]), np.float32)
        self.layers, self.gradients, decays = (
            [part.reshape(shape) for part, shape in zip(np.split(vector, ends[:-1]), shapes, strict=True)]
            for vector in self._state[:3]
        )
        for layer, layer_decay in zip(self.layers, decays, strict=True):
            layer[:-1] = rng.normal(0, np.sqrt(2 / (len(layer) - 1)), layer[:-1].shape)
            layer_decay[:-1] = decay
        # Dropout masks are windows on one long random sequence: drawing each afresh is slow.
        self._kept = (rng.random(2**20) >= dropout) / np.float32(1 - dropout)
        self._rng, self._steps = rng, 0

    def backpropagate(self, inputs: Floats, loss_gradient: Callable[[Floats], Floats]) -> None:
        """Fill `gradients`, given the function from the outputs to the loss's gradient in them."""
        values, slopes = [inputs], []
        for layer in self.layers[:-1]:
            sums = values[-1] @ layer[:-1]
            sums += layer[-1]
            gate = sigmoid(sums)
            start = self._rng.integers(len(self._kept) - sums.size)
            kept = gate * self._kept[start : start + sums.size].reshape(sums.shape)
            values.append(sums * kept)
            slopes.append(kept + values[-1] * (1 - gate))
        delta = loss_gradient(values[-1] @ self.layers[-1][:-1] + self.layers[-1][-1])
        ones = np.ones(len(inputs), np.float32)
        for layer, gradient in zip(self.layers[::-1], self.gradients[::-1], strict=True):
            np.matmul(values.pop().T, delta, out=gradient[:-1])
            np.matmul(ones, delta, out=gradient[-1])
            if slopes:
                delta = delta @ layer[:-1].T
                delta *= slopes.pop()

    def descend(self, rate: float) -> None:
        """Take one step down the gradients."""
        parameters, gradient, decay, mean, square = self._state
        self._steps += 1
        gradient *= _MAX_GRADIENT / max(_MAX_GRADIENT, float(np.linalg.norm(gradient)))
        # The offset keeps the averages of idle units away from subnormal numbers, which are very slow.
        gradient += 1e-12
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _MEMORY) * (gradient * gradient - square)
        unbiased = (1 - _MEMORY**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        parameters -= rate * (decay * parameters + unbiased * mean / (np.sqrt(square) + 1e-8))
