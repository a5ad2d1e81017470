"""Every step of a replication: its file, what it needs, and the settings on which it depends."""

import inspect
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from evensky.errors import InputError, suggestion
from evensky.io.atomic import StrPath, atomic_file
from evensky.nulltests import mocks_needed
from evensky.replication import regression
from evensky.replication.config import Config, Training, read_config
from evensky.replication.figures import FIGURES
from evensky.replication.inputs import ALL_TEMPLATES, CAPS, TEMPLATES, Cap, Inputs
from evensky.replication.published import PUBLISHED_FILE
from evensky.replication.report import latex, page
from evensky.replication.report.contents import TABLES
from evensky.replication.results import QUINTILES, Results
from evensky.replication.runs import (
    ADOPTED,
    COMPARED,
    FITTED,
    RUNS,
    TEMPLATE_SETS,
    WEIGHTS,
    names,
    run_settings,
    spectrum_settings,
)
from evensky.replication.simulator import simulate_mocks, simulate_survey
from evensky.replication.stages import catalogue, diagnostics, fits, mocks, offline, samples, spectra
from evensky.replication.steps import Job, Step, Workflow

FEWEST_NULL_MOCKS = mocks_needed(len(TEMPLATES) * diagnostics.SETTINGS.bins) + 1
_USEFUL_NULL_MOCKS = 200
_ARCHIVE = "data/simulated"
_NORTHERN_SPECTRA = tuple(run for run in RUNS if RUNS[run].templates and not run.startswith("high-z"))
_SPECTRA = {"NGC": ("standard", *_NORTHERN_SPECTRA), "SGC": ("standard", "network", "default")}


def open_workflow(path: StrPath, *, mocks: int | None = None, engine: str | None = None) -> Workflow:
    """The steps of the replication that a config file describes.

    `mocks` is the number in each set. The untreated null mocks, which are cheap and give the covariance,
    stay at 200 or the config's number, whichever is less, if `mocks` is lower.
    """
    config = read_config(path)
    if mocks is not None:
        if not QUINTILES <= mocks <= 1000:
            raise InputError(f"There cannot be {mocks} mocks. Ask for between {QUINTILES} and 1000.")
        counts = {"null": max(mocks, min(config.mocks.null, _USEFUL_NULL_MOCKS)), "contaminated": mocks}
        config = config.model_copy(update={"mocks": config.mocks.model_copy(update=counts)})
    if engine is not None:
        if engine not in ("auto", "cpu", "keras"):
            raise InputError(f"There is no engine {engine!r}. Choose auto, cpu or keras.")
        config = config.model_copy(
            update={"fit": Training.model_validate(config.fit.model_dump() | {"engine": engine})}
        )
    _check_mocks(config, Path(path))
    return workflow(config)


def _check_mocks(config: Config, path: Path) -> None:
    if config.mocks.null < FEWEST_NULL_MOCKS:
        raise InputError(
            f"{path}: the covariance needs mocks.null of at least {FEWEST_NULL_MOCKS}. Raise it."
        )
    if not QUINTILES <= config.mocks.contaminated <= config.mocks.null:
        raise InputError(f"{path}: give mocks.contaminated a number between {QUINTILES} and mocks.null.")
    for name in config.mocks.templates:
        if name not in ALL_TEMPLATES:
            raise InputError(f"{path}: there is no template {name!r}. {suggestion(name, ALL_TEMPLATES)}")


def workflow(config: Config) -> Workflow:
    inputs = Inputs(config)
    stages = [step for cap in CAPS for step in (*_preparation(inputs, cap), *_analysis(inputs, cap))]
    steps = {step.name: step for step in (*_inputs(inputs, stages), *stages)}
    steps |= {step.name: step for step in _products(config, tuple(step.name for step in stages))}

    def kinds(*wanted: str) -> tuple[str, ...]:
        return tuple(name for name, step in steps.items() if step.kind in wanted)

    groups = {kind: kinds(kind) for kind in ("data", "templates", "diagnostics", "spectra", "mocks")}
    groups |= {kind: kinds(kind) for kind in ("figures", "tables", "catalogue")} | {"train": kinds("fits")}
    groups["paper"] = ("paper/html", "paper/pdf") if latex.can_typeset() else ("paper/html",)
    groups["tier-data"] = kinds("redshifts", "diagnostics", "spectra")
    groups["tier-mocks"] = groups["tier-data"] + groups["mocks"]
    groups["tier-offline"] = kinds("offline")
    # The verdict waits for the rest, so that a failed check still leaves a report to read.
    finished = (*groups["paper"], *groups["tables"], *groups["catalogue"])
    verdict = _product(
        config, "checks", "paper/regression.txt", _write_verdict, (*steps["paper/html"].needs, *finished)
    )
    groups["all"] = (*groups["data"], verdict.name)
    return Workflow(config, steps | {verdict.name: verdict}, groups)


