from functools import partial

import numpy as np
import pytest
from scipy import stats

from evensky.errors import InputError
from evensky.photoz.density_network import loss_gradient
from evensky.photoz.metrics import validate
from evensky.photoz.perceptron import Trainer, elu, outputs, silu
from evensky.photoz.photometry import Photometry, measurements
from evensky.photoz.regressors import keras_layers, keras_network
from evensky.photoz.settings import PhotozSettings
from evensky.photoz.training import train

COLOURS = Photometry(colours=("a", "b"))


def two_solutions(count, seed):
    """Colour a gives the redshift, except that 30% of the objects lie 2 higher. Colour b is noise."""
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, count))
    redshift = 0.5 + a + 2 * (rng.random(count) < 0.3) + rng.normal(0, 0.04, count)
    return measurements({"a": a, "b": b}, COLOURS), redshift


@pytest.fixture(scope="module")
def model():
    return train(*two_solutions(3000, 0), PhotozSettings(epochs=30), threads=1).model


def test_backpropagation_matches_finite_differences_of_the_likelihood():
    rng = np.random.default_rng(0)
    trainer = Trainer([3, 5, 4, 6], dropout=0, decay=0, rng=rng)
    trainer.layers[-1][:] *= 0.1
    trainer.layers[-1][-1] = [0, 0, 2, 4, -1, -1]
    inputs, redshift = rng.normal(size=(16, 3)).astype("f4"), rng.uniform(0.5, 3, 16).astype("f4")
    trainer.backpropagate(inputs, partial(loss_gradient, redshift))
    layers = [layer.astype(float) for layer in trainer.layers]

    def loss(layer, place, step):
        layer[place] += step
        logits, means, widths = np.split(outputs(layers, inputs, silu), 3, axis=1)
        layer[place] -= step
        stretch, weights = np.exp(0.3 * means), np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        parts = stats.norm.pdf(1 + redshift[:, None], stretch, (np.exp(widths) + 0.003) * stretch)
        return -np.log((weights * parts).sum(1)).mean()

    for layer, gradient in zip(layers, trainer.gradients, strict=True):
        numeric = [(loss(layer, at, 1e-6) - loss(layer, at, -1e-6)) / 2e-6 for at in np.ndindex(layer.shape)]
        np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-5)


def test_both_solutions_get_their_probability_and_the_likelier_is_chosen(model):
    data, redshift = two_solutions(3000, 1)
    prediction = model.predict(data)
    assert np.median(np.abs(prediction.redshift - 0.5 - data.colours[:, 0])) < 0.02
    assert np.median(prediction.pz.cdf(2.0)) == pytest.approx(0.7, abs=0.03)
    assert validate(prediction, redshift).overall.within_68 == pytest.approx(0.68, abs=0.05)


def test_a_missing_colour_widens_pz_and_none_at_all_gives_no_estimate(model):
    data = measurements({"a": np.array([0.5, 0.5, -999, -999]), "b": np.array([0.5, 99, 0.5, 99])}, COLOURS)
    prediction = model.predict(data)
    assert prediction.missing.tolist() == [0, 1, 1, 2]
    assert prediction.in_coverage.tolist() == [True, False, False, False]
    np.testing.assert_allclose(prediction.redshift[:2], 1.0, atol=0.05)
    on_the_peak = prediction.pz.cdf(1.1) - prediction.pz.cdf(0.9)
    assert on_the_peak[2] < on_the_peak[0] / 2
    assert np.isnan([prediction.redshift[3], prediction.error[3]]).all()


def test_the_result_does_not_depend_on_threads_and_failed_redshifts_are_left_out():
    data, redshift = two_solutions(1200, 2)
    redshift[:4] = 0, -1, np.nan, 9.99
    runs = {threads: train(data, redshift, PhotozSettings(epochs=2), threads=threads) for threads in (1, 3)}
    one, three = (run.model.predict(data, threads=threads) for threads, run in runs.items())
    np.testing.assert_array_equal(one.pz.sigmas, three.pz.sigmas)
    assert runs[1].rows.tolist() == list(range(4, 1200))


def test_numpy_reproduces_the_keras_network():
    rng = np.random.default_rng(0)
    network, inputs = keras_network(12, rng), rng.normal(size=(8, 12)).astype("f4")
    network.set_weights([part + rng.normal(0, 0.02, part.shape) for part in network.get_weights()])
    assert network.count_params() == 13 * 512 + 3 * 513 * 512 + 513
    assert [layer.rate for layer in network.layers if hasattr(layer, "rate")] == [0.2] * 4
    np.testing.assert_allclose(outputs(keras_layers(network), inputs, elu), network(inputs), atol=1e-4)


@pytest.mark.parametrize(
    ("rows", "b", "message"),
    [(100, None, "100 of the 100"), (300, 1500.0, "b, its error"), (300, 1.0, "b is the same")],
)
def test_unusable_training_sets_are_refused(rows, b, message):
    data, redshift = two_solutions(rows, 0)
    if b:
        data = measurements({"a": data.values[:, 0], "b": np.full(rows, b)}, COLOURS)
    with pytest.raises(InputError, match=message):
        train(data, redshift)
