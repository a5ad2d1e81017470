"""`evensky photoz`: photometric redshifts for quasars."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from evensky.cli.common import Threads, progress_bars
from evensky.cli.lists import ListOptions

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Photometric redshifts for quasars.")

Folder = Annotated[Path, Option(help="The folder to write to.")]
FitsFile = Annotated[Path, Option(help="The FITS table to write.")]
Predictions = Annotated[Path, Argument(help="A table that `predict` wrote.")]
Redshift = Annotated[str, Option(help="The column of spectroscopic redshifts.")]
UsualRedshift = Annotated[str | None, Option(help="The spectra's redshift column. [default: REDSHIFT or Z]")]
Seed = Annotated[int, Option(min=0, max=2**31 - 1, help="Fixes every random choice.")]
Names = list[str] | None
Limits = tuple[float, float] | None


def _show_scores(summary: dict[str, Any]) -> None:
    typer.echo(summary["title"] + " (simulated)" * summary["simulated"])
    typer.echo(f"{'':16}{'objects':>10}{'bias':>9}{'NMAD':>8}{'outliers':>10}{'in 68%':>8}{'CRPS':>8}")
    for key, label in {"overall": "all", "inside": "in coverage", "outside": "outside it"}.items():
        if summary[key]:
            row = "{count:10,}{bias:9.4f}{nmad:8.4f}{outliers:10.1%}{within_68:8.1%}{crps:8.3f}"
            typer.echo(f"{label:16}" + row.format(**summary[key]))


@app.command(cls=ListOptions)
def train(
    table: Annotated[Path, Argument(help="Photometry with spectroscopic redshifts: FITS, Parquet or text.")],
    redshift: Redshift,
    out: Folder,
    bands: Annotated[Names, Option(help="Magnitude columns, in order of wavelength.")] = None,
    colours: Annotated[Names, Option("--colours", "--colors", help="Columns that are colours.")] = None,
    errors: Annotated[Names, Option(help="The error column of each band.")] = None,
    dust: Annotated[Names, Option(help="One column of E(B-V), or each band's extinction.")] = None,
    coefficients: Annotated[list[float] | None, Option(help="Each band's extinction per E(B-V).")] = None,
    missing: Annotated[list[float] | None, Option(help="More values that mean 'missing'.")] = None,
    preset: Annotated[Literal["kunsagi2022"] | None, Option(help="The paper's columns and network.")] = None,
    method: Annotated[
        Literal["mixture", "network", "xgboost"] | None, Option(help="[default: mixture]")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, max=10_000, help="[default: set by the table's size]")
    ] = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Train a model. With no column named, it reads those of WISE-PS1-STRM."""
    from evensky.photoz.settings import PRESETS, PhotozSettings
    from evensky.survey.photoz.columns import NamedColumns
    from evensky.survey.photoz.estimate import train_table

    columns = NamedColumns(bands or (), colours or (), errors or (), dust or (), coefficients or ())
    base = PRESETS[preset] if preset else PhotozSettings()
    settings = base.model_copy(update={"method": method or base.method, "epochs": epochs, "seed": seed})
    options: dict[str, Any] = {"columns": columns, "sentinels": missing or (), "settings": settings}
    with progress_bars() as progress:
        summary = train_table(table, out, redshift=redshift, threads=threads, progress=progress, **options)
    typer.echo(f"Wrote {out}, from {summary['rows_used']:,} of the {summary['rows']:,} rows.")
    if summary["sentinels"]:
        typer.echo(f"Also read as missing: {', '.join(f'{value:g}' for value in summary['sentinels'])}")
    if summary["missing"]:
        typer.echo(f"Rows lacking {', '.join(f'{name}: {n:,}' for name, n in summary['missing'].items())}")
    _show_scores(summary)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="The folder that `train` wrote.")],
    table: Annotated[Path, Argument(help="A table with the columns that the model was trained on.")],
    out: FitsFile,
    threads: Threads = None,
) -> None:
    """Copy a table, adding Z_PHOT, Z_ERR, IN_COVERAGE and p(z)."""
    from evensky.survey.photoz.estimate import predict_table

    with progress_bars() as progress:
        done = predict_table(model, table, out, threads=threads, progress=progress)
    typer.echo(
        f"Wrote {out}: {done.rows:,} rows, {done.in_coverage:,} in coverage, {done.incomplete:,} with "
        f"missing photometry, {done.without_estimate:,} without an estimate."
    )


