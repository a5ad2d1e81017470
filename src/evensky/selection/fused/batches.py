"""One network's forward and backward pass over a batch.

No normalised activation is ever stored. Each batch norm is folded into the matrix of the next layer, and
the sums that its gradient needs follow from that layer's own gradient, so each layer takes one pass
forward and one back.
"""

from typing import NamedTuple

import numba
import numpy as np

from evensky.arrays import Floats, Ints
from evensky.selection.fused import chunks
from evensky.selection.fused.chunks import CHUNK, compiled
from evensky.selection.fused.strips import LANES, SQUARE, STRIP, aligned_zeros
from evensky.selection.network import NORM_EPSILON, NORM_MOMENTUM, Architecture


class Workspace(NamedTuple):
    """One network's shape and scratch arrays. Level 0 is the templates, and level l the input of layer l."""

    widths: Ints
    offsets: Ints
    poisson: bool
    levels: Floats
    """Activations, replaced by gradients on the way back: (level, chunk, 1 + unit, pixel)."""
    norms: Floats
    """Mean, inverse deviation, gain and shift of each level's batch norm: (level, 4, unit)."""
    matrix: Floats
    slopes: Floats
    moments: Floats
    sums: Floats


class Batch(NamedTuple):
    """Rows of a table, and those of the batch after it."""

    table: Floats
    rows: Ints
    upcoming: Ints


