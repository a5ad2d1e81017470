"""Figure 7: resolution and redshift slices."""

from evensky.replication.figures.comparison import comparison

PLOT = comparison(
    "depth_g",
    {"network": "Network", "two-slices": "Network, two slices", "coarse": "Network, coarse pixels"},
    "Left: the density contrast of the NGC main sample against depth, after the adopted fit, after one fit "
    "for each of two redshift slices, and after a fit in coarser pixels.",
)
