"""The catalogues, maps, models and spectra that a run writes."""

from itertools import groupby
from pathlib import Path

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.io.calibrations import CALIBRATION, write_calibration, write_losses
from evensky.io.maps import write_map
from evensky.io.models import save_model
from evensky.io.provenance import Provenance
from evensky.io.results import WEIGHTS, write_covariance
from evensky.io.spectra import write_spectrum, write_window
from evensky.io.tables import table_writer, write_table
from evensky.libraries import hp
from evensky.nulltests import hartlap_factor, mocks_needed
from evensky.power import Spectrum
from evensky.progress import Progress
from evensky.reading_ahead import ahead
from evensky.sky import PixelSums, pixel_rows
from evensky.survey.analysis import AFTER, BEFORE, Analysis
from evensky.survey.calibration import Calibration
from evensky.survey.mock_analysis import MockResults
from evensky.survey.results import Run
from evensky.survey.settings import Survey

CATALOGUE, COVARIANCE = "catalogue.fits", "power-covariance.txt"
SPECTRA = {AFTER: "power.txt", BEFORE: "power-before.txt"}
MOCK_FOLDER, MOCK_TABLE, REPORT = "mocks", "mocks.fits", "report.html"
CORRECTED, CORRECTED_COVARIANCE = "power-corrected.txt", "power-corrected-covariance.txt"
LOSSES, WINDOW = "overcorrection.txt", "window.txt"


def numbered(stem: str, count: int) -> list[str]:
    """The names of `count` FITS files. One alone has no number."""
    return [f"{stem}.fits"] if count == 1 else [f"{stem}-{number + 1}.fits" for number in range(count)]


def output_names(survey: Survey) -> list[str]:
    """Every file that `write_outputs` might write."""
    models = numbered("model", survey.samples)
    randoms = numbered("randoms", len(survey.catalogue.randoms))
    calibrated = [CORRECTED, CORRECTED_COVARIANCE, LOSSES, WINDOW, CALIBRATION]
    return [CATALOGUE, WEIGHTS, *models, *randoms, *SPECTRA.values(), COVARIANCE, MOCK_TABLE, *calibrated]


def write_outputs(folder: Path, run: Run, origin: Provenance, progress: Progress) -> None:
    """Write all but the summary and the report."""
    inputs, analysis = run.inputs, run.analysis
    header = {"SURVEY": inputs.survey.name} | origin.cards
    columns = {"WEIGHT_IMAGING": analysis.weight}
    write_table(folder / CATALOGUE, columns, source=inputs.data.tables[0], rows=inputs.rows, header=header)
    _write_weights(folder / WEIGHTS, run, header)
    for name, sample in zip(numbered("model", len(analysis.samples)), analysis.samples, strict=True):
        save_model(folder / name, sample.fit.model, origin.cards)
    _write_randoms(folder, run, header, progress)
    about = {"survey": inputs.survey.name, "simulated": origin.simulated, "provenance": origin.record}
    for stage, spectrum in analysis.spectra.items():
        write_spectrum(folder / SPECTRA[stage], spectrum, about | {"imaging_weights": stage})
    if run.mocks:
        write_mock_table(folder / MOCK_TABLE, run.mocks, analysis, origin)
    if scatter := run.assessment.power.get(AFTER):
        write_covariance(
            folder / COVARIANCE,
            scatter.covariance,
            [*_covariance_notes(run, SPECTRA[AFTER], analysis.spectra[AFTER]), origin.line],
        )
    if run.calibration:
        _write_calibration(folder, run, run.calibration, about, origin)


def _write_calibration(
    folder: Path, run: Run, calibration: Calibration, about: dict[str, object], origin: Provenance
) -> None:
    spectrum, monopole = calibration.spectrum, calibration.monopole
    write_spectrum(folder / CORRECTED, spectrum, about | {"imaging_weights": "corrected"})
    notes = _covariance_notes(run, CORRECTED, spectrum)
    write_covariance(
        folder / CORRECTED_COVARIANCE,
        monopole.corrected_covariance,
        [*notes, "It includes the error of the correction.", origin.line],
    )
    write_window(folder / WINDOW, calibration.window, spectrum, about)
    write_calibration(folder / CALIBRATION, monopole, origin)
    meaning = [
        f"Shares of P0 + N removed from {monopole.mocks} mocks, with N = {monopole.object_noise:.6g}.",
        f"weights: by the weights, as in {SPECTRA[AFTER]}.",
        f"cleaning: by the weights and the deprojection. {CORRECTED} has it restored.",
        "radial: by the radial integral constraint. It is no part of the others, and is not restored.",
        origin.line,
    ]
    write_losses(folder / LOSSES, {"k": spectrum.k} | calibration.losses, meaning)


