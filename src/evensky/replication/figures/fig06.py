"""Figure 6: sets of templates."""

from evensky.replication.figures.comparison import comparison

PLOT = comparison(
    "gaia_stars",
    {
        "network": "Network, known + Gaia",
        "known": "Network, known",
        "known-sdss": "Network, known + SDSS",
        "all-sdss": "Network, all SDSS",
        "linear-mse-gaia": "Linear, known + Gaia",
    },
    "Left: the density contrast of the NGC main sample against the density of Gaia stars, after fits of "
    "different sets of templates.",
)
