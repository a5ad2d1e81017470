"""The Keras engine: all networks as one XLA-compiled model, on TensorFlow or JAX."""

from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from typing import Any

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.progress import Progress
from evensky.quiet_keras import keras
from evensky.selection import network
from evensky.selection.training import Trained, TrainingPlan, train

ops = keras.ops
_VALIDATION_ROWS = 8192


def has_gpu() -> bool:
    """Whether the backend of Keras sees a GPU."""
    return any(device.startswith("gpu") for device in keras.distribution.list_devices())


class _StackedNetworks(keras.Model):
    """Maps row numbers (network, row) to each network's summed loss. The tables stay on the device."""

    def __init__(self, plan: TrainingPlan, validation_rows: int) -> None:
        super().__init__(name="stacked_networks")
        self.architecture, networks = plan.architecture, len(plan.folds)
        self.folds = plan.folds.astype(np.int32)[:, None]
        # Rows of zeros, which have no exposure and so no loss, fill the last validation batch.
        validation = [np.pad(table, [(0, validation_rows - len(table)), (0, 0)]) for table in plan.validation]
        self.training_table = self._weight(np.stack(plan.training))
        self.validation_table = self._weight(np.stack(validation))
        self.parameters = self._weight(plan.parameters, trainable=True)
        self.statistics = self._weight(np.stack([plan.architecture.starting_statistics()] * networks))
        self.training_loss = self._weight(np.zeros(networks, np.float32))
        self.built = True

    def _weight(self, values: Floats, *, trainable: bool = False) -> Any:
        weight = self.add_weight(shape=values.shape, initializer="zeros", trainable=trainable)
        weight.assign(values)
        return weight

    def call(self, rows: Any, training: bool = False) -> Any:
        table, inputs = (
            self.training_table if training else self.validation_table,
            self.architecture.widths[0],
        )
        batch = ops.take(ops.reshape(table, (-1, table.shape[2])), rows + self.folds * table.shape[1], axis=0)
        batch = ops.transpose(batch, (0, 2, 1))
        output = self._output(batch[:, :inputs], training)
        count, exposure = batch[:, inputs], batch[:, inputs + 1]
        if self.architecture.poisson:
            expected = exposure * ops.softplus(output)
            loss = ops.sum(expected - count * ops.log(expected + network.LOG_EPSILON), axis=1)
        else:
            loss = ops.sum(ops.square(exposure * output - count), axis=1)
        if training:
            self.training_loss.assign_add(loss)
        return loss

    def _output(self, values: Any, training: bool) -> Any:
        *hidden, last = self.architecture.layers(ops.convert_to_tensor(self.parameters), ops.reshape)
        measured, rows = [], ops.cast(ops.shape(values)[2], "float32")
        for number, layer in enumerate(hidden):
            values, units = ops.relu(_linear(layer, values)), layer.gain.shape[1]
            if training:
                mean, variance = ops.mean(values, axis=2), ops.var(values, axis=2)
                moments = ops.stack([mean, variance * (rows / (rows - 1))], axis=1)
                measured.append(ops.pad(moments, [(0, 0), (0, 0), (0, self.statistics.shape[3] - units)]))
            else:
                mean, variance = self.statistics[:, number, 0, :units], self.statistics[:, number, 1, :units]
            scale = layer.gain * ops.rsqrt(variance + network.NORM_EPSILON)
            values = (values - mean[..., None]) * scale[..., None] + layer.shift[..., None]
        if measured:
            self.statistics.assign_add(
                network.NORM_MOMENTUM * (ops.stack(measured, axis=1) - self.statistics)
            )
        return _linear(last, values)[:, 0]

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        return ops.sum(y_pred)


def _linear(layer: network.Layer, values: Any) -> Any:
    return ops.matmul(layer.matrix[:, :, 1:], values) + layer.matrix[:, :, :1]


class _Rates(keras.optimizers.schedules.LearningRateSchedule):
    def __init__(self, rates: Floats) -> None:
        self.rates = rates.ravel().astype(np.float32)

    def __call__(self, step: Any) -> Any:
        return ops.take(self.rates, ops.minimum(step, len(self.rates) - 1))


class StackedTrainer:
    """The `Trainer` of all of a plan's networks at once."""

    def __init__(self, plan: TrainingPlan) -> None:
        self._edges = plan.edges
        longest = max(map(len, plan.validation))
        batches = -(-longest // _VALIDATION_ROWS)
        rows = np.arange(batches * -(-longest // batches), dtype=np.int32)
        self._validation_batches = [np.tile(part, (len(plan.folds), 1)) for part in np.split(rows, batches)]
        self.model = _StackedNetworks(plan, len(rows))
        optimiser = keras.optimizers.AdamW(
            _Rates(plan.rates),
            plan.weight_decay,
            network.ADAM_BETA1,
            network.ADAM_BETA2,
            network.ADAM_EPSILON,
        )
        self.model.compile(optimizer=optimiser, jit_compile=True)

    def train_epoch(self, epoch: int, orders: Ints) -> Floats:
        self.model.training_loss.assign(np.zeros(len(orders), np.float32))
        for start, stop in pairwise(self._edges):
            self.model.train_on_batch(orders[:, start:stop])
        return self.model.training_loss.numpy()

    def validation_loss(self) -> Floats:
        return np.sum(
            [self.model.predict_on_batch(rows) for rows in self._validation_batches], axis=0, dtype=np.float64
        )

    def state(self) -> tuple[Floats, Floats]:
        return self.model.parameters.numpy(), self.model.statistics.numpy()


def train_networks(plan: TrainingPlan, threads: int, progress: Progress) -> Trained:
    """Train all networks together. The threads shuffle; the backend chooses its own."""
    epochs = count(1)
    with ThreadPoolExecutor(threads) as pool:
        return train(
            plan, StackedTrainer(plan), lambda: progress("Training", next(epochs), len(plan.rates)), pool.map
        )
