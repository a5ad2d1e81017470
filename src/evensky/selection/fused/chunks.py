"""The arithmetic on one chunk of a batch, small enough to stay in the first-level cache.

A chunk is an array of shape (1 + unit, pixel) whose first row is all ones, which makes the bias one more
column of a layer's matrix. Units are worked four at a time, so arrays are padded with zeros to allow it.
"""

from typing import Any

import numba
import numpy as np

from evensky.arrays import Floats, Ints
from evensky.selection.fused import strips
from evensky.selection.fused.strips import LANES, SQUARE, STRIP, load, load_scalar, multiply_add, store
from evensky.selection.network import LOG_EPSILON

CHUNK = 144
BLOCK = 4
_LOOK_AHEAD = 48
_LN2 = float(np.log(2))
_LN2_HIGH = 0.693359375  # few enough bits that its product with an exponent is exact

_inlined = numba.njit(forceinline=True, error_model="numpy", no_cpython_wrapper=True, _nrt=False)
compiled = numba.njit(error_model="numpy", no_cpython_wrapper=True, _nrt=False)
"""For functions that only compiled code calls and that allocate nothing."""


@_inlined
def _row(table: Floats, order: Ints, place: int, column: int) -> Any:
    last = len(order) - 1
    strips.prefetch(table, order[np.uint32(min(place + _LOOK_AHEAD, last))], column)
    return strips.load_part(table, order[np.uint32(min(place, last))], column)


@compiled
def gather(table: Floats, order: Ints, start: int, pixels: int, chunk: Floats) -> None:
    """Make rows order[start : start + pixels] of the table the columns of a chunk."""
    for pixel in range(0, pixels, SQUARE):
        i = start + pixel
        for k in range(0, table.shape[1], SQUARE):
            a, b = _row(table, order, i, k), _row(table, order, i + 1, k)
            c, d = _row(table, order, i + 2, k), _row(table, order, i + 3, k)
            e, f = _row(table, order, i + 4, k), _row(table, order, i + 5, k)
            g, h = _row(table, order, i + 6, k), _row(table, order, i + 7, k)
            strips.store_as_columns(chunk, 1 + k, pixel, (a, b, c, d, e, f, g, h))
    clear_padding(chunk, table.shape[1], pixels)


@compiled
def prefetch_rows(table: Floats, rows: Ints) -> None:
    """Start fetching rows of the table from main memory."""
    for column in range(0, table.shape[1], 2 * SQUARE):
        for i in range(len(rows)):
            strips.prefetch(table, rows[i], column)


@compiled
def clear_padding(chunk: Floats, units: int, pixels: int) -> None:
    """Zero the places past the last pixel, so that they add nothing to any sum."""
    for row in range(1, 1 + units):
        for pixel in range(pixels, CHUNK):
            chunk[row, pixel] = 0


@_inlined
def _product(matrix: Floats, source: Floats, inputs: int, unit: int, pixel: int) -> Any:
    """Strips of matrix[0, u] + sum_k matrix[k, u] source[k], for the four units u from `unit`."""
    a, b = load_scalar(matrix, 0, unit), load_scalar(matrix, 0, unit + 1)
    c, d = load_scalar(matrix, 0, unit + 2), load_scalar(matrix, 0, unit + 3)
    for k in range(1, inputs + 1):
        values = load(source, k, pixel)
        a = multiply_add(load_scalar(matrix, k, unit), values, a)
        b = multiply_add(load_scalar(matrix, k, unit + 1), values, b)
        c = multiply_add(load_scalar(matrix, k, unit + 2), values, c)
        d = multiply_add(load_scalar(matrix, k, unit + 3), values, d)
    return a, b, c, d


@compiled
def forward(matrix: Floats, source: Floats, target: Floats, inputs: int, outputs: int, pixels: int) -> None:
    """A linear layer and its ReLU."""
    for pixel in range(0, pixels, STRIP):
        for unit in range(0, outputs, BLOCK):
            a, b, c, d = _product(matrix, source, inputs, unit, pixel)
            store(target, unit + 1, pixel, strips.at_least(a, 0.0))
            store(target, unit + 2, pixel, strips.at_least(b, 0.0))
            store(target, unit + 3, pixel, strips.at_least(c, 0.0))
            store(target, unit + 4, pixel, strips.at_least(d, 0.0))
    clear_padding(target, outputs, pixels)


@compiled
def add_moments(chunk: Floats, units: int, pixels: int, moments: Floats) -> None:
    """Add each unit's values, and then their squares, to its row of `moments`, lane by lane."""
    for unit in range(units):
        total, squares = load(moments, unit, 0), load(moments, unit, STRIP)
        for pixel in range(0, pixels, STRIP):
            values = load(chunk, 1 + unit, pixel)
            total = total + values
            squares = multiply_add(values, values, squares)
        store(moments, unit, 0, total)
        store(moments, unit, STRIP, squares)


@_inlined
def _replace_by_gradient(chunk: Floats, slopes: Floats, unit: int, pixel: int, gradient: Any) -> None:
    values = load(chunk, 1 + unit, pixel)
    gradient = multiply_add(load_scalar(slopes, 0, unit), values, gradient)
    store(chunk, 1 + unit, pixel, strips.where_positive(values, gradient, 0.0))


