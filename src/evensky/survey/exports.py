"""`evensky export`: a survey's pixels for SYSNet, and a run's weights for regressis and HealSparse."""

from pathlib import Path

from evensky.errors import InputError
from evensky.io.atomic import StrPath, atomic_files, check_outputs
from evensky.io.map_exports import write_healsparse, write_nested_array
from evensky.io.maps import read_map
from evensky.io.provenance import Provenance, provenance
from evensky.io.results import SUMMARY, WEIGHTS, read_run_summary, write_json
from evensky.io.sysnet import write_sysnet_table
from evensky.progress import Progress, silent
from evensky.sky import SkyMap


def export_sysnet(path: StrPath, out: StrPath, *, progress: Progress = silent) -> list[Path]:
    """Write what `evensky run` would fit as `out`/table.fits, or table-1.fits and so on for each sample."""
    from evensky.survey.analysis import fitted_table
    from evensky.survey.inputs import load_inputs
    from evensky.survey.outputs import numbered
    from evensky.survey.settings import read_survey

    path, out = Path(path).absolute(), Path(out)
    survey = read_survey(path)
    names = numbered("table", survey.samples)
    check_outputs([out / name for name in names], [path, *survey.files])
    inputs = load_inputs(survey, progress)
    cards = inputs.provenance(path, progress).cards
    with atomic_files(out, marker=names[-1]) as draft:
        for name, sample in zip(names, inputs.samples, strict=True):
            table = fitted_table(sample.objects, sample.footprint, survey.fitted, survey.fit.exposure)
            write_sysnet_table(draft / name, table, {"PART": sample.name} | cards)
    return [out / name for name in names]


def export_regressis(results: StrPath, out: StrPath, *, sample: int | None = None) -> None:
    """Write a run's weights as the NESTED array that `regressis.PhotoWeight` takes.

    `sample` counts from 1, and is needed if the run has redshift slices. An array has no header, so its
    provenance goes into `out`.json.
    """
    out, record = Path(out), Path(f"{out}.json")
    weights, origin = _weights(Path(results), sample, [out, record])
    about = {"format": "evensky array", "format_version": 1, "ordering": "nested", "frame": weights.frame}
    with atomic_files(out.parent, marker=out.name) as draft:
        write_nested_array(draft / out.name, weights)
        write_json(draft / record.name, about | origin.record)


def export_healsparse(results: StrPath, out: StrPath, *, sample: int | None = None) -> None:
    """Write a run's weights as a HealSparse map. `sample` is as in `export_regressis`."""
    weights, origin = _weights(Path(results), sample, [Path(out)])
    write_healsparse(out, weights, origin.cards)


def _weights(results: Path, sample: int | None, outputs: list[Path]) -> tuple[SkyMap, Provenance]:
    summary = read_run_summary(results)
    names = [each["name"] for each in summary["samples"]]
    sliced = len(summary["settings"]["catalogue"]["redshift"] or ()) > 2
    if sliced if sample is None else not 1 <= sample <= len(names):
        choices = "; ".join(f"{number} for {name}" for number, name in enumerate(names, start=1))
        raise InputError(f"Say which of the weights in {results} to export, with --sample: {choices}.")
    check_outputs(outputs, [results / name for name in (SUMMARY, *summary["outputs"])])
    path, column = results / WEIGHTS, f"WEIGHT_{sample}" if sample and len(names) > 1 else "WEIGHT"
    return read_map(path, column=column), provenance(
        [path], {"sample": sample}, simulated=summary["simulated"]
    )
