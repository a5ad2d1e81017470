"""The value-added catalogues: both samples with the network's weights, in the authors' columns."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from evensky.io.campaigns import described
from evensky.io.provenance import provenance
from evensky.io.tables import write_table
from evensky.replication.config import Config
from evensky.replication.inputs import MAIN, Cap, within
from evensky.replication.inputs.catalogues import DATA_COLUMNS
from evensky.replication.runs import ADOPTED
from evensky.replication.simulator.columns import sample_columns
from evensky.replication.stages.samples import learned_weight, load_sample
from evensky.replication.steps import Job

_WEIGHTS = ("WEIGHT_FKP", "WEIGHT_SYSTOT", "WEIGHT_CP", "WEIGHT_NOZ")
QUASAR_COLUMNS = ("RA", "DEC", "Z", *_WEIGHTS, "NZ", "QSO_ID", "IMATCH", "COMP_BOSS", "sector_SSR")
RANDOM_COLUMNS = ("RA", "DEC", "COMP_BOSS", "sector_SSR", *reversed(_WEIGHTS), "Z", "NZ")


def catalogue_name(config: Config, cap: Cap, part: str = "dat") -> Path:
    return Path("catalogue") / f"{'SIMULATED' if config.simulated else 'eBOSS'}_QSO_{cap}_evensky.{part}.fits"


def write_catalogue(cap: Cap, job: Job) -> None:
    stage, sample = job.read("samples", cap), load_sample(job, cap)
    weight = np.where(within(sample.data, MAIN), *(learned_weight(job, cap, run) for run in ADOPTED))
    sectors = {"COMP_BOSS": sample.completeness, "sector_SSR": stage["randoms/sector_SSR"]}
    sample = replace(
        sample,
        data_columns={name: stage[f"columns/{name}"] for name in DATA_COLUMNS},
        random_columns={name: values for name, values in sectors.items() if len(values)},
    )
    quasars, randoms = sample_columns(sample.reweighted(weight))
    origin = "Simulated. Not survey data." if job.config.simulated else "eBOSS DR16, with new imaging weights"
    steps = job.workflow.required([job.step.name])
    sources = [step.target for step in steps if step.kind == "data"]
    settings = {step.name: described(step.settings) for step in steps if step.kind != "data"}
    header = {"ORIGIN": origin} | provenance(sources, settings, simulated=job.config.simulated).cards
    # The quasars' file is the step's target, so it comes last.
    path = job.step.target.with_name(catalogue_name(job.config, cap, "ran").name)
    write_table(path, {name: randoms[name] for name in RANDOM_COLUMNS if name in randoms}, header=header)
    write_table(job.step.target, {name: quasars[name] for name in QUASAR_COLUMNS}, header=header)
