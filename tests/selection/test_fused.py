"""The fused kernel against a plain float64 network and its finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from evensky.selection.fused.engine import FusedTrainer, predictions
from evensky.selection.model import network_table
from evensky.selection.network import Architecture
from evensky.selection.training import TrainingPlan


def plain_output(architecture, parameters, x, statistics=None):
    *hidden, last = architecture.layers(parameters[None].astype(float))
    for number, layer in enumerate(hidden):
        x = np.maximum(x @ layer.matrix[0, :, 1:].T + layer.matrix[0, :, 0], 0)
        mean, variance = (x.mean(0), x.var(0)) if statistics is None else statistics[number, :, : x.shape[1]]
        x = (x - mean) / np.sqrt(variance + 1e-5) * layer.gain[0] + layer.shift[0]
    output = x @ last.matrix[0, 0, 1:] + last.matrix[0, 0, 0]
    return np.logaddexp(0, output) if architecture.poisson else output


def plain_loss(architecture, parameters, x, count, exposure):
    expected = exposure * plain_output(architecture, parameters, x)
    return np.sum(
        expected - count * np.log(expected + 1e-8) if architecture.poisson else (expected - count) ** 2
    )


def table_of(x, *targets):
    return network_table(x, np.array([0, 1]), *targets)


@given(
    inputs=st.integers(1, 18),
    hidden=st.lists(st.integers(2, 22), max_size=3),
    rows=st.integers(60, 400),
    poisson=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_loss_and_gradient_for_any_shape(inputs, hidden, rows, poisson, seed):
    generator = np.random.default_rng(seed)
    architecture = Architecture((inputs, *hidden, 1), poisson)
    parameters = architecture.starting_parameters(generator, flat=False)
    parameters *= generator.uniform(0.5, 1.5, parameters.size).astype(np.float32)
    parameters += generator.normal(0, 0.02, parameters.size).astype(np.float32)
    x = generator.normal(size=(rows, inputs)).astype(np.float32).astype(float)
    targets = generator.poisson(2, rows), generator.uniform(0.1, 1, rows)
    tables = [table_of(x, *targets)]
    one = np.zeros(1, int)
    plan = TrainingPlan(
        architecture, tables, tables, one, parameters[None], one, np.array([0, rows]), np.zeros((1, 1)), 0.0
    )
    trainer = FusedTrainer(plan)

    loss = trainer.train_epoch(0, generator.permutation(rows).astype(np.int32)[None])
    assert loss[0] == pytest.approx(plain_loss(architecture, parameters, x, *targets), rel=1e-5)
    for direction in generator.normal(size=(3, parameters.size)):
        up, down = (
            plain_loss(architecture, parameters + sign * 1e-9 * direction, x, *targets) for sign in (1, -1)
        )
        gradient = trainer.adam[0]
        assert gradient @ direction == pytest.approx((up - down) / 2e-9, abs=1e-4 * np.linalg.norm(gradient))

    statistics = trainer.state()[1]
    predicted = predictions(architecture, parameters[None], statistics, tables[0])[0]
    assert_allclose(predicted, plain_output(architecture, parameters, x, statistics[0]), atol=1e-5)


def test_softplus_has_float32_accuracy_over_its_range():
    architecture = Architecture((1, 1), poisson=True)
    x = np.linspace(-55, 200, 5001, dtype=np.float32)[:, None]
    identity = np.array([[0, 1]], np.float32)
    result = predictions(architecture, identity, architecture.starting_statistics()[None], table_of(x))
    assert_allclose(result[0], np.logaddexp(0, x[:, 0].astype(float)), rtol=4e-7)