@compiled
def backward(
    matrix: Floats, slopes: Floats, above: Floats, chunk: Floats, inputs: int, units: int, pixels: int
) -> None:
    """Replace a layer's activations by the gradient before its ReLU, given the gradient of the layer above.

    Back through a batch norm, the gradient gains a constant (row 0 of `matrix`) and a term linear in the
    activation (`slopes`).
    """
    for pixel in range(0, pixels, STRIP):
        for unit in range(0, units, BLOCK):
            a, b, c, d = _product(matrix, above, inputs, unit, pixel)
            _replace_by_gradient(chunk, slopes, unit, pixel, a)
            _replace_by_gradient(chunk, slopes, unit + 1, pixel, b)
            _replace_by_gradient(chunk, slopes, unit + 2, pixel, c)
            _replace_by_gradient(chunk, slopes, unit + 3, pixel, d)


@compiled
def add_products(
    gradient: Floats, source: Floats, inputs: int, outputs: int, pixels: int, sums: Floats
) -> None:
    """Add gradient[1 + u] source[k] over the pixels to the LANES entries of sums[u] from k LANES."""
    for unit in range(0, outputs, BLOCK):
        for k in range(0, inputs + 1, strips.REGISTERS):
            place = k * LANES
            a, b = load(sums, unit, place), load(sums, unit + 1, place)
            c, d = load(sums, unit + 2, place), load(sums, unit + 3, place)
            for step in range((pixels + LANES - 1) // LANES):
                pixel = step * LANES
                values = strips.load_rows(source, k, pixel)
                a = multiply_add(strips.load_repeated(gradient, unit + 1, pixel), values, a)
                b = multiply_add(strips.load_repeated(gradient, unit + 2, pixel), values, b)
                c = multiply_add(strips.load_repeated(gradient, unit + 3, pixel), values, c)
                d = multiply_add(strips.load_repeated(gradient, unit + 4, pixel), values, d)
            store(sums, unit, place, a)
            store(sums, unit + 1, place, b)
            store(sums, unit + 2, place, c)
            store(sums, unit + 3, place, d)


@_inlined
def _exp(x: Any) -> Any:
    """exp(x) for x <= 0, to float32 accuracy, and held at exp(-60) to keep clear of subnormal numbers."""
    x = strips.at_least(x, -60.0)
    exponent = strips.nearest_integer(x * (1 / _LN2))
    rest = multiply_add(exponent, _LN2_HIGH - _LN2, multiply_add(exponent, -_LN2_HIGH, x))
    series = strips.constant(1 / 5040)
    for coefficient in (1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = multiply_add(series, rest, coefficient)
    return series * strips.power_of_two(exponent)


@_inlined
def _log1p(x: Any) -> Any:
    """ln(1 + x) for -1/2 <= x <= 1, as 2 artanh(x / (2 + x))."""
    ratio = x / (x + 2.0)
    series = strips.constant(2 / 13)
    for coefficient in (2 / 11, 2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0):
        series = multiply_add(series, ratio * ratio, coefficient)
    return series * ratio


@_inlined
def _log(x: Any) -> Any:
    exponent = strips.floor_log2(x * 2**0.5)
    return multiply_add(exponent, _LN2, _log1p(x * strips.power_of_two(0.0 - exponent) - 1.0))


@compiled
def finish(
    matrix: Floats, source: Floats, inputs: int, pixels: int, poisson: bool, targets: Floats, out: Floats
) -> None:
    """The last layer and the loss.

    `targets` has the rows count and exposure. Rows 1 to 3 of `out` get the gradient, selection and loss.
    """
    for pixel in range(0, pixels, STRIP):
        output = load_scalar(matrix, 0, 0)
        for k in range(1, inputs + 1):
            output = multiply_add(load_scalar(matrix, k, 0), load(source, k, pixel), output)
        count, exposure = load(targets, 0, pixel), load(targets, 1, pixel)
        if poisson:
            decay = _exp(0.0 - strips.absolute(output))
            selection = strips.at_least(output, 0.0) + _log1p(decay)
            expected = exposure * selection
            loss = expected - count * _log(expected + LOG_EPSILON)
            sigmoid = strips.where_positive(output, 1.0, decay) / (decay + 1.0)
            gradient = (1.0 - count / (expected + LOG_EPSILON)) * exposure * sigmoid
        else:
            selection = output
            residual = exposure * selection - count
            loss = residual * residual
            gradient = residual * exposure * 2.0
        store(out, 1, pixel, gradient)
        store(out, 2, pixel, selection)
        store(out, 3, pixel, loss)


@compiled
def add_output_products(gradient: Floats, source: Floats, inputs: int, pixels: int, sums: Floats) -> None:
    """`add_products` for the last layer, which has one unit and would waste three quarters of a block."""
    for k in range(0, inputs + 1, strips.REGISTERS):
        total = load(sums, 0, k * LANES)
        for pixel in range(0, pixels, LANES):
            total = multiply_add(
                strips.load_repeated(gradient, 1, pixel), strips.load_rows(source, k, pixel), total
            )
        store(sums, 0, k * LANES, total)
