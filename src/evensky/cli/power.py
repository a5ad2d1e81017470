"""`evensky power`: the power spectrum multipoles of a catalogue."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from evensky.cli.common import Columns, Threads, Weights, catalogue_options, progress_bars
from evensky.errors import InputError


def _one_or_three(values: list[Any] | None, option: str) -> Any:
    if values and len(values) not in (1, 3):
        raise InputError(f"{option} takes one value, or three for x, y and z, not {len(values)}.")
    return values[0] if values and len(values) == 1 else values or None


def power(
    data: Annotated[Path, Argument(help="Catalogue with RA, DEC and Z.")],
    randoms: Annotated[list[Path], Argument(help="One or more files of randoms.")],
    out: Annotated[Path, Option(help="Text file, or .h5 for lsstypes' HDF5 layout.")],
    preset: Annotated[str | None, Option(help="rezaie2021: the paper's mesh, bins and conventions.")] = None,
    nmesh: Annotated[list[int] | None, Option(help="Cells a side: N, or NX NY NZ. [default: 256]")] = None,
    boxsize: Annotated[list[float] | None, Option(help="Mpc/h: L, or LX LY LZ. [default: to fit]")] = None,
    boxcenter: Annotated[tuple[float, float, float] | None, Option(help="X Y Z in Mpc/h.")] = None,
    cellsize: Annotated[float | None, Option(help="Mpc/h, in place of --nmesh: an oblong box.")] = None,
    dk: Annotated[float | None, Option(help="Bin width in h/Mpc. [default: two fundamentals]")] = None,
    kmin: Annotated[float | None, Option(help="First bin edge. [default: 0]")] = None,
    kmax: Annotated[float | None, Option(help="Last bin edge; lower is faster. [default: Nyquist]")] = None,
    ells: Annotated[list[int] | None, Option(help="Multipoles. [default: 0 2 4]")] = None,
    omega_m: Annotated[float | None, Option(help="Flat LCDM without radiation. [default: 0.31]")] = None,
    assignment: Annotated[str | None, Option(help="cic, tsc or pcs. [default: tsc]")] = None,
    interlacing: Annotated[bool | None, Option(help="Paint a second, shifted grid. [default: on]")] = None,
    precision: Annotated[str | None, Option(help="Of the transforms: single or double.")] = None,
    normalisation: Annotated[str | None, Option(help="nbar or mesh; both are reported.")] = None,
    fkp_power: Annotated[float | None, Option(help="P0 for new FKP weights; 0 for none.")] = None,
    area: Annotated[float | None, Option(help="Square degrees, if n(z) must be estimated.")] = None,
    redshift: Annotated[tuple[float, float] | None, Option(help="Keep LOW < z < HIGH.")] = None,
    weights: Weights = "auto",
    column: Columns = None,
    cross: Annotated[Path | None, Option(help="A second catalogue, for a cross-spectrum.")] = None,
    cross_randoms: Annotated[list[Path] | None, Option(help="Its randoms. [default: RANDOMS]")] = None,
    window: Annotated[Path | None, Option(help="Also write the window multipoles to this text file.")] = None,
    threads: Threads = None,
) -> None:
    """Measure a catalogue's power spectrum multipoles."""
    from evensky.power import power_settings
    from evensky.survey.spectrum import power_from_files

    changes = {
        "nmesh": _one_or_three(nmesh, "--nmesh"),
        "boxsize": _one_or_three(boxsize, "--boxsize"),
        "ells": ells or None,
    }
    changes |= {"boxcenter": boxcenter, "cellsize": cellsize, "dk": dk, "kmin": kmin, "kmax": kmax}
    changes |= {"assignment": assignment, "interlacing": interlacing, "precision": precision}
    changes |= {"omega_m": omega_m, "normalisation": normalisation, "fkp_power": fkp_power, "area": area}
    settings = power_settings(preset, **changes)
    options = catalogue_options(weights, column or [])
    options |= {"redshift": redshift, "cross": cross, "cross_randoms": cross_randoms, "window": window}
    with progress_bars() as progress:
        spectrum = power_from_files(
            data, randoms, out, settings, threads=threads, progress=progress, **options
        )
    for warning in spectrum.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(out)