def _write_weights(path: Path, run: Run, header: dict[str, str | bool]) -> None:
    """WEIGHT is the first column, which healpy reads. With several samples it is their mean in each pixel."""
    samples, sums = run.analysis.samples, PixelSums(2)
    for sample in samples:
        sums.add(sample.weights.pixels, sample.weights.weight * len(sample.index), float(len(sample.index)))
    columns: dict[str, Floats | Ints] = {"WEIGHT": sums.sums[0] / sums.sums[1]}
    flags = columns["FLAGS"] = np.zeros(len(sums.pixels), dtype=np.int32)
    cards = {"FLAGBITS": "1 clipped, 2 filled, 4 extrapolated"}
    for number, sample in enumerate(samples, start=1):
        weights = sample.weights
        rows = pixel_rows(sums.pixels, weights.pixels)
        flags[rows] |= weights.clipped + 2 * weights.filled + 4 * weights.extrapolated
        if len(samples) > 1:
            own = columns[f"WEIGHT_{number}"] = np.full(len(flags), hp.UNSEEN)
            own[rows] = weights.weight
            cards[f"PART{number}"] = sample.sky.part.name
        if (uncertainty := run.reviews[number - 1].uncertainty) is not None:
            own = columns["UNCERTAINTY" + f"_{number}" * (len(samples) > 1)] = np.full(len(flags), hp.UNSEEN)
            own[pixel_rows(sums.pixels, sample.sky.footprint.pixels)] = uncertainty
    write_map(path, samples[0].weights.nside, sums.pixels, columns, header=header | cards)


def _write_randoms(folder: Path, run: Run, header: dict[str, str | bool], progress: Progress) -> None:
    if not (randoms := run.inputs.randoms):
        return
    names = numbered("randoms", len(randoms.tables))
    weigh = run.analysis.randoms.imaging_weight
    weighted = ahead((page, weigh(page.objects, regions)) for page, regions in run.inputs.random_pages())
    for file, pages in groupby(weighted, key=lambda item: item[0].file):
        table = randoms.tables[file]
        with table_writer(folder / names[file], source=table, header=header) as writer:
            for page, weight in pages:
                progress("Writing randoms", file + page.rows[0] / (table.n_rows or np.inf), len(names))
                writer.write(
                    {"WEIGHT_IMAGING": weight, "WEIGHT_TOTAL": weight * page.objects.weight}, page.rows
                )
    progress("Writing randoms", len(names), len(names))


def _covariance_notes(run: Run, name: str, spectrum: Spectrum) -> list[str]:
    mocks, entries = run.assessment.mocks, len(spectrum.k) * len(spectrum.ells)
    notes = [
        f"Sample covariance of {mocks} cleaned mocks, in (Mpc/h)^6, with no Hartlap factor.",
        f"Rows run through the {len(spectrum.k)} bins of {name} for each of ell = {spectrum.ells}.",
        f"Before inverting p of its rows, multiply them by ({mocks} - 1) / ({mocks} - p - 2).",
    ]
    if mocks >= mocks_needed(entries):
        return [*notes, f"For all {entries} rows that is {hartlap_factor(mocks, entries):.6g}."]
    return [*notes, f"To invert all {entries} rows takes at least {mocks_needed(entries)} mocks."]


def write_mock_table(path: Path, mocks: MockResults, analysis: Analysis, origin: Provenance) -> None:
    """One row for each mock, with its null-test vectors and spectra."""
    campaign = mocks.campaign
    first = campaign.result(campaign.names[0]) if campaign.names else {"": None}
    columns = {"NAME": np.array(campaign.names)} | {key: campaign.stack(key) for key in first}
    header = {f"PART{n}": sample.sky.part.name for n, sample in enumerate(analysis.samples, start=1)}
    if spectrum := analysis.spectra.get(AFTER):
        columns["K"] = np.tile(spectrum.k, (len(mocks), 1))
        header["ELLS"] = " ".join(map(str, spectrum.ells))
    write_table(path, columns, header=header | origin.cards)
