"""Everything that needs TensorFlow, in one file so that it is imported once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from evensky.io.models import export_keras
from evensky.selection import fit_selection, fit_settings
from evensky.selection.data import checked_data
from evensky.selection.ensemble import prepare
from evensky.selection.fused.engine import FusedTrainer

# About a hundred roundings of float32, relative to the largest value compared.
FLOAT32 = 1e-5


def assert_close(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=FLOAT32 * np.abs(theirs).max())


@pytest.mark.parametrize(
    "changes", [{}, {"loss": "squared", "hidden": (7, 10), "weight_decay": 0.1}], ids=["paper", "squared"]
)
def test_the_engines_take_the_same_steps(simulated_table, changes):
    from evensky.selection.stacked import StackedTrainer

    table = simulated_table(rows=1667, templates=5, density=2)
    settings = fit_settings("rezaie2021", members=1, epochs=6, batch_size=1000, **changes)
    plan = prepare(checked_data(*table.columns, None), settings, 0.01).plan
    stacked, fused = StackedTrainer(plan), [FusedTrainer(plan.only(network)) for network in range(5)]
    orders = np.tile(np.arange(plan.edges[-1], dtype=np.int32), (5, 1))

    for step in range(6):
        losses = [trainer.train_epoch(step, orders)[0] for trainer in fused]
        assert_close(losses, stacked.train_epoch(step, orders))
        if step == 0:  # Adam's running mean starts as a tenth of the gradient
            assert_close(
                [trainer.adam[0] for trainer in fused], 10 * stacked.model.optimizer._momentums[0].numpy()
            )

    parameters, statistics = map(np.concatenate, zip(*(trainer.state() for trainer in fused), strict=True))
    assert np.median(np.abs(parameters - plan.parameters)) > 0.01
    assert_close(parameters, stacked.state()[0])
    assert_close(statistics[..., :7], stacked.state()[1][..., :7])
    assert_close([trainer.validation_loss()[0] for trainer in fused], stacked.validation_loss())


def test_a_whole_fit_is_the_same_on_either_engine(simulated_table):
    table = simulated_table(rows=1003)
    settings = fit_settings(
        method="network", members=2, epochs=4, hidden=(6,), batch_size=250, start="random"
    )
    cpu, keras = (
        fit_selection(*table.columns, settings.model_copy(update={"engine": engine}))
        for engine in ("cpu", "keras")
    )
    assert (cpu.history.engine, keras.history.engine) == ("cpu", "keras")
    assert_close(cpu.members, keras.members)
    assert_close(cpu.history.validation_loss, keras.history.validation_loss)


@pytest.mark.parametrize("loss", ["poisson", "squared"])
def test_the_exported_model_predicts_alike_from_stock_layers(simulated_table, tmp_path, loss):
    from evensky.quiet_keras import keras

    table = simulated_table(rows=500)
    model = fit_selection(*table.columns, fit_settings(members=2, epochs=20, hidden=(5, 9), loss=loss)).model
    export_keras(tmp_path / "model.keras", model)
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert all(type(layer).__module__.startswith("keras.") for layer in loaded.layers)
    expected = model.predict(table.templates)
    assert expected.std() > 0.01 * expected.mean()
    assert_close(keras.ops.convert_to_numpy(loaded(table.templates))[:, 0], expected)
