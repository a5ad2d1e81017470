"""Figure 5: models and losses."""

from evensky.replication.figures.comparison import comparison

PLOT = comparison(
    "ebv",
    {
        "known": "Network, Poisson",
        "constant-rate": "Network, Poisson, constant rate",
        "nn-mse": "Network, squared",
        "linear-pnll": "Linear, Poisson",
        "linear-mse": "Linear, squared",
    },
    "Left: the density contrast of the NGC main sample against extinction, after fits of the known templates "
    "with different models and losses.",
)
