"""Training and prediction with the fused kernel."""

import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.kernels import kernel
from evensky.progress import Progress
from evensky.resources import require_memory
from evensky.selection.fused.batches import Batch, Workspace, backward, forward, workspace
from evensky.selection.fused.chunks import CHUNK, compiled
from evensky.selection.network import ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON, Architecture
from evensky.selection.training import Trained, TrainingPlan, train

_PREDICTION_ROWS = 8 * CHUNK
_NOTHING = np.empty(0)


@compiled
def _adam_step(parameters: Floats, adam: Floats, step: int, rate: float, weight_decay: float) -> None:
    size, correction = rate / (1 - ADAM_BETA1**step), 1 / (1 - ADAM_BETA2**step)
    for i in range(len(parameters)):
        # The tiny term keeps a dead unit's moments from decaying into slow subnormal numbers.
        gradient = adam[0, i] + 1e-100
        mean = ADAM_BETA1 * adam[1, i] + (1 - ADAM_BETA1) * gradient
        square = ADAM_BETA2 * adam[2, i] + (1 - ADAM_BETA2) * gradient * gradient
        adam[1, i], adam[2, i] = mean, square
        change = size * mean / (np.sqrt(square * correction) + ADAM_EPSILON)
        parameters[i] = parameters[i] * (1 - rate * weight_decay) - change


@kernel(error_model="numpy", _nrt=False)
def _run_batches(
    space: Workspace,
    network: tuple[Floats, Floats],
    batches: tuple[Floats, Ints, Ints],
    optimiser: tuple[Floats, Floats, int, float],
    losses: Floats,
    selection: Floats,
) -> None:
    """Train on the batches, or with no rates only evaluate them. One entry point compiles only once."""
    parameters, statistics = network
    table, order, edges = batches
    rates, adam, steps_taken, weight_decay = optimiser
    for step in range(len(edges) - 1):
        rows = order[edges[step] : edges[step + 1]]
        batch = Batch(table, rows, order[edges[step + 1] :])
        losses[step] = forward(space, parameters, statistics, batch, len(rates) > 0)
        if len(rates):
            backward(space, parameters, batch, adam[0])
            _adam_step(parameters, adam, steps_taken + step + 1, rates[step], weight_decay)
        if len(selection):
            for i in range(len(rows)):
                selection[rows[i]] = space.levels[-1, i // CHUNK, 2, i % CHUNK]


def _evaluate(space: Workspace, network: tuple[Floats, Floats], table: Floats, selection: Floats) -> float:
    edges = np.append(np.arange(0, len(table), _PREDICTION_ROWS), len(table))
    losses = np.empty(len(edges) - 1)
    batches = (table, np.arange(len(table), dtype=np.int32), edges)
    _run_batches(space, network, batches, (_NOTHING, _NOTHING[None], 0, 0.0), losses, selection)
    return losses.sum()


def predictions(architecture: Architecture, parameters: Floats, statistics: Floats, table: Floats) -> Floats:
    """Each network's output for each row of a table laid out as for training: (network, row)."""
    space = workspace(architecture, _PREDICTION_ROWS)
    result = np.empty((len(parameters), len(table)))
    for i, selection in enumerate(result):
        _evaluate(space, (parameters[i], statistics[i]), table, selection)
    return result


class FusedTrainer:
    """The `Trainer` of a plan with one network."""

    def __init__(self, plan: TrainingPlan) -> None:
        (self._fold,) = plan.folds
        self._plan = plan
        self._space = workspace(plan.architecture, max(int(np.diff(plan.edges).max()), _PREDICTION_ROWS))
        self._network = (plan.parameters[0].copy(), plan.architecture.starting_statistics())
        self.adam = np.zeros((3, plan.parameters.shape[1]))
        """The last gradient, its running mean and its running mean square."""

    def train_epoch(self, epoch: int, orders: Ints) -> Floats:
        plan, rates = self._plan, self._plan.rates[epoch]
        losses = np.empty(len(rates))
        batches = (plan.training[self._fold], orders[0], plan.edges)
        optimiser = (rates, self.adam, epoch * len(rates), plan.weight_decay)
        _run_batches(self._space, self._network, batches, optimiser, losses, _NOTHING)
        return losses.sum(keepdims=True)

    def validation_loss(self) -> Floats:
        return np.array([_evaluate(self._space, self._network, self._plan.validation[self._fold], _NOTHING)])

    def state(self) -> tuple[Floats, Floats]:
        return self._network[0][None], self._network[1][None]


def train_networks(plan: TrainingPlan, threads: int, progress: Progress) -> Trained:
    """Train each network on one thread, so that the result does not depend on their number."""
    networks, widths = len(plan.folds), plan.architecture.widths
    scratch_bytes = 4.0 * len(widths) * max(widths) * np.diff(plan.edges).max()
    require_memory(
        min(threads, networks) * scratch_bytes, "Training", "Use smaller batches or fewer threads."
    )
    lock, stopped, epochs_done = threading.Lock(), False, 0

    def after_epoch() -> None:
        nonlocal epochs_done
        if stopped:
            raise CancelledError
        with lock:
            epochs_done += 1
            progress("Training", epochs_done, networks * len(plan.rates))

    def train_one(network: int) -> Trained:
        own = plan.only(network)
        return train(own, FusedTrainer(own), after_epoch)

    with ThreadPoolExecutor(threads) as pool:
        try:
            return Trained(*map(np.concatenate, zip(*pool.map(train_one, range(networks)), strict=True)))
        finally:
            stopped = True  # after an interrupt, running networks give up at their next epoch
