"""Run one task on many mocks, keeping each small result so that an interrupted run resumes."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evensky.errors import InputError
from evensky.io.atomic import StrPath
from evensky.io.campaigns import CampaignStore, Result
from evensky.progress import Progress, silent
from evensky.survey.campaign_workers import Execution, Task, outcomes

__all__ = ["Campaign", "Execution", "Task", "run_campaign"]


@dataclass(frozen=True, eq=False)
class Campaign:
    """What became of each mock. Results stay on disk until they are asked for."""

    store: CampaignStore
    stamps: dict[str, str]
    """The finished mocks, in the order asked for."""
    failed: dict[str, str]
    """The reason for each mock without a result. The next run tries these again."""
    reused: int

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.stamps)

    @property
    def changed(self) -> tuple[str, ...]:
        """The settings and inputs whose change made this campaign start afresh."""
        return self.store.changed

    def result(self, name: str) -> Result:
        """One mock's arrays."""
        result = self.store.load(name, self.stamps[name])
        if result is None:
            raise InputError(f"{self.store.path(name, self.stamps[name])} is gone or damaged. Run again.")
        return result

    def stack(self, key: str) -> NDArray[Any]:
        """One array of every finished mock: (mock, ...)."""
        if not self.stamps:
            raise InputError(" ".join(["No mock has a result.", *self.notes]))
        arrays = [result[key] for result in self._results]
        for name, array in zip(self.stamps, arrays, strict=True):
            if array.shape != arrays[0].shape:
                raise InputError(
                    f"{key} has shape {array.shape} for {name} but {arrays[0].shape} for {self.names[0]}. "
                    "Check that the mocks belong to one set."
                )
        return np.stack(arrays)

    @cached_property
    def _results(self) -> list[Result]:
        return [self.result(name) for name in self.stamps]

    @property
    def notes(self) -> list[str]:
        """Sentences for the user about a fresh start and about failures, those of one cause together."""
        notes = []
        if self.changed:
            notes.append(
                f"The mocks were analysed afresh because of a change in {_listed(self.changed)}. "
                f"Earlier results are still in {self.store.folder.parent}."
            )
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.failed.items():
            by_reason.setdefault(reason, []).append(name)
        return notes + [f"Failed: {', '.join(names)}. {reason}" for reason, names in by_reason.items()]


def _listed(names: tuple[str, ...], most: int = 6) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def run_campaign(
    task: Task,
    names: Iterable[str] | Mapping[str, str],
    folder: StrPath,
    fingerprint: Mapping[str, Any],
    execution: Execution | None = None,
    progress: Progress = silent,
    *,
    step: str = "Mocks",
    worker_bytes: float = 0,
) -> Campaign:
    """Run `task` on each named mock that has no result in `folder` for this fingerprint.

    `fingerprint` holds everything that the results depend on: settings models, dataclasses, arrays, numbers,
    and files as `Path`. `names` may map each name to a stamp of that mock's own files. `worker_bytes` is the
    memory that one mock needs, and limits the default number of local workers.
    """
    stamps = dict(names) if isinstance(names, Mapping) else dict.fromkeys(names, "")
    store = CampaignStore(folder, fingerprint)
    waiting = [name for name, stamp in stamps.items() if store.load(name, stamp) is None]
    reasons = {}
    if waiting:
        # Counting only this run's mocks keeps the estimate of the time left right after a resume.
        progress(step, 0, len(waiting))
        with closing(outcomes(task, waiting, execution or Execution(), worker_bytes)) as stream:
            for done, (name, outcome) in enumerate(stream, start=1):
                if isinstance(outcome, str):
                    reasons[name] = outcome
                    progress(f"{step}: {name} failed", 1, 1)
                else:
                    store.save(name, stamps[name], outcome)
                progress(step, done, len(waiting))
    return Campaign(
        store,
        {name: stamp for name, stamp in stamps.items() if name not in reasons},
        {name: reasons[name] for name in waiting if name in reasons},
        reused=len(stamps) - len(waiting),
    )
