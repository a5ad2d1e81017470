"""What cleaning did to a survey's monopole, by its mocks, and the spectrum with that put back."""

from dataclasses import dataclass, replace

import numpy as np

from evensky.arrays import Floats
from evensky.mocks.overcorrection import Loss, calibrated_response, paired_loss, treated_covariance
from evensky.mocks.overcorrection_modes import RemovedModes, Tracers
from evensky.mocks.overcorrection_monopole import (
    HIGHEST_FITTED_K,
    CalibratedMonopole,
    noise_parts,
    seen_model,
    total_noise,
)
from evensky.mocks.tracer import bias_at, linear_spectrum
from evensky.power import Estimator, Spectrum, Window, as_points
from evensky.progress import Progress
from evensky.selection.deprojection import smooth_basis
from evensky.survey.analysis import AFTER, DEPROJECTED, TRUE, Analysis, CleanedSample, Method
from evensky.survey.inputs import Inputs
from evensky.survey.made_mocks import MadeMocks
from evensky.survey.mock_analysis import MockResults

_MOST_TRACERS = 200_000


@dataclass(frozen=True, eq=False)
class Calibration:
    """The losses are shares of P_0 + N. The mocks that they compare both have the radial constraint."""

    monopole: CalibratedMonopole
    spectrum: Spectrum
    """The corrected monopole."""
    window: Window
    weights_loss: Loss
    """What the weights alone remove, and so what the uncorrected spectrum lacks."""
    loss: Loss
    """What the weights and the deprojection remove, and the correction restores."""
    radial_share: Floats
    """What the radial integral constraint removes. It belongs to the window, and is not restored."""

    @property
    def losses(self) -> dict[str, Floats]:
        """The shares and their errors, by the names that the outputs use."""
        return {
            "weights": self.weights_loss.share,
            "weights_error": self.weights_loss.error,
            "cleaning": self.loss.share,
            "cleaning_error": self.loss.error,
            "radial": self.radial_share,
        }


def calibrate(
    inputs: Inputs,
    method: Method,
    analysis: Analysis,
    mocks: MockResults,
    threads: int | None,
    progress: Progress,
) -> Calibration:
    """Compare each mock under its fitted weights with itself under the true ones."""
    spectrum, section = analysis.monopoles[DEPROJECTED], inputs.survey.mocks
    window, tracers = _geometry(inputs, method, analysis, threads, progress)
    settings = mocks.source.settings if isinstance(mocks.source, MadeMocks) else section.settings
    linear = linear_spectrum(settings, spectrum.settings.cosmology)
    free, removed = seen_model(window, spectrum, tracers, linear, radial=section.shuffle)
    seen = free.with_radial_constraint(removed, spectrum.k)
    bias, (objects, randoms) = float(bias_at(seen.redshift, settings)), noise_parts(spectrum)

    truth, weighted, treated = (_totals(mocks, stage, removed) for stage in (TRUE, AFTER, DEPROJECTED))
    response = calibrated_response(seen.mixing(removed, bias, objects), truth, treated)
    power, noise = mocks.monopoles(DEPROJECTED)
    monopole = CalibratedMonopole(
        spectrum.edges,
        spectrum.poles[0],
        objects,
        randoms,
        removed.global_noise,
        response,
        power.mean(axis=0) + noise.mean(axis=0).sum(),
        treated_covariance(response, truth, treated),
        len(mocks),
        seen,
        min(HIGHEST_FITTED_K, 2.5 / settings.cell if isinstance(mocks.source, MadeMocks) else np.inf),
    )
    model = seen.multipoles(bias)
    return Calibration(
        monopole,
        replace(spectrum, poles={0: monopole.corrected}),
        window,
        paired_loss(truth, weighted),
        paired_loss(truth, treated),
        1 - seen.total(model, objects) / free.total(model, objects),
    )


def _totals(mocks: MockResults, stage: str, removed: RemovedModes) -> Floats:
    power, noise = mocks.monopoles(stage)
    return power + total_noise(noise[:, 0], noise[:, 1], removed.global_noise)


def _geometry(
    inputs: Inputs, method: Method, analysis: Analysis, threads: int | None, progress: Progress
) -> tuple[Window, list[Tracers]]:
    """The window of the randoms, and the weighted objects themselves as tracers of each sample."""
    spectrum, objects = analysis.spectra[AFTER], replace(inputs.objects, imaging_weight=analysis.weight)
    settings = spectrum.settings.model_copy(update={"norm_cell": 0.0, "normalisation": "nbar"})
    estimator = Estimator(analysis.randoms, settings, reference=objects, threads=threads, progress=progress)

    def tracers(sample: CleanedSample) -> Tracers:
        footprint = sample.sky.footprint.with_templates(method.fitted)
        own = objects.take(sample.index)
        rows = footprint.rows(own)
        chosen = np.flatnonzero(rows >= 0)
        share = _MOST_TRACERS / len(objects)
        chosen = chosen[np.random.default_rng(0).random(len(chosen)) < share]
        points, templates = as_points(own.take(chosen), settings.cosmology), footprint.templates.astype(float)
        scale = np.sum(own.weight * own.imaging_weight) / points.completeness.sum()
        functions = smooth_basis(templates[footprint.coverage > 0]).design(templates[rows[chosen]])
        return Tracers(
            points.positions, scale * points.completeness, scale * estimator.total_weight(points), functions
        )

    return estimator.window(spectrum), list(map(tracers, analysis.samples))
