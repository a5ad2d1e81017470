"""The standard eBOSS weights, fitted again where the delivered ones are not public."""

from dataclasses import replace

import numpy as np

from evensky.arrays import Floats
from evensky.replication.inputs.sample import Sample
from evensky.selection import standard_model
from evensky.sky import Footprint

DATA_FIT = (("ebv", "sky_i", "psf_i", "depth_g"), ("sdss_stars", "airmass"))
MOCK_FIT = (("sdss_stars", "depth_g"), ("ebv", "psf_g", "sky_g", "airmass"))
"""The templates with a coefficient, then those whose trends only count in the cost."""

_LIMITS = (0.2, 5.0)


def fit_standard_weights(
    sample: Sample, templates: Footprint, fit: tuple[tuple[str, ...], tuple[str, ...]] = DATA_FIT
) -> Floats:
    """SYSTOT = 1 / m for each quasar, where m is the linear model that flattens the binned trends.

    In the fit a quasar counts FKP x CP / sector_SSR, or FKP x CP x NOZ if it has no sector_SSR. A line can
    reach zero in an outlying pixel, so weights are held to 0.2-5. A quasar with no templates gets 1.
    """
    data, columns = sample.data, sample.data_columns
    if "sector_SSR" in columns:
        data = replace(data, weight=columns["WEIGHT_CP"] / columns["sector_SSR"])
    quasars, randoms = replace(sample, data=data).maps(templates, mitigated=False)
    fitted, watched = (templates.with_templates(names).templates for names in fit)
    seen = randoms > 0
    model = standard_model(fitted[seen], quasars[seen], randoms[seen], watched=watched[seen], names=fit[0])
    rows = templates.rows(data)
    relative = model.predict(fitted[rows]) / model.scale
    return np.where(rows >= 0, 1 / relative.clip(*_LIMITS), 1.0)
