"""The report's figures and tables as one self-contained HTML page, which needs no TeX."""

import base64
from pathlib import Path

from evensky import __version__
from evensky.io.atomic import atomic_file
from evensky.replication.figures import FIGURES
from evensky.replication.report.contents import contents
from evensky.replication.report.latex import HOW_TO_GET_THE_PDF
from evensky.replication.results import Results
from evensky.replication.steps import Job

TEMPLATE = Path(__file__).with_suffix(".html")


def write_page(job: Job) -> None:
    from jinja2 import Environment, StrictUndefined

    images = {
        name: base64.b64encode(job.path(f"figures/{name}").with_suffix(".png").read_bytes()).decode()
        for name in FIGURES
    }
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        TEMPLATE.read_text("utf-8")
    )
    page = template.render(
        contents=contents(Results(job.workflow, job.available)),
        config=job.config,
        figures=FIGURES,
        images=images,
        version=__version__,
        how_to_get_the_pdf=HOW_TO_GET_THE_PDF,
    )
    with atomic_file(job.step.target) as draft:
        draft.write_text(page, encoding="utf-8")
