import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM

from evensky.errors import InputError
from evensky.io.redshift_counts import read_redshift_counts
from evensky.theory.distances import Cosmology

FULL_SKY = 41252.96125


def read(tmp_path, text, **options):
    (tmp_path / "nz.txt").write_text(text)
    return read_redshift_counts(tmp_path / "nz.txt", FULL_SKY, Cosmology(), **options)


@pytest.mark.parametrize(
    "text",
    [
        "zlow zhigh count\n0.9 1.0 0\n1.0 1.1 30\n1.1 1.2 50\n",
        "Our sample\nZ_MIN;Z_MAX;Counts\n1,1;1,2;50\n\n1,0;1,1;30\n",
        "#area is 100 deg2\n#zmid zlow zhigh n(z) Nbin\n1.05 1 1.1 1e-4 30\n1.15 1.1 1.2 2e-4 50\n",
        "z,dN/dz\n1.05,300\n1.15,500\n",
    ],
)
def test_tables_as_people_write_them(tmp_path, text):
    found = read(tmp_path, text)
    assert [*found.edges, *found.counts] == pytest.approx([1.0, 1.1, 1.2, 30, 50])


def test_a_density_is_taken_over_the_volume_in_range(tmp_path):
    found = read(tmp_path, "zlow zhigh nbar\n0.5 1 1e-6\n1 2 1e-6\n", redshift=(0.8, 1.3))
    volume = np.diff(FlatLambdaCDM(100, 0.31).comoving_volume([0.8, 1.0, 1.3]).value)
    assert found.counts == pytest.approx(1e-6 * volume)


@pytest.mark.parametrize("row", ["{z}", "10 20 1e-4 {z}"])
def test_a_list_of_objects_is_counted(tmp_path, row):
    header = "Z" if row == "{z}" else "RA DEC NZ Z"
    found = read(
        tmp_path, "\n".join([header, *(row.format(z=z) for z in (0.1, 1, 1.1, 1.4))]), redshift=(0.5, 2)
    )
    assert (found.total, found.edges[0], found.edges[-1]) == pytest.approx((3, 1, 1.4))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("z nz\n1 2\n2 3\n", "counts or densities"),
        ("1 2\n2 3\n", "ZLOW ZHIGH COUNT"),
        ("zlow zhigh count\n1 2 5\n3 4 5\n", "gaps"),
        ("zlow zhigh count\n1 2 -5\n2 3 9\n", "negative"),
        ("zlow zhigh\n1 2\n", "no column COUNT"),
        ("zlow zhigh count\n1 2 nan\n", "finite"),
    ],
)
def test_doubtful_tables_are_refused_by_name(tmp_path, text, complaint):
    with pytest.raises(InputError, match=rf"nz\.txt.*{complaint}"):
        read(tmp_path, text)
