"""Positions from angles, in a loop that the compiler can vectorise. NumPy's sine and cosine cannot be."""

import numpy as np

from evensky.arrays import Floats
from evensky.kernels import kernel


@kernel(inline="always", error_model="numpy", fastmath={"contract"})
def _sine_and_cosine(degrees: float) -> tuple[float, float]:
    """Taylor series about the nearest right angle, which are good to double precision."""
    quarters = np.rint(degrees / 90)
    x = (degrees - 90 * quarters) * (np.pi / 180)
    sine = cosine = 1.0
    for n in range(16, 0, -2):
        sine = 1 - sine * (x * x * (1 / (n * (n + 1))))
        cosine = 1 - cosine * (x * x * (1 / (n * (n - 1))))
    sine *= x
    turn = quarters - 4 * np.floor(quarters / 4)
    if abs(turn - 2) == 1:
        sine, cosine = cosine, -sine
    return (-sine, -cosine) if turn >= 2 else (sine, cosine)


@kernel(error_model="numpy", fastmath={"contract"})
def fill_positions(ra: Floats, dec: Floats, distance: Floats, out: Floats) -> None:
    """`out` is x, y and z of each object in turn."""
    for row in range(len(ra)):
        sin_ra, cos_ra = _sine_and_cosine(ra[row])
        sin_dec, cos_dec = _sine_and_cosine(dec[row])
        out[3 * row] = distance[row] * cos_dec * cos_ra
        out[3 * row + 1] = distance[row] * cos_dec * sin_ra
        out[3 * row + 2] = distance[row] * sin_dec
