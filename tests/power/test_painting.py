import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BSpline

from evensky.power.box import Box, Region
from evensky.power.painting import Painter, flush

BOX = Box((100.0, 120.0, 80.0), (10.0, 0.0, -5.0), (20, 16, 10), axes=(2, 0, 1))
fractions = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(0, 1)


@pytest.mark.parametrize("order", [2, 3, 4])
@given(places=st.lists(st.tuples(fractions, fractions, fractions), min_size=1, max_size=20))
def test_points_up_to_the_boxs_edge_are_painted_as_b_splines(order, places):
    positions, weight = BOX.corner + np.array(places) * BOX.size, 1.0 + np.arange(len(places))
    region = Region.around(BOX, order, 2, positions.min(axis=0), positions.max(axis=0))
    painter = Painter(region, np.float64, 1, len(weight))
    painter.stage(0, positions, weight)
    flush([painter], 1)
    spline = BSpline.basis_element(np.arange(order + 1) - order / 2, extrapolate=False)
    for grid, mesh in enumerate(painter.mesh):
        shares = [
            np.nan_to_num(
                spline((positions[:, axis, None] - region.coordinates(grid, stored)) / BOX.cell[axis])
            )
            for stored, axis in enumerate(BOX.axes)
        ]
        np.testing.assert_allclose(mesh, np.einsum("p,pa,pb,pc->abc", weight, *shares), atol=1e-11)
        assert mesh.sum() == pytest.approx(weight.sum(), rel=1e-13)