@app.command()
def validate(predictions: Predictions, redshift: Redshift, out: Folder) -> None:
    """Score and plot predictions against spectroscopic redshifts that the model has not seen."""
    from evensky.survey.photoz.validation import validate_table

    _show_scores(validate_table(predictions, out, redshift=redshift))


@app.command()
def export(predictions: Predictions, out: Annotated[Path, Option(help="The .hdf5 file to write.")]) -> None:
    """Write p(z) in qp's format."""
    from evensky.survey.photoz.estimate import export_qp

    typer.echo(f"Wrote {out}: {export_qp(predictions, out):,} distributions.")


@app.command()
def clustering(
    table: Annotated[Path, Argument(help="The sample whose n(z) is wanted, such as `predict` writes.")],
    reference: Annotated[Path, Argument(help="A spectroscopic sample on the same sky.")],
    randoms: Annotated[Path, Argument(help="The spectroscopic sample's randoms.")],
    out: Folder,
    redshift: UsualRedshift = None,
    limits: Annotated[Limits, Option(help="The redshifts to span. [default: the reference's]")] = None,
    bins: Annotated[int, Option(min=2, max=200, help="The number of redshift bins.")] = 12,
    select: Annotated[Limits, Option(help="Use only the rows with Z_PHOT in this range.")] = None,
    scales: Annotated[tuple[float, float], Option(help="Pair separations, in proper Mpc/h.")] = (0.2, 2.0),
    bias: Annotated[Literal["reference", "constant"], Option(help="How the sample clusters.")] = "reference",
    threads: Threads = None,
) -> None:
    """Measure a sample's n(z) from its clustering with a spectroscopic one."""
    from evensky.survey.photoz.clustering import PLOT, clustering_check

    options: dict[str, Any] = {
        "limits": limits,
        "bins": bins,
        "select": select,
        "scales": scales,
        "bias": bias,
    }
    with progress_bars() as progress:
        clustering_check(
            table, reference, randoms, out, redshift=redshift, threads=threads, progress=progress, **options
        )
    typer.echo(out / PLOT)


@app.command()
def candidates(
    strips: Annotated[list[str], Argument(help="WISE-PS1-STRM files or, with --manifest, patterns in it.")],
    out: FitsFile,
    manifest: Annotated[Path | None, Option(help="Download the strips, and drop each after use.")] = None,
    data: Annotated[Path, Option(help="The download folder.")] = Path("data"),
    mirror: Annotated[str | None, Option(envvar="EVENSKY_MIRROR", help="As for `evensky download`.")] = None,
) -> None:
    """Collect the quasar candidates of WISE-PS1-STRM."""
    from evensky.io.downloads import Downloads
    from evensky.io.manifest import read_manifest
    from evensky.survey.photoz.catalogues import collect_candidates, download_candidates

    with progress_bars() as progress:
        if manifest:
            downloads = Downloads(read_manifest(manifest), data, mirror)
            rows = download_candidates(downloads, strips, out, progress=progress)
        else:
            rows = collect_candidates(strips, out, progress=progress)
    typer.echo(f"Wrote {out}: {rows:,} candidates.")


@app.command()
def match(
    table: Annotated[Path, Argument(help="Photometry with positions.")],
    spectra: Annotated[Path, Argument(help="Spectroscopic redshifts with positions, such as DR16Q.")],
    out: FitsFile,
    redshift: UsualRedshift = None,
    radius: Annotated[float, Option(help="The largest separation, in arcseconds.")] = 1.0,
) -> None:
    """Make a training set: the rows that have a spectrum, with its redshift as Z_SPEC."""
    from evensky.survey.photoz.catalogues import match_tables

    typer.echo(
        f"Wrote {out}: {match_tables(table, spectra, out, redshift=redshift, radius=radius):,} matches."
    )


@app.command()
def simulate(
    out: Folder,
    quasars: Annotated[int, Option(min=100, max=5_000_000, help="How many to simulate.")] = 60_000,
    seed: Seed = 0,
) -> None:
    """Simulate the inputs of every other command, to try them offline."""
    from evensky.survey.photoz.demo import simulate_inputs

    simulate_inputs(out, quasars=quasars, seed=seed)
    typer.echo(f"Wrote simulated catalogues to {out}.")
