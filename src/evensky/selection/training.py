"""The training loop that both engines run: what they are given, and what they give back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.selection.network import Architecture
from evensky.selection.schedule import shuffle


@dataclass(frozen=True)
class TrainingPlan:
    """Everything that decides the result of training, so that the engines differ only in arithmetic.

    The tables have one entry a fold, of shape (row, column) and type float32. Their columns are the
    standardised templates, the count, the exposure, and zeros up to a multiple of eight.
    """

    architecture: Architecture
    training: list[Floats]
    validation: list[Floats]
    folds: Ints
    """The fold of each network."""
    parameters: Floats
    """Starting values, of shape (network, parameter)."""
    seeds: np.ndarray
    """The unsigned 64-bit seed of each network's shuffles."""
    edges: Ints
    rates: Floats
    """Of shape (epoch, batch)."""
    weight_decay: float

    def only(self, network: int) -> "TrainingPlan":
        """The plan of one network."""
        one = slice(network, network + 1)
        return replace(self, folds=self.folds[one], parameters=self.parameters[one], seeds=self.seeds[one])


class Trained(NamedTuple):
    """Each network at its best validation epoch, with its losses per row for every epoch."""

    parameters: Floats
    statistics: Floats
    training_loss: Floats
    validation_loss: Floats


class Trainer(Protocol):
    """An engine's networks as they train. Every array's first axis is the network."""

    def train_epoch(self, epoch: int, orders: Ints) -> Floats:
        """Take one step for each batch of the training rows in `orders`; give their summed loss."""

    def validation_loss(self) -> Floats:
        """The summed loss of the validation rows."""

    def state(self) -> tuple[Floats, Floats]:
        """The parameters and the batch norms' running statistics."""


def train(
    plan: TrainingPlan, trainer: Trainer, after_epoch: Callable[[], None], each: Callable = map
) -> Trained:
    """Run the epochs and keep each network's best. `each` is a `map`, threaded if the shuffles should be."""
    networks, epochs, rows = len(plan.folds), len(plan.rates), int(plan.edges[-1])
    parameters, statistics = trainer.state()
    best = Trained(parameters.copy(), statistics.copy(), *np.empty((2, networks, epochs)))
    lowest = np.full(networks, np.inf)
    validation_rows = np.array([len(plan.validation[fold]) for fold in plan.folds])
    orders = np.tile(np.arange(rows, dtype=np.int32), (networks, 1))
    for epoch in range(epochs):
        list(each(shuffle, orders, plan.seeds, [epoch] * networks))
        best.training_loss[:, epoch] = trainer.train_epoch(epoch, orders) / rows
        best.validation_loss[:, epoch] = loss = trainer.validation_loss() / validation_rows
        if (better := loss < lowest).any():
            lowest[better] = loss[better]
            parameters, statistics = trainer.state()
            best.parameters[better], best.statistics[better] = parameters[better], statistics[better]
        after_epoch()
    return best
