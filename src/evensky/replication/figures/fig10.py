"""Figure 10: the significance of the cross-spectrum test."""

from evensky.replication.figures.histograms import histograms

PLOT = histograms(
    "cross",
    "The same mocks and data, scored by the cross-spectra of the density with the templates. The statistic "
    "is a square, so its total does not follow a χ² distribution and only the mocks give it meaning.",
)
