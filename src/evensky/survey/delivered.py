"""Imaging weights that another code made as a map, looked up for each object."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.io.map_formats import map_columns
from evensky.io.maps import read_map
from evensky.io.sysnet import read_sysnet_selection
from evensky.io.tables import file_format, open_table
from evensky.selection.weights import WEIGHT_PRESETS
from evensky.sky import Objects
from evensky.survey.settings import DeliveredWeights

_MOST_WITHOUT = 0.1


def delivered_weights(
    source: DeliveredWeights, regions: Sequence[str | None], objects: Objects, numbers: Ints
) -> Floats:
    """Weights with a mean of 1 in each region, whose `numbers` the objects have. They are 1 off the map."""
    weight = np.ones(len(objects))
    for number, region in enumerate(regions):
        rows = np.flatnonzero(numbers == number)
        weight[rows] = _looked_up(source, source.file_for(region), objects.take(rows))
    return weight


def _looked_up(source: DeliveredWeights, path: Path, objects: Objects) -> Floats:
    sysnet = source.format == "sysnet"
    if not sysnet and file_format(path) == "fits" and _has_sysnet_columns(path):
        raise InputError(
            f'{path} has the columns of SYSNet, whose "weight" is the inverse of a weight. Set '
            'format = "sysnet", or rename the column if it does hold weights.'
        )
    values = (read_sysnet_selection if sysnet else read_map)(path, **source.map_keys).at(
        objects.ra, objects.dec
    )
    known = values > 0
    if (lacking := 1 - known.mean()) > _MOST_WITHOUT:
        folds = ", and that SYSNet ran on all five folds (-k)" * sysnet
        raise InputError(
            f"{path} has no positive value for {lacking:.0%} of the objects. "
            f"Check its nside, ordering and frame{folds}."
        )
    weight = np.ones(len(objects))
    weight[known] = 1 / values[known] if sysnet else values[known]
    weight[known] /= np.average(weight[known], weights=objects.weight[known])
    return weight.clip(*WEIGHT_PRESETS["rezaie2021"].clip) if sysnet else weight


def _has_sysnet_columns(path: Path) -> bool:
    return set(map_columns(path)) == {"weight"} and bool(open_table(path).find("hpix", "hpind"))
