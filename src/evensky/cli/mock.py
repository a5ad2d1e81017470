"""`evensky mock`: mock catalogues for a survey file, or for a footprint and n(z)."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from evensky.cli.common import Threads, progress_bars
from evensky.errors import InputError


def mock(
    out: Annotated[Path, typer.Option(help="Folder for the catalogues. An earlier set there is replaced.")],
    survey: Annotated[Path | None, typer.Argument(help="A survey file. Options replace its values.")] = None,
    footprint: Annotated[Path | None, typer.Option(help="In place of a survey: a coverage map.")] = None,
    nz: Annotated[Path | None, typer.Option(help="A catalogue, or a table of ZLOW ZHIGH COUNT.")] = None,
    objects: Annotated[int | None, typer.Option(min=1, help="Mean count. [default: that of n(z)]")] = None,
    redshift: Annotated[tuple[float, float] | None, typer.Option(help="The part of n(z) to use.")] = None,
    angular: Annotated[bool, typer.Option("--angular", help="Mocks without redshifts.")] = False,
    column: Annotated[str | None, typer.Option(help="The map's column, if it has several.")] = None,
    ordering: Annotated[str | None, typer.Option(help="ring or nested, if the map does not say.")] = None,
    frame: Annotated[str | None, typer.Option(help="The map's frame, if it does not say.")] = None,
    mocks: Annotated[int, typer.Option(min=1, help="How many.")] = 1,
    seed: Annotated[int | None, typer.Option(help="Fixes the mocks.")] = None,
    bias: Annotated[float | None, typer.Option(help="[default: the survey's, or that of quasars]")] = None,
    f_nl: Annotated[float | None, typer.Option(help="Local primordial non-Gaussianity.")] = None,
    p: Annotated[float | None, typer.Option(help="The p of the response b - p to f_NL. [default: 1]")] = None,
    cell: Annotated[float | None, typer.Option(help="In Mpc/h; right to k = 2.5/cell. [default: 20]")] = None,
    omega_m: Annotated[float | None, typer.Option(help="Of flat LCDM. [default: 0.31]")] = None,
    randoms: Annotated[str | None, typer.Option(help="shared, own or none. [default: shared]")] = None,
    shuffle: Annotated[bool | None, typer.Option(help="Randoms take each mock's own redshifts.")] = None,
    randoms_per_object: Annotated[float | None, typer.Option(help="[default: 20]")] = None,
    contaminate: Annotated[bool | None, typer.Option(help="Add twins with the fitted selection.")] = None,
    trend: Annotated[list[str] | None, typer.Option(help="Add twins with a trend, as in ebv=-0.03.")] = None,
    threads: Threads = None,
) -> None:
    """Write simulated catalogues and randoms."""
    given: dict[str, Any] = {
        "seed": seed,
        "bias": bias,
        "f_nl": f_nl,
        "p": p,
        "cell": cell,
        "shuffle": shuffle,
    }
    given |= {"randoms": None if randoms == "none" else randoms, "randoms_per_object": randoms_per_object}
    map_keys = {"column": column, "ordering": ordering and ordering.lower(), "frame": frame and frame.lower()}
    if (survey is None) == (footprint is None):
        raise InputError("Give either a survey file, or a coverage map with --footprint.")
    if survey and (nz or objects or redshift or angular or any(map_keys.values())):
        raise InputError("A survey file sets its own footprint and n(z). Leave out the options for those.")
    if footprint and (trend or contaminate):
        raise InputError("Contamination needs templates. Give a survey file in place of --footprint.")
    from evensky.io.toml import checked_settings
    from evensky.mocks.settings import MockSettings
    from evensky.survey.mock_writer import write_footprint_mocks, write_survey_mocks
    from evensky.theory.distances import Cosmology

    with progress_bars() as progress:
        common: dict[str, Any] = {"randoms": randoms != "none", "threads": threads, "progress": progress}
        if survey:
            changes: dict[str, Any] = {"mocks": given | {"contaminate": contaminate}}
            changes |= {} if omega_m is None else {"power": {"cosmology": {"omega_m": omega_m}}}
            used = write_survey_mocks(survey, out, mocks, changes, trends=_trends(trend or []), **common)
        elif footprint:
            settings = (
                checked_settings(MockSettings, given),
                checked_settings(Cosmology, {"omega_m": omega_m}),
            )
            common |= {"objects": objects, "redshift": redshift, "angular": angular, "map_keys": map_keys}
            used = write_footprint_mocks(footprint, nz, out, mocks, *settings, **common)
    described = "the bias of eBOSS quasars" if used.bias is None else f"bias {used.bias}"
    typer.echo(f"{mocks} simulated mock{'s' * (mocks > 1)} with {described} in {out}")


def _trends(words: list[str]) -> dict[str, float]:
    slopes = {}
    for word in words:
        name, _, number = word.rpartition("=")
        try:
            slopes[name] = float(number)
        except ValueError:
            slopes[name] = math.nan
        if not name or not math.isfinite(slopes[name]):
            raise InputError(f"--trend {word} is not a template and a slope. Write it as ebv=-0.03.")
    return slopes
