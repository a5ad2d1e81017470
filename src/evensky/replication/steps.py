"""A step makes one file from others. Make and `Workflow.build` judge what is out of date in the same way."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from evensky.errors import InputError, suggestion
from evensky.io.atomic import atomic_file, check_outputs
from evensky.io.campaigns import described
from evensky.io.stages import FORMAT_VERSION, Stage, write_stage
from evensky.progress import Progress, silent
from evensky.replication.config import Config
from evensky.replication.inputs import Inputs


class NotBuiltError(LookupError):
    """A stage was asked for that is absent, out of date, or not among a step's needs."""


@dataclass(frozen=True)
class Step:
    """`action` writes `target`. It reads the targets of the steps that it `needs`, and its `sources`."""

    name: str
    target: Path
    action: Callable[["Job"], None]
    needs: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Everything else on which the result depends."""
    sources: tuple[Path, ...] = ()

    @property
    def kind(self) -> str:
        return self.name.partition("/")[0]

    @property
    def record(self) -> Path:
        """Holds the settings with which the target was made. It is written once the target is whole."""
        return self.target.parent / ".records" / f"{self.target.name}.json"


@dataclass(frozen=True)
class Workflow:
    """A replication's steps by name, each after those that it needs, and named groups of them."""

    config: Config
    steps: dict[str, Step]
    groups: dict[str, tuple[str, ...]]

    def step(self, name: str) -> Step:
        if name not in self.steps:
            raise InputError(f"There is no step {name!r}. {suggestion(name, [*self.groups, *self.steps])}")
        return self.steps[name]

    def about(self, step: Step) -> dict[str, Any]:
        about = {"format": FORMAT_VERSION, "step": step.name, "simulated": self.config.simulated}
        return described(about | {"needs": step.needs, "settings": step.settings})

    def recorded(self, step: Step) -> dict[str, Any]:
        try:
            return json.loads(step.record.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def changed(self, step: Step) -> bool:
        """Whether the target was made with other settings than the present ones, or not at all."""
        return self.recorded(step) != self.about(step)

    def current(self) -> set[str]:
        """The steps that are up to date, with everything that they need."""
        times: dict[str, int] = {}
        for name, step in self.steps.items():
            if step.target.exists() and times.keys() >= set(step.needs) and not self.changed(step):
                inputs = [*(times[need] for need in step.needs), *map(_time, step.sources)]
                if _time(step.target) >= max(inputs, default=0):
                    times[name] = _time(step.target)
        return set(times)

    def required(self, goals: Iterable[str]) -> list[Step]:
        """The steps behind some steps or groups, in an order in which they can run."""
        wanted: set[str] = set()
        for goal in goals:
            wanted.update(self.groups[goal] if goal in self.groups else [self.step(goal).name])
        for step in reversed(self.steps.values()):
            if step.name in wanted:
                wanted.update(step.needs)
        return [step for step in self.steps.values() if step.name in wanted]

    def pending(self, goals: Iterable[str]) -> list[Step]:
        current = self.current()
        return [step for step in self.required(goals) if step.name not in current]

    def run(self, step: Step, progress: Progress = silent) -> None:
        """Run one step, whose needs must have been made."""
        if self.config.simulated and self.recorded(step).get("simulated") is False:
            raise InputError(f"{step.target} comes from real data. Give the simulation a `work` of its own.")
        check_outputs([step.target, step.record], step.sources)
        step.record.unlink(missing_ok=True)
        # BLAS threads spin when steps run side by side, and round differently for each number of cores.
        with threadpool_limits(1, "blas"):
            step.action(Job(self, step.needs, step, progress))
        with atomic_file(step.record) as draft:
            draft.write_text(json.dumps(self.about(step), indent=1), encoding="utf-8")

    def build(self, goals: Iterable[str], progress: Progress = silent) -> list[str]:
        """Bring steps or groups up to date in this process, and return the names of the steps that ran."""
        pending = self.pending(goals)
        for step in pending:
            self.run(step, progress)
        return [step.name for step in pending]


def _time(path: Path) -> int:
    return path.stat().st_mtime_ns


@dataclass(frozen=True)
class Stages:
    """The stages that may be read. Refusing the others keeps each step's list of needs true."""

    workflow: Workflow
    available: Collection[str]

    @property
    def config(self) -> Config:
        return self.workflow.config

    def path(self, name: str) -> Path:
        if name not in self.available:
            raise NotBuiltError(name)
        return self.workflow.steps[name].target

    def read(self, kind: str, *variant: str) -> Stage:
        return Stage(self.path(f"{kind}/{'-'.join(variant)}"))


@dataclass(frozen=True)
class Job(Stages):
    """What a step's action is given."""

    step: Step
    progress: Progress

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.config, self.progress)

    def write(self, arrays: Mapping[str, Any], contents: str) -> None:
        """Write the step's stage. `contents` tells whoever opens it what the arrays are."""
        write_stage(self.step.target, arrays, self.workflow.about(self.step) | {"contents": contents})