def current_results(flow: Workflow) -> Results:
    """The results of the stages that are up to date. The others count as absent."""
    return Results(flow, flow.current())


def _files(inputs: Inputs, cap: Cap, reader: str) -> tuple[str, ...]:
    """The steps that provide the files for one of the methods of `Inputs`."""
    return (
        (_ARCHIVE,)
        if inputs.config.simulated
        else tuple(f"data/{name}" for name in inputs.needs(cap)[reader])
    )


def _inputs(inputs: Inputs, stages: list[Step]) -> Iterator[Step]:
    config = inputs.config
    if config.simulated:
        settings = {"simulation": config.simulation, "pixels": config.pixels}
        yield Step(_ARCHIVE, config.manifest, _simulate_survey, settings=settings)
        counted = {**settings, "null": config.mocks.null, "contaminated": config.mocks.contaminated}
        for cap in CAPS:
            yield Step(
                f"{_ARCHIVE}-{cap}", config.mock_manifest(cap), partial(_simulate_mocks, cap), (), counted
            )
        return
    wanted = dict.fromkeys(need for step in stages for need in step.needs if need.startswith("data/"))
    entries = [inputs.downloads.manifest.entry(name.removeprefix("data/")) for name in wanted]
    for entry in sorted(entries, key=lambda entry: entry.size):
        path, action = inputs.downloads.path(entry.name), partial(_fetch, entry.name)
        yield Step(f"data/{entry.name}", path, action, settings={"checksum": entry.checksum})


def _stage(config: Config, name: str, action: Any, needs: tuple[str, ...], **settings: Any) -> Step:
    return Step(name, config.work / f"{name}.npz", action, needs, settings)


def _preparation(inputs: Inputs, cap: Cap) -> Iterator[Step]:
    config, templates = inputs.config, f"templates/{cap}"
    own = config.sources.imaging_randoms if config.sources else None
    if own and not own.is_file():
        raise InputError(f"sources.imaging_randoms is {own}, which does not exist. Correct or remove it.")
    yield Step(
        templates,
        inputs.template_path(cap),
        partial(_make_templates, cap),
        _files(inputs, cap, "make_templates"),
        {
            "nside": config.pixels.nside,
            "coarse_nside": config.pixels.coarse_nside,
            "imaging": own and own.name,
        },
        (own,) if own else (),
    )
    yield _stage(
        config,
        f"samples/{cap}",
        partial(samples.store_sample, cap),
        (*_files(inputs, cap, "full"), templates),
    )
    yield _stage(
        config,
        f"redshifts/{cap}",
        partial(samples.store_redshifts, cap),
        _files(inputs, cap, "redshift_table"),
    )


