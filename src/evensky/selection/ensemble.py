"""The ensemble of networks: from a table and settings to a training plan, and from its result to a model."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.progress import Progress
from evensky.resources import require_memory
from evensky.selection.data import FitData, History, SelectionFit
from evensky.selection.folds import Fold, random_folds
from evensky.selection.fused import engine as fused
from evensky.selection.model import NetworkModel, network_table
from evensky.selection.network import Architecture
from evensky.selection.schedule import batch_edges, restart_rates
from evensky.selection.settings import FitSettings
from evensky.selection.training import TrainingPlan


@dataclass(frozen=True)
class Preparation:
    """A plan, with what is needed to turn its networks back into a selection function."""

    plan: TrainingPlan
    folds: list[Fold]
    standards: Floats
    scale: float


def output_scale(data: FitData, settings: FitSettings) -> float:
    """What a model's output of 1 stands for. The paper's random start fits the counts as they are."""
    return data.density if settings.start == "flat" else 1.0


def _standard(templates: Floats) -> Floats:
    # A template that is zero nearly everywhere can be constant within one fold.
    return np.array(
        [templates.mean(axis=0), np.where(np.ptp(templates, axis=0) > 0, templates.std(axis=0), 1)]
    )


def prepare(data: FitData, settings: FitSettings, learning_rate: float) -> Preparation:
    """Folds, standardised tables, starting values and the schedule for `settings.members` networks a fold."""
    rows, inputs = data.templates.shape
    if rows < 2 * settings.folds:
        raise InputError(f"{rows} pixels are too few for {settings.folds} folds. Use fewer folds.")
    needed = 4.0 * rows * (settings.folds * (inputs + 9) + 2 * settings.members)
    require_memory(needed, f"A fit of {rows:,} pixels", "Use a lower nside, or fewer templates or members.")
    folds, scale = random_folds(rows, settings.folds, settings.seed), output_scale(data, settings)
    standards = np.array([_standard(data.templates[fold.training]) for fold in folds])
    architecture = Architecture((inputs, *settings.hidden, 1), settings.loss == "poisson")
    networks = [(fold, member) for fold in range(settings.folds) for member in range(settings.members)]
    generators = [np.random.default_rng([settings.seed, *network]) for network in networks]
    edges = batch_edges(len(folds[0].training), settings.batch_size)
    minimum = min(settings.minimum_rate, learning_rate) if settings.schedule == "restarts" else learning_rate

    def table(rows: np.ndarray, standard: Floats) -> Floats:
        return network_table(data.templates[rows], standard, data.count[rows], scale * data.exposure[rows])

    plan = TrainingPlan(
        architecture=architecture,
        training=[table(fold.training, standard) for fold, standard in zip(folds, standards, strict=True)],
        validation=[
            table(fold.validation, standard) for fold, standard in zip(folds, standards, strict=True)
        ],
        folds=np.array([fold for fold, _ in networks]),
        parameters=np.array(
            [architecture.starting_parameters(g, flat=settings.start == "flat") for g in generators]
        ),
        seeds=np.array([generator.integers(2**64, dtype=np.uint64) for generator in generators]),
        edges=edges,
        rates=restart_rates(learning_rate, minimum, settings.epochs, len(edges) - 1),
        weight_decay=settings.weight_decay,
    )
    return Preparation(plan, folds, standards, scale)


def chosen_engine(requested: str) -> str:
    """For "auto", Keras if it can use a GPU. The driver is asked first: Keras is slow to import."""
    if requested != "auto":
        return requested
    driver = shutil.which("nvidia-smi")
    if not driver or b"GPU" not in subprocess.run([driver, "-L"], capture_output=True, check=False).stdout:
        return "cpu"
    from evensky.selection.stacked import has_gpu

    return "keras" if has_gpu() else "cpu"


def fit_ensemble(
    data: FitData, settings: FitSettings, learning_rate: float, threads: int, progress: Progress
) -> SelectionFit:
    """Train every member on every fold, and predict each pixel with the networks that never saw it."""
    prepared, engine = prepare(data, settings, learning_rate), chosen_engine(settings.engine)
    if engine == "keras":
        from evensky.selection import stacked

        trained = stacked.train_networks(prepared.plan, threads, progress)
    else:
        trained = fused.train_networks(prepared.plan, threads, progress)
    if not np.isfinite(trained.validation_loss).any(axis=1).all():
        raise InputError(f"Training diverged at a learning rate of {learning_rate:g}. Use a lower one.")
    parameters, statistics, *losses = (
        values.reshape(settings.folds, settings.members, *values.shape[1:]) for values in trained
    )
    architecture = prepared.plan.architecture
    model = NetworkModel(
        data.names,
        data.limits,
        architecture.widths,
        architecture.poisson,
        prepared.standards,
        parameters,
        statistics,
        prepared.scale,
    )
    members = np.empty((len(data.count), settings.members), np.float32)

    def predict(number: int, fold: Fold) -> None:
        members[fold.test] = model.members(number, data.templates[fold.test]).T

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(predict, range(settings.folds), prepared.folds))
    return SelectionFit(model, members, History(losses[0], losses[1], learning_rate, engine))
