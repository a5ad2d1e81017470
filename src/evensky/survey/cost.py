"""What a run will cost, from the sizes of its parts and rates measured by benchmarks/scaling.py."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evensky.mocks.grid import BYTES_PER_CELL, GridBox
from evensky.power import PowerSettings
from evensky.power.box import Region, choose_box
from evensky.power.settings import ASSIGNMENT_ORDERS
from evensky.resources import thread_count
from evensky.selection import FitSettings
from evensky.selection.additive.basis import basis_size
from evensky.survey.analysis import Method
from evensky.survey.inputs import Inputs, footprint_bytes
from evensky.survey.made_mocks import mock_regions
from evensky.survey.own_mocks import OwnMocks
from evensky.theory.distances import cartesian, comoving_distance

_START_SECONDS, _CALIBRATION_SECONDS = 5.0, 8.0
_START_BYTES, _WORKER_BYTES = 4e8, 4e8
_PARALLEL_SHARE = 0.6
"""Of the work on the data. Mocks run side by side, so theirs is all parallel."""
# Core-seconds for each of these, on an AMD Zen 3.
_PER_OBJECT = 1.2e-6
_PER_PIXEL_AND_TEMPLATE = 0.35e-6
_PER_RANDOM = {"read": 0.15e-6, "drawn": 0.3e-6, "painted": 0.13e-6, "written": 0.2e-6}
_PER_MESH_NODE = {0: 18e-9, 2: 42e-9, 4: 75e-9}
_PER_MOCK_CELL = 100e-9
_PER_ANGULAR_MOCK = 0.5
_PER_NETWORK_ROW_AND_WEIGHT = 0.11e-9


@dataclass(frozen=True)
class Cost:
    """Wall `seconds` by stage, and bytes. `memory` is that of all processes together."""

    seconds: dict[str, float]
    memory: float
    worker_memory: float
    disk: float


def run_cost(inputs: Inputs, method: Method, own: OwnMocks | None, mocks: int, threads: int | None) -> Cost:
    """Estimate a run in which no mock is done yet. Mocks that would not fit in memory are refused."""
    survey, objects = inputs.survey, len(inputs.objects)
    cores = thread_count(threads)
    speed = 1 / (1 - _PARALLEL_SHARE + _PARALLEL_SHARE / cores)
    pixels = [len(sample.footprint.pixels) for sample in inputs.samples]
    values = sum(pixels) * len(survey.templates)
    stored = sum(s.n_randoms.sum() for s in inputs.samples if s.n_randoms is not None)
    if inputs.randoms and not inputs.randoms.has("redshift"):
        stored /= len(survey.catalogue.slices)
    randoms = stored or survey.power.randoms_per_object * objects

    def fits(settings: FitSettings) -> float:
        return sum(_fit_seconds(settings, count, len(method.fitted)) for count in pixels)

    def analysis(count: float, source: str) -> float:
        seconds = fits(method.fit) + _PER_OBJECT * objects + _PER_PIXEL_AND_TEMPLATE * values
        if method.power:
            seconds += count * (_PER_RANDOM["painted"] + _PER_RANDOM[source])
            seconds += nodes * (2 * _PER_MESH_NODE[max(method.power.ells)] + _PER_MESH_NODE[0])
        return seconds

    nodes = _mesh_nodes(inputs, method.power) if method.power else 0.0
    reading = stored * _PER_RANDOM["read"] + _PER_OBJECT * objects + 4 * _PER_PIXEL_AND_TEMPLATE * values
    network = fits(method.fit) * (method.fit.method == "network")
    data = analysis(randoms, "read" if stored else "drawn") - network
    others = fits(FitSettings()) * (method.fit.method != "additive") + 4 * _PER_PIXEL_AND_TEMPLATE * values
    seconds = {
        "reading": reading,
        "weights, tests and spectrum": (data + others) / speed + network / cores,
        "writing": _START_SECONDS + len(pixels) + stored * _PER_RANDOM["written"],
    }
    held = 150 * objects + footprint_bytes(sum(pixels), len(survey.templates))
    mesh = 20 * nodes + (3e8 if method.power and method.power.norm_cell else 0)
    memory, worker = _START_BYTES + held + mesh, 0.0
    if mocks:
        cells = [] if own else _mock_cells(inputs)
        count = randoms if own else survey.mocks.randoms_per_object * objects
        making = _PER_MOCK_CELL * sum(cells) + _PER_ANGULAR_MOCK * cells.count(0) + 2 * _PER_OBJECT * objects
        each = making + analysis(count, "read" if own else "painted")
        worker = (
            _WORKER_BYTES + 0.6 * held + 20 * nodes + BYTES_PER_CELL * sum(cells) + 16 * count * (not own)
        )
        workers = min(survey.mocks.execution.processes(worker), mocks)
        seconds[f"{mocks} mocks"] = mocks * each / min(workers, cores) + _CALIBRATION_SECONDS
        memory = max(memory, _START_BYTES + held + workers * worker)
    return Cost(seconds, memory, worker, _disk(inputs, stored, sum(pixels)) + 1e4 * mocks * len(pixels))


def _fit_seconds(settings: FitSettings, pixels: int, templates: int) -> float:
    if settings.method == "network":
        weights = sum(a * b for a, b in pairwise((templates, *settings.hidden, 1)))
        rows = pixels * (settings.folds - 2) * settings.members * settings.epochs
        return _PER_NETWORK_ROW_AND_WEIGHT * rows * (weights + 200)
    if settings.method != "additive":
        return _PER_PIXEL_AND_TEMPLATE * pixels * templates
    size = basis_size(templates)
    return pixels * size * (25e-9 + 0.07e-9 * size) + 1.5e-9 * size**3


def _mesh_nodes(inputs: Inputs, settings: PowerSettings) -> float:
    """Of the part of the mesh that the objects touch."""
    objects = inputs.objects.take(slice(None, None, len(inputs.objects) // 50_000 + 1))
    positions = cartesian(objects.ra, objects.dec, np.asarray(objects.redshift), settings.cosmology)
    bounds = positions.min(axis=0), positions.max(axis=0)
    order, grids = ASSIGNMENT_ORDERS[settings.assignment], 1 + settings.interlacing
    return Region.around(choose_box(settings, *bounds), order, grids, *bounds).nodes


def _mock_cells(inputs: Inputs) -> list[float]:
    """For each region. Angular mocks have none."""
    cells = []
    for region in mock_regions(inputs):
        if region.redshifts is None:
            cells.append(0.0)
            continue
        near, far = comoving_distance(region.redshifts.edges[[0, -1]], inputs.survey.power.cosmology)
        coverage = region.coverage
        cells.append(GridBox(coverage.nside, coverage.pixels, near, far, inputs.survey.mocks.cell).cells)
    return cells


def _disk(inputs: Inputs, randoms: float, pixels: int) -> float:
    """The copies of the catalogues with their new columns, the map, and the report."""
    copies = [(inputs.data, len(inputs.objects), 8), (inputs.randoms, randoms, 16)]
    tables = sum(rows * (added + each.tables[0].row_bytes) for each, rows, added in copies if each)
    return tables + pixels * (12 + 16 * min(len(inputs.samples), 4)) + 1e6 * len(inputs.samples)