def _analysis(inputs: Inputs, cap: Cap) -> Iterator[Step]:
    config, stage = inputs.config, partial(_stage, inputs.config)
    sample, templates, power = f"samples/{cap}", f"templates/{cap}", spectrum_settings(config)
    for run in (run for run in RUNS.values() if cap in run.caps):
        name, fit = f"{cap}-{run.name}", (f"fits/{cap}-{run.name}",) if run.templates else ()
        if run.templates:
            settings = run_settings(config, run)
            yield stage(
                f"fits/{name}",
                partial(fits.store_fit, cap, run),
                (sample, templates),
                fit=settings
                if settings.method == "network"
                else settings.model_dump(include={"method", "loss", "start"}),
                templates=TEMPLATE_SETS[run.templates],
                edges=run.edges,
                coarse=run.coarse,
                random_density=config.pixels.random_density,
                weights=WEIGHTS,
            )
        action = partial(diagnostics.store_diagnostics, cap, run)
        yield stage(f"diagnostics/{name}", action, (sample, templates, *fit), tests=diagnostics.SETTINGS)
        if run.name in _SPECTRA[cap]:
            needs = (sample, *fit) if fit else _files(inputs, cap, "clustering")
            yield stage(f"spectra/{name}", partial(spectra.store_spectrum, cap, run.name), needs, power=power)
    action = partial(spectra.store_spectrum, cap, spectra.RELEASED)
    yield stage(f"spectra/{cap}-{spectra.RELEASED}", action, _files(inputs, cap, "released"), power=power)
    needs = (templates, f"{_ARCHIVE}-{cap}") if config.simulated else (templates,)
    for which in ("null", "treated"):
        action, count = partial(mocks.store_mocks, cap, which), mocks.mock_count(config, which)
        yield stage(f"mocks/{cap}-{which}", action, needs, count=count, **mocks.mock_settings(config, which))
    files = dict.fromkeys([*_files(inputs, cap, "clustering"), *_files(inputs, cap, "released_spectrum")])
    needs = (*files, f"spectra/{cap}-network", f"mocks/{cap}-null")
    model = {"f_nl": spectra.F_NL, "p": spectra.MERGER_P, "constraints": ("global", "radial")}
    yield stage(f"models/{cap}", partial(spectra.store_models, cap), needs, **model)
    needs = (f"models/{cap}", *names("spectra", [cap], FITTED), *names("mocks", [cap], ("null", "treated")))
    yield stage(f"fnl/{cap}", partial(_store_posteriors, cap), needs)
    if config.simulated and cap == "NGC":
        needs = (
            sample,
            templates,
            "fits/NGC-network",
            "mocks/NGC-null",
            *names("diagnostics", [cap], COMPARED),
        )
        yield stage(f"offline/{cap}", partial(offline.store_offline, cap), needs, mocks=offline.POISSON_MOCKS)


def _product(
    config: Config, name: str, file: StrPath, action: Any, needs: tuple[str, ...], *sources: Path
) -> Step:
    """Several configs may share `results`, so a product records which of them made it."""
    settings = {"config": config.name}
    if name in ("figures/fig09", "figures/fig10"):
        settings["covariance"] = config.mocks.covariance
    return Step(name, (config.results or config.work) / file, action, needs, settings, sources)


def _products(config: Config, stages: tuple[str, ...]) -> Iterator[Step]:
    product, package = partial(_product, config), Path(__file__).parent
    for name, plot in FIGURES.items():
        drawing = Path(inspect.getfile(getattr(plot.draw, "func", plot.draw)))
        code = dict.fromkeys([package / f"figures/{name}.py", drawing, package / "figures/common.py"])
        yield product(f"figures/{name}", f"figures/{name}.pdf", partial(_draw, name), plot.needs, *code)
    for name, table in TABLES.items():
        code = dict.fromkeys([package / f"report/{name}.py", PUBLISHED_FILE])
        yield product(
            f"tables/{name}", f"tables/{name}.tex", partial(latex.write_table, name), table.needs, *code
        )
    for cap in CAPS:
        needs = (f"samples/{cap}", *names("fits", [cap], ADOPTED))
        file = catalogue.catalogue_name(config, cap)
        yield product(f"catalogue/{cap}", file, partial(catalogue.write_catalogue, cap), needs)
    everything = (*stages, *(f"figures/{name}" for name in FIGURES))
    words = (PUBLISHED_FILE, package / "values.py", *sorted((package / "report").glob("*.py")))
    yield product("paper/html", "paper/replication.html", page.write_page, everything, page.TEMPLATE, *words)
    if latex.SOURCE.exists():
        yield product("paper/pdf", "paper/replication.pdf", latex.write_pdf, everything, latex.SOURCE, *words)


def _simulate_survey(job: Job) -> None:
    simulate_survey(job.config, progress=job.progress)


def _simulate_mocks(cap: Cap, job: Job) -> None:
    simulate_mocks(job.config, cap, job.progress)


def _fetch(name: str, job: Job) -> None:
    job.inputs.fetch([name])


def _make_templates(cap: Cap, job: Job) -> None:
    job.inputs.make_templates(cap)


def _store_posteriors(cap: Cap, job: Job) -> None:
    from evensky.replication.stages.fnl import store_posteriors

    store_posteriors(cap, job)


def _draw(name: str, job: Job) -> None:
    FIGURES[name].save(Results(job.workflow, job.available), job.step.target)


def _write_verdict(job: Job) -> None:
    found = regression.outcomes([Results(job.workflow, job.available)])
    with atomic_file(job.step.target) as draft:
        draft.write_text(regression.report(found) + "\n", encoding="utf-8")
    regression.require_passed(found)
