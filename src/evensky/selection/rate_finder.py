"""The learning-rate finder (Smith 2017): train one network while the rate rises, and watch the loss."""

from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from scipy.special import xlogy

from evensky.arrays import Floats
from evensky.selection.data import FitData
from evensky.selection.ensemble import prepare
from evensky.selection.fused.engine import FusedTrainer
from evensky.selection.settings import FitSettings

STEPS = 300
SMOOTHING = 0.05
DIVERGED = 5


@dataclass(frozen=True)
class RateCurve:
    """The smoothed loss per pixel, above that of a perfect fit, until it reaches five times its lowest."""

    rates: Floats
    losses: Floats

    @property
    def suggested(self) -> float:
        """A tenth of the rate at the lowest loss."""
        return float(self.rates[np.argmin(self.losses)] / 10)


def rate_curve(data: FitData, settings: FitSettings) -> RateCurve:
    """Take 300 steps from a random start, with the rate rising geometrically from 1e-7 to 1."""
    plan = prepare(data, settings.model_copy(update={"members": 1}), 1.0).plan.only(0)
    generator, table = np.random.default_rng(settings.seed), plan.training[0]
    size, rates = min(settings.batch_size, len(table)), np.geomspace(1e-7, 1, STEPS)
    # A flat start is already near the minimum, and would show only noise.
    start = plan.architecture.starting_parameters(generator, flat=False)
    trainer = FusedTrainer(
        replace(plan, parameters=start[None], edges=np.array([0, size]), rates=rates[:, None])
    )
    losses = np.empty(STEPS)
    for step in range(STEPS):
        rows = generator.choice(len(table), size, replace=False).astype(np.int32)
        count = table[rows, len(data.names)].astype(np.float64)
        perfect = np.sum(count - xlogy(count, count)) if plan.architecture.poisson else 0
        losses[step] = (trainer.train_epoch(step, rows[None]).item() - perfect) / size
    smoothed = np.array(list(accumulate(losses, lambda mean, loss: mean + SMOOTHING * (loss - mean))))
    stable = np.logical_and.accumulate(smoothed <= DIVERGED * np.minimum.accumulate(smoothed))
    return RateCurve(rates[stable], smoothed[stable])
