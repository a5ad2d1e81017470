"""Where we knowingly differ from the authors' code, and where their code differs from their paper."""

FROM_THE_CODE = {
    "Networks": "They have the authors' layers, loss, schedule and folds, but are trained by other software "
    "from other random starts. Single networks therefore differ, and their mean differs a little.",
    "Linear fits": "They are solved exactly on all pixels. The authors trained them like networks, fold by "
    "fold.",
    "Pixels without templates": "A quasar there takes the mean selection of those neighbours that have one, "
    "or else a weight of 1. The authors counted the other neighbours as zero, which touched a few quasars; "
    "the public imaging lacks many more pixels.",
    "Modes on bin edges": "Data and mocks both put such a mode in the upper bin. The authors' mocks put it "
    "in the lower one, and their data split it by rounding.",
    "Error bands": "Bands and bars are plain standard deviations. The authors' included the Hartlap factor, "
    "which belongs only in an inverse.",
    "Harmonics": "Only the multipoles that the cross-spectrum test uses are computed, with no iterations.",
    "Sky maps": "Both maps are scaled to the same mean before they are subtracted. The authors' difference "
    "was offset by the weights of their two sets of randoms.",
    "Histograms": "The χ² axis is logarithmic instead of broken. A set with too few mocks for a covariance "
    "of its own is scored against that of the null mocks, less its twin.",
    "Models": "The authors' curves and their parameters are not public. Ours have the global integral "
    "constraint but not the radial one, so they lie somewhat high in the lowest bins. They illustrate the "
    "effect of f_NL and do not measure it.",
    "Mitigation bias": "The fit is also shown for the standard weights, as a control.",
}

FROM_THE_PAPER = {
    "Clipping": "Weights are clipped after they are normalised, which the paper does not mention.",
    "Exposure": "A pixel's exposure is divided by the mean weight of its own quasars, so it depends on the "
    "count that is being fitted.",
    "Optimiser": "It is plain Adam with no weight decay, and the rate changes after every batch.",
    "Covariance": "The mocks' mean is subtracted in the covariance but not from the data. Each template's "
    "bins all but sum to zero, so one direction for each template measures only the rounding of bin edges.",
    "High-z rows": "They come from jackknife errors and an earlier set of templates, not from mocks.",
    "Mocks": "They are cleaned with fewer templates than the data, which probably understates over-fitting. "
    "Each set is scored against its own covariance, which hides contamination from the cross-spectrum test.",
    "Estimator": "The ratio of data to randoms leaves out the FKP weights, and the first bin includes k = 0.",
}