def workspace(architecture: Architecture, batch_rows: int) -> Workspace:
    """Scratch space for batches of up to `batch_rows`."""
    rows = max(architecture.widths) + SQUARE + 2  # the ones, the padding, and at level 0 count and exposure
    depth, pieces = len(architecture.widths), -(-batch_rows // CHUNK)
    levels = aligned_zeros(depth, pieces, rows, CHUNK)
    levels[:, :, 0] = 1
    norms = np.zeros((depth, 4, rows))
    norms[0, 1:3] = 1  # the templates pass through unchanged
    return Workspace(
        widths=np.array(architecture.widths),
        offsets=architecture.offsets,
        poisson=architecture.poisson,
        levels=levels,
        norms=norms,
        matrix=aligned_zeros(rows, rows),
        slopes=aligned_zeros(1, rows),
        moments=aligned_zeros(rows, 2 * STRIP),
        sums=aligned_zeros(rows, rows * LANES),
    )


@numba.njit(fastmath={"reassoc"}, no_cpython_wrapper=True, _nrt=False)
def _total(array: Floats, row: int, start: int, length: int) -> float:
    total = 0.0
    for column in range(length):
        total += array[row, np.uint32(start + column)]
    return total


@compiled
def _clear(array: Floats) -> None:
    for row in range(array.shape[0]):
        for column in range(array.shape[1]):
            array[row, column] = 0


@compiled
def _fetch_ahead(batch: Batch, chunk: int, turn: int, turns: int) -> None:
    """Fetch a few of the next batch's rows in each pass, to hide the wait for memory behind arithmetic."""
    start = chunk * CHUNK
    chunks.prefetch_rows(
        batch.table, batch.upcoming[start + turn * CHUNK // turns : start + (turn + 1) * CHUNK // turns]
    )


@compiled
def _fold(space: Workspace, parameters: Floats, layer: int) -> None:
    """Set the workspace's matrix to the transposed layer with the batch norm before it folded in."""
    inputs, norm, matrix = space.widths[layer], space.norms[layer], space.matrix
    _clear(matrix)
    for unit in range(space.widths[layer + 1]):
        start = space.offsets[layer] + unit * (1 + inputs)
        bias = np.float64(parameters[start])
        for k in range(inputs):
            weight, scale = parameters[start + 1 + k], norm[1, k] * norm[2, k]
            matrix[1 + k, unit] = weight * scale
            bias += weight * (norm[3, k] - scale * norm[0, k])
        matrix[0, unit] = bias


@compiled
def _set_norm(space: Workspace, parameters: Floats, statistics: Floats, layer: int, batch_rows: int) -> None:
    """Set a layer's batch norm from the batch's moments, or with no batch rows from the running ones."""
    units, norm, running = space.widths[layer + 1], space.norms[layer + 1], statistics[layer]
    gains = space.offsets[layer + 1] - 2 * units
    for unit in range(units):
        mean, variance = float(running[0, unit]), float(running[1, unit])
        if batch_rows:
            mean = _total(space.moments, unit, 0, STRIP) / batch_rows
            variance = max(_total(space.moments, unit, STRIP, STRIP) / batch_rows - mean * mean, 0.0)
            running[0, unit] += NORM_MOMENTUM * (mean - running[0, unit])
            running[1, unit] += NORM_MOMENTUM * (variance * batch_rows / (batch_rows - 1) - running[1, unit])
        norm[0, unit], norm[1, unit] = mean, 1 / np.sqrt(variance + NORM_EPSILON)
        norm[2, unit], norm[3, unit] = parameters[gains + unit], parameters[gains + units + unit]


@compiled
def forward(space: Workspace, parameters: Floats, statistics: Floats, batch: Batch, training: bool) -> float:
    """The summed loss of a batch. When training, this also starts the backward pass."""
    rows, last, levels = len(batch.rows), len(space.widths) - 2, space.levels
    loss = 0.0
    for layer in range(last + 1):
        inputs, outputs = space.widths[layer], space.widths[layer + 1]
        _fold(space, parameters, layer)
        _clear(space.moments if layer < last else space.sums[:1])
        for chunk in range(-(-rows // CHUNK)):
            pixels = min(CHUNK, rows - chunk * CHUNK)
            source, target = levels[layer, chunk], levels[layer + 1, chunk]
            if layer == 0:
                chunks.gather(batch.table, batch.rows, chunk * CHUNK, pixels, source)
            elif training:
                _fetch_ahead(batch, chunk, layer - 1, 2 * last)
            if layer < last:
                chunks.forward(space.matrix, source, target, inputs, outputs, pixels)
                if training:
                    chunks.add_moments(target, outputs, pixels, space.moments)
            else:
                targets = levels[0, chunk, 1 + space.widths[0] :]
                chunks.finish(space.matrix, source, inputs, pixels, space.poisson, targets, target)
                loss += _total(target, 3, 0, pixels)
                if training:
                    chunks.add_output_products(target, source, inputs, pixels, space.sums)
        if layer < last:
            _set_norm(space, parameters, statistics, layer, rows if training else 0)
    return loss


@compiled
def _layer_gradient(space: Workspace, parameters: Floats, layer: int, rows: int, gradient: Floats) -> None:
    """From the summed products: the gradients of a layer and the batch norm before it, and the way back."""
    inputs, outputs, norm = space.widths[layer], space.widths[layer + 1], space.norms[layer]
    offset, matrix = space.offsets[layer], space.matrix
    _clear(matrix)
    for unit in range(outputs):
        gradient[offset + unit * (1 + inputs)] = _total(space.sums, unit, 0, LANES)
    for k in range(inputs):
        mean, precision, gain, shift = norm[0, k], norm[1, k], norm[2, k], norm[3, k]
        by_gain = by_shift = 0.0
        for unit in range(outputs):
            start = offset + unit * (1 + inputs)
            weight, by_bias = parameters[start + 1 + k], gradient[start]
            normalised = (_total(space.sums, unit, (1 + k) * LANES, LANES) - mean * by_bias) * precision
            gradient[start + 1 + k] = gain * normalised + shift * by_bias
            by_gain += weight * normalised
            by_shift += weight * by_bias
            matrix[1 + unit, k] = weight * gain * precision
        if layer > 0:
            gradient[offset - 2 * inputs + k], gradient[offset - inputs + k] = by_gain, by_shift
            slope = -gain * precision * precision * by_gain / rows
            space.slopes[0, k] = slope
            matrix[0, k] = -gain * precision * by_shift / rows - slope * mean


@compiled
def backward(space: Workspace, parameters: Floats, batch: Batch, gradient: Floats) -> None:
    """The gradient of the loss of the training batch that last went forward."""
    rows, last, levels, widths = len(batch.rows), len(space.widths) - 2, space.levels, space.widths
    for layer in range(last, -1, -1):
        _layer_gradient(space, parameters, layer, rows, gradient)
        if layer == 0:
            break
        _clear(space.sums)
        for chunk in range(-(-rows // CHUNK)):
            pixels = min(CHUNK, rows - chunk * CHUNK)
            _fetch_ahead(batch, chunk, last + layer - 1, 2 * last)
            below, level, above = levels[layer - 1, chunk], levels[layer, chunk], levels[layer + 1, chunk]
            chunks.backward(
                space.matrix, space.slopes, above, level, widths[layer + 1], widths[layer], pixels
            )
            chunks.add_products(level, below, widths[layer - 1], widths[layer], pixels, space.sums)
