"""From a sample and its templates to imaging weights, the paper's way."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.progress import Progress, silent
from evensky.replication.inputs import Cap, Sample, within
from evensky.replication.runs import TEMPLATE_SETS, WEIGHTS, Run, run_settings
from evensky.replication.stages.samples import load_sample
from evensky.replication.steps import Job
from evensky.selection import FitSettings, fit_selection
from evensky.selection.weights import weight_map
from evensky.sky import Exposure, Footprint, pixel_table


@dataclass(frozen=True, eq=False)
class Learned:
    """A `weight` for each quasar, and each member's selection (pixel, member) on the fit's `pixels`."""

    weight: Floats
    pixels: Ints
    members: Floats


def learn_weights(
    sample: Sample,
    templates: Footprint,
    random_density: float,
    settings: FitSettings,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Learned:
    """Fit the counts in pixels, and give each quasar the clipped inverse of the selection where it lies."""
    exposure: Exposure = "coverage" if settings.method == "additive" else "rezaie2021"
    table = pixel_table(sample.data, sample.footprint(templates, random_density), exposure=exposure)
    fit = fit_selection(
        table.templates,
        table.count,
        table.exposure,
        settings,
        names=table.names,
        pixels=table.pixels,
        nside=table.nside,
        threads=threads,
        progress=progress,
    )
    pixels = sample.data.pixels(table.nside)
    weights = weight_map(table.nside, table.pixels, fit.selection, pixels, sample.data.fkp_weight, WEIGHTS)
    return Learned(weights.at(pixels), table.pixels, fit.members)


def store_fit(cap: Cap, run: Run, job: Job) -> None:
    assert run.templates
    sample, settings = load_sample(job, cap), run_settings(job.config, run)
    templates = job.inputs.templates(cap, coarse=run.coarse).with_templates(TEMPLATE_SETS[run.templates])
    density, weight = job.config.pixels.random_density, sample.data.imaging_weight.copy()
    arrays: dict[str, Floats | Ints] = {}
    for number, limits in enumerate(pairwise(run.edges)):
        learned = learn_weights(sample.between(limits), templates, density, settings, progress=job.progress)
        weight[within(sample.data, limits)] = learned.weight
        arrays |= {
            f"pixels/{number}": learned.pixels,
            f"members/{number}": learned.members.astype(np.float32),
        }
    job.write(
        {"weight": weight, "nside": templates.nside, **arrays},
        "Each quasar's imaging weight; and for each slice, its RING pixels and each member's selection.",
    )
