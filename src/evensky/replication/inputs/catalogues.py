"""The eBOSS catalogue files, real or mock, read with the paper's cuts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from evensky.arrays import Bools, Floats, Ints
from evensky.errors import InputError
from evensky.io.catalogues import ColumnNames, Cut, open_catalogue
from evensky.io.tables import Page, open_table
from evensky.replication.inputs.sample import MAIN, Sample, fkp_weight
from evensky.sky import Objects

DATA_COLUMNS = ("WEIGHT_CP", "WEIGHT_NOZ", "QSO_ID", "IMATCH", "COMP_BOSS", "sector_SSR")
RANDOM_COLUMNS = ("COMP_BOSS", "sector_SSR")

# A few rows of some realistic EZmocks have a SYSTOT that is not finite.
_FINITE = {"WEIGHT_SYSTOT": Cut(above=-1, below=1e30)}
_SAME_POSITION = 1e-3  # degrees


def read_objects(
    path: Path,
    limits: tuple[float, float],
    columns: Sequence[str],
    *,
    randoms: bool = False,
    mock: bool = False,
) -> tuple[Objects, Page]:
    """The rows that pass the cuts, and those of the `columns` that the file has.

    A mock may lack any weight: the FKP weight then comes from NZ, and the others are 1.
    """
    table = open_table(path)
    catalogue = open_catalogue(
        path,
        randoms=randoms,
        weights="auto" if mock else "eboss",
        columns=ColumnNames(redshift="Z", nbar="NZ", fkp=None if mock else "WEIGHT_FKP"),
        redshift=limits,
        cuts=_FINITE if mock and table.find("WEIGHT_SYSTOT") else None,
    )
    present = [name for name in columns if table.find(name)]
    pages = list(catalogue.pages(present))
    objects = Objects.concatenate(page.objects for page in pages)
    if objects.fkp is None and objects.nbar is not None:
        objects = replace(objects, fkp=fkp_weight(objects.nbar))
    return objects, {name: np.concatenate([page.extra[name] for page in pages]) for name in present}


def read_sample(data: Path, randoms: Path, limits: tuple[float, float], *, mock: bool = False) -> Sample:
    """A pair of files, with their weights as delivered.

    Randoms with no COMP_BOSS have it inside their SYSTOT, times a weight drawn from the quasars. That stands
    in for it, as it gives the same map on average.
    """
    quasars, data_columns = read_objects(data, limits, DATA_COLUMNS, mock=mock)
    wanted = RANDOM_COLUMNS if open_table(randoms).find("COMP_BOSS") else ("WEIGHT_SYSTOT",)
    points, columns = read_objects(randoms, limits, wanted, randoms=True, mock=mock)
    completeness = columns.get("COMP_BOSS", columns.pop("WEIGHT_SYSTOT", None))
    completeness = np.ones(len(points)) if completeness is None else completeness.astype(float, copy=False)
    return Sample(quasars, points, completeness, data_columns, columns)


def standard_weights(path: Path, quasars: Objects, identifiers: Ints) -> Floats:
    """The SYSTOT that SDSS's clustering file gives each of the main sample's quasars, matched on QSO_ID.

    Positions must agree too, which settles identifiers that several quasars share.
    """
    from scipy.spatial import KDTree

    delivered, columns = read_objects(path, MAIN, ["QSO_ID"])
    if not columns:
        raise InputError(f"{path} has no column QSO_ID. Check that it is the DR16 clustering catalogue.")
    rank = np.unique(np.concatenate([columns["QSO_ID"], identifiers]), return_inverse=True)[1]
    tree = KDTree(np.column_stack([rank[: len(delivered)], delivered.ra, delivered.dec]))
    distance, rows = tree.query(np.column_stack([rank[len(delivered) :], quasars.ra, quasars.dec]))
    if unmatched := np.count_nonzero(distance > _SAME_POSITION):
        raise InputError(
            f"{path} lacks {unmatched:,} of the {len(quasars):,} main-sample quasars in the authors' "
            "catalogue, by QSO_ID and position. Check that both files are of DR16 and of the same cap."
        )
    return delivered.imaging_weight[rows]


def in_cap(cap: str, ra: Floats) -> Bools:
    """Which right ascensions (degrees) lie in the eBOSS cap."""
    return ((ra % 360 > 80) & (ra % 360 < 300)) == (cap == "NGC")


def read_targets(path: Path, cap: str, columns: Sequence[str]) -> Page:
    """RA, DEC and other columns of one cap's rows in the file of all targets, with no other cut."""
    table = open_table(path).read(["RA", "DEC", *columns])
    if not (rows := in_cap(cap, table["RA"])).any():
        raise InputError(f"{path} has no target in the {cap}. Check that it is the DR16 full catalogue.")
    return {name: values[rows] for name, values in table.items()}
