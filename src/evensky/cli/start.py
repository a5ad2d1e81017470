"""`evensky example` and `init`: a survey file to start from."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from evensky.cli.common import Columns, Weights, catalogue_options


def example(folder: Annotated[Path, Argument(help="A folder for the survey's files.")]) -> None:
    """Write a small simulated survey to try `evensky run` on."""
    from evensky.survey.example import write_example_survey

    typer.echo(write_example_survey(folder))


def init(
    catalogue: Annotated[Path, Argument(help="The table of galaxies or quasars.")],
    out: Annotated[Path, Option(help="The survey file to write.")] = Path("survey.toml"),
    randoms: Annotated[
        list[Path] | None, Option(help="[default: those beside a DESI, eBOSS or BOSS catalogue]")
    ] = None,
    coverage: Annotated[Path | None, Option(help="In place of randoms, a map of the coverage.")] = None,
    maps: Annotated[list[Path] | None, Option(help="HEALPix files of templates.")] = None,
    templates: Annotated[
        list[str] | None, Option(help="Columns to use, of files of several maps or of the randoms.")
    ] = None,
    ordering: Annotated[
        Literal["ring", "nested"] | None, Option(case_sensitive=False, help="Of maps that do not say.")
    ] = None,
    frame: Annotated[
        Literal["equatorial", "galactic", "ecliptic"] | None,
        Option(case_sensitive=False, help="Of maps that do not say."),
    ] = None,
    weights: Weights = "auto",
    column: Columns = None,
) -> None:
    """Write a commented survey file for your catalogue."""
    from evensky.survey.draft import write_survey_file

    open_points = write_survey_file(
        catalogue,
        out,
        randoms=randoms or (),
        coverage=coverage,
        maps=maps or (),
        templates=templates or (),
        ordering=ordering,
        frame=frame,
        **catalogue_options(weights, column or []),
    )
    typer.echo(f"Wrote {out}.")
    for point in open_points:
        typer.echo(f"To settle: {point}")
    typer.echo(f"{'Then' if open_points else 'Read it, then'} give it to `evensky check`.")
