"""Each cap's quasars and randoms, read and cut once, and its n(z)."""

import numpy as np

from evensky.arrays import Floats
from evensky.replication.inputs import Cap, Sample
from evensky.replication.inputs.catalogues import DATA_COLUMNS
from evensky.replication.runs import Run
from evensky.replication.steps import Job, Stages
from evensky.sky import Objects

_QUASARS = ("ra", "dec", "redshift", "weight", "imaging_weight", "fkp", "nbar")
_RANDOMS = ("ra", "dec", "redshift", "weight", "fkp", "nbar")
_COLUMNS = (*DATA_COLUMNS, "RELEASED_SYSTOT")


def store_sample(cap: Cap, job: Job) -> None:
    sample = job.inputs.full(cap)
    arrays = {f"quasars/{name}": getattr(sample.data, name) for name in _QUASARS}
    arrays |= {f"randoms/{name}": getattr(sample.randoms, name) for name in _RANDOMS}
    arrays |= {f"columns/{name}": sample.data_columns[name] for name in _COLUMNS}
    arrays |= {"randoms/sector_SSR": sample.random_columns.get("sector_SSR", np.empty(0))}
    arrays |= {"random_count": len(sample.randoms), "random_weight": sample.randoms.fkp_weight.sum()}
    job.write(arrays, "Quasars with standard weights, and randoms weighted by completeness; 0.8 < z < 3.5.")


def load_quasars(stages: Stages, cap: str) -> Objects:
    stage = stages.read("samples", cap)
    return Objects(**{name: stage[f"quasars/{name}"] for name in _QUASARS})


def load_sample(stages: Stages, cap: str) -> Sample:
    stage = stages.read("samples", cap)
    randoms = Objects(**{name: stage[f"randoms/{name}"] for name in _RANDOMS})
    return Sample(load_quasars(stages, cap), randoms, randoms.weight)


def treated_sample(stages: Stages, cap: str, run: Run) -> Sample:
    """The run's range of redshift. Learned weights come with randoms whose redshifts are drawn again."""
    sample = load_sample(stages, cap)
    if run.templates:
        sample = sample.reweighted(learned_weight(stages, cap, run.name))
    return sample.between(run.limits)


def learned_weight(stages: Stages, cap: str, run: str) -> Floats:
    """For every quasar of the cap. Those outside the run's slices keep the standard weight."""
    return stages.read("fits", cap, run)["weight"]


def store_redshifts(cap: Cap, job: Job) -> None:
    table = job.inputs.redshift_table(cap)
    arrays = {"edges": table.edges, "nbar": table.nbar, "volume": table.volume, "area": table.area}
    job.write(arrays, "n(z) in (h/Mpc)^3 between redshift edges, the shells' volumes, and the area in deg^2.")
