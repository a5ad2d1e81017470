"""`evensky run`, `campaign` and `example`: a whole survey, its mocks, and a simulated one to try."""

from pathlib import Path
from typing import Annotated, Any

import typer

from evensky.cli.common import Threads, progress_bars

_Survey = Annotated[Path, typer.Argument(help="The survey file (TOML). Options replace its values.")]
_Preset = Annotated[
    str | None, typer.Option(help="rezaie2021: the paper's fit, weights, tests and spectrum.")
]
_Method = Annotated[str | None, typer.Option(help="additive (the default), network, linear or binned.")]
_Members = Annotated[int | None, typer.Option(help="Networks in each fold.")]
_Epochs = Annotated[int | None, typer.Option(help="Passes over the training rows.")]
_Engine = Annotated[str | None, typer.Option(help="cpu or keras. [default: keras on a GPU]")]
_Seed = Annotated[int | None, typer.Option(min=0, help="Fixes the fit, any drawn randoms and the mocks.")]
_Files = Annotated[Path | None, typer.Option(help="Your own mocks: a folder, or a quoted pattern with a *.")]
_Randoms = Annotated[Path | None, typer.Option(help="Their randoms: a file, a folder or a pattern.")]
_Cluster = Annotated[
    str | None, typer.Option(help="Where mocks run: local, serial, or a Dask scheduler's address or file.")
]


def _changes(preset: str | None, seed: int | None, fit: dict[str, Any], **mocks: Any) -> dict[str, Any]:
    # Paths on the command line are relative to the working folder, and not to the survey file.
    mocks = {key: value.absolute() if isinstance(value, Path) else value for key, value in mocks.items()}
    seeded = {"seed": seed}
    return {"preset": preset, "fit": fit | seeded, "power": seeded, "mocks": mocks | seeded}


def run(
    survey: _Survey,
    out: Annotated[Path, typer.Option(help="Folder for the catalogue, weights, spectrum and report.")],
    mocks: Annotated[
        int | None, typer.Option(min=0, help="Mocks to clean too; 0 for jackknife errors. [default: 100+]")
    ] = None,
    preset: _Preset = None,
    method: _Method = None,
    members: _Members = None,
    epochs: _Epochs = None,
    engine: _Engine = None,
    seed: _Seed = None,
    mock_files: _Files = None,
    mock_randoms: _Randoms = None,
    cluster: _Cluster = None,
    threads: Threads = None,
) -> None:
    """Fit imaging weights to a survey, test them, measure P(k) and write a report."""
    from evensky.survey.report import REPORT
    from evensky.survey.run import run_survey
    from evensky.survey.verdict import notes, verdict

    fit = {"method": method, "members": members, "epochs": epochs, "engine": engine}
    where = {"files": mock_files, "random_files": mock_randoms, "cluster": cluster, "workers": threads}
    changes = _changes(preset, seed, fit, count=mocks, **where)
    with progress_bars() as progress:
        result = run_survey(survey, out, changes, threads=threads, progress=progress)
    for note in notes(result):
        typer.echo(f"Note: {note}", err=True)
    found = verdict(result)
    label = "Simulated data. " if result.inputs.survey.simulated else ""
    typer.echo("\n".join([label + found.headline, *found.reasons, str(out / REPORT)]))


def campaign(
    survey: _Survey,
    out: Annotated[Path, typer.Option(help="Folder for mocks.fits. Give it again to resume.")],
    mocks: Annotated[
        int | None, typer.Option(min=1, help="How many. [default: all your own, or 100+]")
    ] = None,
    preset: _Preset = None,
    method: _Method = None,
    members: _Members = None,
    epochs: _Epochs = None,
    engine: _Engine = None,
    seed: _Seed = None,
    mock_files: _Files = None,
    mock_randoms: _Randoms = None,
    cluster: _Cluster = None,
    threads: Threads = None,
) -> None:
    """Put a survey's mocks through the fit, both null tests and P(k). Exits with 1 if any fails."""
    from evensky.survey.outputs import MOCK_TABLE
    from evensky.survey.run import run_survey_campaign

    fit = {"method": method, "members": members, "epochs": epochs, "engine": engine}
    where = {"files": mock_files, "random_files": mock_randoms, "cluster": cluster, "workers": threads}
    changes = _changes(preset, seed, fit, count=mocks, **where)
    with progress_bars() as progress:
        done = run_survey_campaign(survey, out, changes, threads=threads, progress=progress).campaign
    for note in done.notes:
        typer.echo(f"Note: {note}", err=True)
    typer.echo(f"{len(done.names)} mocks done ({done.reused} of them earlier), {len(done.failed)} failed.")
    typer.echo(out / MOCK_TABLE)
    raise typer.Exit(1 if done.failed else 0)


def example(folder: Annotated[Path, typer.Argument(help="A folder for the survey's files.")]) -> None:
    """Write a small simulated survey to try `evensky run` on."""
    from evensky.survey.example import write_example_survey

    typer.echo(write_example_survey(folder))
