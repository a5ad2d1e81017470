"""Figures 5 to 7: several treatments of the northern main sample, by one trend and by the monopole."""

from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from evensky.replication.figures import common
from evensky.replication.figures.common import BLACK, BLUE, GREEN, ORANGE, PURPLE, SKY, Plot
from evensky.replication.results import Results
from evensky.replication.runs import names
from evensky.survey.plots import band, log_x, zero_line

_CAP = "NGC"
_LOOKS = (
    (BLUE, "s", "-"),
    (GREEN, "^", "--"),
    (ORANGE, "v", "-."),
    (PURPLE, "D", ":"),
    (BLACK, "x", "--"),
    (SKY, "*", "-"),
)


def comparison(template: str, labels: dict[str, str], caption: str) -> Plot:
    """`labels` names the runs that are set beside the standard weights."""
    runs = ("standard", *labels)
    return Plot(
        partial(_draw, template, labels),
        (common.PAGE, 3.1),
        (*names("diagnostics", [_CAP], runs), *names("spectra", [_CAP], runs), f"mocks/{_CAP}-null"),
        f"{caption} Right: the monopole for the same weights. Grey bands span one standard deviation of the "
        "{mocks NGC null} null mocks, about zero on the left and about their mean on the right.",
        ("imaging", "gaia", "randoms", "null_mocks"),
    )


def _draw(template: str, labels: dict[str, str], figure: Figure, results: Results) -> None:
    trend, power = figure.subplots(1, 2, gridspec_kw={"wspace": 0.05})
    standard = results.read("spectra", _CAP, "standard")
    merge = common.merging(
        standard["k"], standard["modes"], np.geomspace(common.NATIVE_BELOW, standard["edges"][-1, 1], 6)
    )
    k, mocks = standard["k"] @ merge, results.mock_values(_CAP, "null", "monopole") @ merge / 1e4
    styles = {"standard": common.TREATMENTS["standard"]} | {
        run: {"color": colour, "marker": marker, "ls": line, "label": label}
        for (run, label), (colour, marker, line) in zip(labels.items(), cycle(_LOOKS))
    }
    for run, style in styles.items():
        trend.plot(*results.trend(_CAP, run, template), **style)
        power.plot(k, results.read("spectra", _CAP, run)["monopole"] @ merge / 1e4, **style)
    errors = np.sqrt(np.diag(results.trend_covariance(_CAP, template).sample))
    band(trend, results.trend(_CAP, "standard", template)[0], 0.0, errors, zorder=0)
    band(power, k, mocks.mean(axis=0), mocks.std(axis=0, ddof=1), zorder=0)
    zero_line(trend)
    log_x(power)
    trend.set(xlabel=common.TEMPLATE_LABELS[template], ylabel=common.CONTRAST)
    power.set(xlabel=common.K, ylabel=f"$P_0$ {common.POWER_UNIT}")
    columns = len(styles) if len(styles) < 5 else 3
    figure.legend(
        *trend.get_legend_handles_labels(), loc="outside upper center", ncols=columns, handlelength=3
    )
