"""What the other quick selection models would have made of the data."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.nulltests import poisson_chi2
from evensky.progress import Progress, silent
from evensky.selection import FitSettings
from evensky.survey.analysis import AFTER, Analysis, CleanedSample, Method, Observation, clean_sample

_QUICK = (FitSettings(method="additive"), FitSettings(method="linear"), FitSettings(method="binned"))


@dataclass(frozen=True, eq=False)
class MethodScore:
    """One method on one sample. The rms values are over the objects."""

    weight_rms: float
    difference_rms: float
    """From the weights that the run adopted."""
    poisson_chi2: Floats
    """For each template."""


@dataclass(frozen=True, eq=False)
class ModelReview:
    """One sample's adopted model, beside the others."""

    importance: Floats
    """For each fitted template."""
    uncertainty: Floats | None
    """The fractional error of the weight in each pixel of the footprint, if the model knows it."""
    methods: dict[str, MethodScore]
    """The adopted method comes first. One that cannot be fitted is left out."""


def review_models(
    observation: Observation, method: Method, analysis: Analysis, threads: int | None, progress: Progress
) -> tuple[ModelReview, ...]:
    """For each sample, in order."""
    reviews = []
    for done, adopted in enumerate(analysis.samples):
        progress("Other methods", done, len(analysis.samples))
        scores: dict[str, MethodScore] = {method.fit.method: _score(adopted, adopted)}
        for fit in (fit for fit in _QUICK if fit.method != method.fit.method):
            with suppress(InputError):
                other = clean_sample(observation, adopted.sky, replace(method, fit=fit), threads, silent)
                scores[fit.method] = _score(other, adopted)
        model, templates = adopted.fit.model, adopted.sky.footprint.with_templates(method.fitted).templates
        importance = model.importance(templates, threads=threads)
        reviews.append(ModelReview(importance, model.uncertainty(templates, threads=threads), scores))
    progress("Other methods", len(reviews), len(reviews))
    return tuple(reviews)


def _score(sample: CleanedSample, adopted: CleanedSample) -> MethodScore:
    return MethodScore(
        float(np.std(sample.object_weights)),
        float(np.std(sample.object_weights - adopted.object_weights)),
        poisson_chi2(sample.sky.density, sample.count[AFTER], sample.squared_weights[AFTER]),
    )
