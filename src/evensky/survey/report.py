"""report.html: one page that needs no other file and no network."""

import base64
import io
import json
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from evensky import __version__
from evensky.progress import Progress
from evensky.survey import report_figures as figures
from evensky.survey.plots import STYLE
from evensky.survey.results import Run
from evensky.survey.verdict import level, p_text

_DPI = 150


def report_page(run: Run, summary: dict[str, Any], progress: Progress) -> str:
    """The page for a run and its `run_summary`."""
    drawings, images = _drawings(run), {}
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page's own text still shows such a name.
        for done, (name, draw) in enumerate(drawings.items(), start=1):
            images[name] = _data_address(draw())
            progress("Report", done, len(drawings))
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("evensky.survey", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["p_text"] = partial(p_text, mocks=run.assessment.mocks)
    pages.filters["level"] = partial(level, mocks=run.assessment.mocks)
    pages.filters["count"] = "{:,.0f}".format
    pages.filters["percent"] = lambda share, digits=1: f"{100 * share:.{digits}f}%"
    return pages.get_template("report.html.j2").render(
        summary,
        version=__version__,
        images=images,
        fitted=run.method.fitted,
        test_names=figures.TEST_NAMES,
        settings_text=json.dumps(summary["settings"], indent=1, ensure_ascii=False),
    )


def _drawings(run: Run) -> dict[str, Callable[[], Figure]]:
    drawings: dict[str, Callable[[], Figure]] = {}
    for number, (sample, scores) in enumerate(zip(run.analysis.samples, run.assessment.samples, strict=True)):
        drawings[f"sky {number}"] = partial(figures.sky_maps, sample)
        for test in figures.TEST_NAMES:
            names = sample.sky.footprint.names
            drawings[f"{test} {number}"] = partial(figures.trends, scores, test, names, run.method.fitted)
        if run.mocks:
            drawings[f"scores {number}"] = partial(figures.mock_scores, scores)
        if sample.fit.history:
            drawings[f"losses {number}"] = partial(figures.losses, sample.fit.history)
    if run.analysis.spectra:
        drawings |= {"spectra": partial(figures.spectra, run), "large": partial(figures.large_scales, run)}
    if run.calibration and run.fnl:
        k = run.calibration.monopole.merging() @ run.calibration.spectrum.k
        drawings["f_nl"] = partial(figures.fnl_fits, run.fnl, k)
    return drawings


def _data_address(figure: Figure) -> dict[str, Any]:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=_DPI, metadata={"Software": None})
    address = "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
    return {"address": address, "width": round(100 * figure.get_figwidth())}
