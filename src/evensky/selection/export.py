"""A fitted ensemble as a model of stock Keras layers, which loads without evensky."""

from typing import Any

import numpy as np

from evensky.quiet_keras import keras
from evensky.selection.model import NetworkModel
from evensky.selection.network import NORM_EPSILON


def keras_model(model: NetworkModel) -> Any:
    """A model from raw templates (pixel, template) to the ensemble's mean selection (pixel, 1)."""
    folds, members = model.parameters.shape[:2]
    networks = folds * members
    statistics = model.statistics.reshape(networks, *model.statistics.shape[2:]).astype(np.float64)
    # Float32 inputs are first brought to unit size; each fold's own standard is then a small correction.
    centre, deviation = model.standards[0]
    standards = np.repeat(model.standards, members, axis=0)
    scale, shift = deviation / standards[:, 1], (centre - standards[:, 0]) / standards[:, 1]

    templates = keras.Input((len(model.names),), name="templates")
    values = keras.layers.Rescaling(list(1 / deviation), list(-centre / deviation))(templates)
    values = keras.layers.RepeatVector(networks)(values)
    layers = model.architecture.layers(model.parameters.reshape(networks, -1))
    last = layers[-1]
    for number, layer in enumerate(layers):
        bias, weights, units = layer.matrix[:, :, 0], layer.matrix[:, :, 1:], layer.matrix.shape[1]
        activation = "relu" if layer is not last else "softplus" if model.poisson else None
        dense = keras.layers.EinsumDense("bni,noi->bno", (networks, units), activation, bias_axes="no")
        values = dense(values)
        dense.set_weights([weights * scale[:, None], bias + np.einsum("noi,ni->no", weights, shift)])
        if layer is not last:
            scale = layer.gain / np.sqrt(statistics[:, number, 1, :units] + NORM_EPSILON)
            shift = layer.shift - scale * statistics[:, number, 0, :units]
    mean = keras.layers.GlobalAveragePooling1D()(values)
    return keras.Model(templates, keras.layers.Rescaling(model.scale, name="selection")(mean))
