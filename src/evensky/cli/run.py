"""`evensky check`, `run` and `campaign`: a whole survey, and its mocks."""

from pathlib import Path
from typing import Annotated, Any

import typer

from evensky.cli.common import Threads, progress_bars
from evensky.cli.shared_options import with_options

_Survey = Annotated[Path, typer.Argument(help="The survey file (TOML). Options replace its values.")]


def _changes(
    mocks: Annotated[
        int | None,
        typer.Option(min=0, help="Mocks to clean; 0 for jackknife errors. [default: 100+, or all your own]"),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="rezaie2021: the paper's fit, weights, tests and spectrum.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="additive (the default), network, linear or binned.")
    ] = None,
    members: Annotated[int | None, typer.Option(help="Networks in each fold.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the training rows.")] = None,
    engine: Annotated[str | None, typer.Option(help="cpu or keras. [default: keras on a GPU]")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Fixes the fit, any drawn randoms and the mocks.")
    ] = None,
    mock_files: Annotated[
        Path | None, typer.Option(help="Your own mocks: a folder, or a quoted pattern with a *.")
    ] = None,
    mock_randoms: Annotated[
        Path | None, typer.Option(help="Their randoms: a file, a folder or a pattern.")
    ] = None,
    cluster: Annotated[
        str | None,
        typer.Option(help="Where mocks run: local, serial, or a Dask scheduler's address or file."),
    ] = None,
    threads: Threads = None,
) -> dict[str, Any]:
    """The `changes` and `threads` that the survey's functions take."""
    # Paths on the command line are relative to the working folder, and not to the survey file.
    files = {"files": mock_files, "random_files": mock_randoms}
    where = {key: path and path.absolute() for key, path in files.items()}
    changes = {
        "preset": preset,
        "fit": {"method": method, "members": members, "epochs": epochs, "engine": engine, "seed": seed},
        "power": {"seed": seed},
        "mocks": {"count": mocks, "cluster": cluster, "workers": threads, "seed": seed} | where,
    }
    return {"changes": changes, "threads": threads}


@with_options(_changes)
def check(
    options: dict[str, Any],
    survey: _Survey,
    out: Annotated[Path | None, typer.Option(help="Also check this folder for the results.")] = None,
) -> None:
    """Validate a survey, and estimate its run's time and memory."""
    from evensky.survey.plan import check_survey, describe_plan

    with progress_bars() as progress:
        plan = check_survey(survey, out, progress=progress, **options)
    typer.echo(describe_plan(plan))


@with_options(_changes)
def run(
    options: dict[str, Any],
    survey: _Survey,
    out: Annotated[Path, typer.Option(help="Folder for the catalogue, weights, spectrum and report.")],
) -> None:
    """Fit and test imaging weights, measure P(k), write a report."""
    from evensky.survey.outputs import REPORT
    from evensky.survey.run import run_survey
    from evensky.survey.verdict import notes, verdict

    with progress_bars() as progress:
        result = run_survey(survey, out, progress=progress, **options)
    for note in notes(result):
        typer.echo(f"Note: {note}", err=True)
    found = verdict(result)
    label = "Simulated data. " if result.inputs.simulated else ""
    typer.echo("\n".join([label + found.headline, *found.reasons, str(out / REPORT)]))


@with_options(_changes)
def campaign(
    options: dict[str, Any],
    survey: _Survey,
    out: Annotated[Path, typer.Option(help="Folder for mocks.fits. Give it again to resume.")],
) -> None:
    """Put many mocks through a run's analysis. Exits with 1 if any fails."""
    from evensky.survey.outputs import MOCK_TABLE
    from evensky.survey.run import run_survey_campaign

    with progress_bars() as progress:
        done = run_survey_campaign(survey, out, progress=progress, **options).campaign
    for note in done.notes:
        typer.echo(f"Note: {note}", err=True)
    typer.echo(f"{len(done.names)} mocks done ({done.reused} of them earlier), {len(done.failed)} failed.")
    typer.echo(out / MOCK_TABLE)
    raise typer.Exit(1 if done.failed else 0)
