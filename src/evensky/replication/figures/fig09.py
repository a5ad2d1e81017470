"""Figure 9: the significance of the mean-density test."""

from evensky.replication.figures.histograms import histograms

PLOT = histograms(
    "density",
    "The total χ² of the mean-density test in five sets of mocks (histograms) and in the main sample "
    "(vertical lines). A p-value is the share of untreated null mocks that score higher. The NGC has "
    "{mocks NGC null} of those and {mocks NGC treated} in each other set, which is scored with "
    "{scoring NGC}.",
)
