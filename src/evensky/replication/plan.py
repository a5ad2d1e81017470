"""What the steps that are still to run will cost, estimated before any of them runs."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from evensky.replication.config import Config, Simulation
from evensky.replication.inputs import Cap, Inputs, files
from evensky.replication.runs import RUNS, mock_fit_settings, run_settings
from evensky.replication.steps import Step, Workflow
from evensky.selection import FitSettings
from evensky.sky import pixel_area

# Of DR16: square degrees touched by the footprint, and millions of randoms.
_AREA = {"NGC": 3117.0, "SGC": 2006.0}
_RANDOMS = {"NGC": 13.5, "SGC": 8.7}
# Core-seconds, from benchmarks/replication.py. Templates, models, catalogues and treated mocks are scaled.
_PER_TRAINING_ROW = 110e-9
_PER_MILLION_RANDOMS = {
    "templates": 8,
    "samples": 0.8,
    "fits": 0.2,
    "diagnostics": 0.25,
    "spectra": 0.5,
    "models": 2,
    "catalogue": 0.6,
}
_PER_MOCK = {"null": 5.0, "treated": 17.0}
_PER_STEP = 2.0
_BYTES_PER_RANDOM = {"samples": 57, "catalogue": 82, "fits": 2, "diagnostics": 0.5}


@dataclass(frozen=True)
class Cost:
    """`download` and `disk` are in bytes. Disk is what stays: mocks are dropped as they are used."""

    steps: int = 0
    download: float = 0.0
    disk: float = 0.0
    core_seconds: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


def plan(flow: Workflow, goals: Iterable[str] = ("all",)) -> dict[str, Cost]:
    """The cost of each kind of step that is out of date. Mocks that are already reduced count again."""
    inputs, costs = Inputs(flow.config), dict[str, Cost]()
    for step in flow.pending(goals):
        costs[step.kind] = (
            costs.get(step.kind, Cost()) + Cost(1, core_seconds=_PER_STEP) + _cost(inputs, step)
        )
    return costs


def describe_plan(flow: Workflow, goals: Iterable[str] = ("all",)) -> str:
    costs, config = plan(flow, goals), flow.config
    lines = [
        f"Estimates for {config.name}{' (simulated)' if config.simulated else ''}, training on the CPU, with "
        f"{config.mocks.null} null and {config.mocks.contaminated} contaminated mocks in each cap:",
        f"{'':12}{'steps':>6}{'download GB':>14}{'disk GB':>10}{'core-hours':>13}",
    ]
    for kind, cost in (costs | {"total": sum(costs.values(), Cost())}).items():
        amounts = f"{cost.download / 1e9:14.1f}{cost.disk / 1e9:10.1f}{cost.core_seconds / 3600:13.2f}"
        lines.append(f"{kind:12}{cost.steps:6}{amounts}")
    if "mocks" in costs and not config.simulated:
        lines.append("Each worker also holds one mock, of about 0.1 GB, at a time. MOCKS=N is cheaper.")
        lines.append("Mocks that an earlier run has reduced are counted here, but are not done again.")
    return "\n".join(lines)


def _cost(inputs: Inputs, step: Step) -> Cost:
    config, variant = inputs.config, step.name.partition("/")[2]
    if step.kind == "data":
        return Cost() if config.simulated else _download(inputs, [variant], kept=True)
    cap, _, run = variant.partition("-")
    if cap not in _AREA:
        return Cost()
    size = config.simulation or Simulation()
    share = size.area * size.density
    if step.kind == "mocks":
        return _mock_cost(inputs, "NGC" if cap == "NGC" else "SGC", run, step.settings["count"], share)
    millions = _RANDOMS[cap] * share * size.randoms / Simulation().randoms
    seconds = millions * _PER_MILLION_RANDOMS.get(step.kind, 0)
    if step.kind == "fits":
        nside = config.pixels.coarse_nside if RUNS[run].coarse else config.pixels.nside
        seconds += (len(RUNS[run].edges) - 1) * _training(config, cap, nside, run_settings(config, RUNS[run]))
    return Cost(0, 0, 1e6 * millions * _BYTES_PER_RANDOM.get(step.kind, 0), seconds)


def _training(config: Config, cap: str, nside: int, settings: FitSettings) -> float:
    if settings.method != "network":
        return 0.0
    pixels = _AREA[cap] * (config.simulation or Simulation()).area / pixel_area(nside)
    return _PER_TRAINING_ROW * pixels * (settings.folds - 2) * settings.members * settings.epochs


def _mock_cost(inputs: Inputs, cap: Cap, which: str, count: int, share: float) -> Cost:
    config = inputs.config
    seconds = (
        _PER_MOCK[which] * (share * _RANDOMS[cap] / _RANDOMS["NGC"] + (config.power.nmesh / 512) ** 3) / 2
    )
    wanted = [name for number in range(1, count + 1) for name in files.mock("null", cap, number)]
    if which == "treated":
        seconds += 2 * _training(config, cap, config.pixels.nside, mock_fit_settings(config))
        wanted += [name for number in range(1, count + 1) for name in files.mock("contaminated", cap, number)]
    fetched = Cost() if config.simulated else _download(inputs, wanted, kept=False)
    return fetched + Cost(0, 0, 2e4 * count, seconds * count)


def _download(inputs: Inputs, wanted: list[str], *, kept: bool) -> Cost:
    downloads = inputs.downloads
    size = sum(downloads.manifest.entry(name).size for name in wanted if not downloads.path(name).exists())
    return Cost(0, size, size * kept)
