"""A folder of downloaded inputs, each checked against a manifest before it is used."""

import fcntl
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evensky.errors import InputError
from evensky.io.atomic import atomic_file
from evensky.io.downloads_checks import fault
from evensky.io.manifest import FIRST_DOWNLOAD, Entry, Manifest, is_remote
from evensky.io.provenance import digest
from evensky.progress import Progress, silent

_RECORD_FORMAT = 1


class DownloadError(InputError):
    """No source gave a good copy of a file."""


@dataclass(frozen=True)
class Downloads:
    """The files of `manifest`, kept in `folder`. Any number of processes may share the folder.

    A `mirror` holds files under their names in the manifest. If it is a folder it is tried first (a file may
    also lie directly in it); if it is a web address it replaces the manifest's addresses.
    """

    manifest: Manifest
    folder: Path
    mirror: str | None = None
    retries: int = 5
    pause: float = 1.0

    def path(self, name: str) -> Path:
        """Where a file is kept, whether or not it is there yet."""
        return self.folder / self.manifest.entry(name).name

    def fetch(self, name: str, progress: Progress = silent) -> Path:
        """The path of a checked copy, downloaded first if the folder has none."""
        entry, path = self.manifest.entry(name), self.path(name)
        if self._checked_before(entry):
            return path
        with self._lock(name):
            if not self._check_kept(entry):
                copy, checksum = self._obtain(entry, progress)
                if copy != (partial := self._private("partial", name)):
                    shutil.copyfile(copy, partial)
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.replace(path)
                self._record(entry, checksum)
        return path

    def fetch_matching(self, patterns: Iterable[str], progress: Progress = silent) -> list[Path]:
        """Fetch every file whose path or file name matches one of the shell-style patterns."""
        names = dict.fromkeys(name for pattern in patterns for name in self.manifest.matching(pattern))
        return [self.fetch(name, progress) for name in names]

    @contextmanager
    def borrowed(self, name: str, progress: Progress = silent) -> Iterator[Path]:
        """Yield the path of a checked copy. If it had to be downloaded, it is deleted afterwards."""
        entry = self.manifest.entry(name)
        with self._lock(name):
            if self._check_kept(entry):
                yield self.path(name)
                return
            copy, checksum = self._obtain(entry, progress)
            try:
                if entry.checksum == FIRST_DOWNLOAD:
                    self._record(entry, checksum)
                yield copy
            finally:
                self._private("partial", name).unlink(missing_ok=True)

    def _obtain(self, entry: Entry, progress: Progress) -> tuple[Path, str]:
        """A good copy, in a mirror or among the partial downloads, and its checksum."""
        expected = self._expected(entry)
        problems, unreachable = [], False
        for source in self._sources(entry):
            if is_remote(source):
                from evensky.io.downloads_http import TransferError, UnreachableError

                try:
                    copy = self._download(source, entry, expected, progress)
                except TransferError as error:
                    problems.append(f"{source}: {error}")
                    unreachable |= isinstance(error, UnreachableError)
                    continue
            elif problem := fault(copy, entry, expected) if (copy := Path(source)).is_file() else "not found":
                problems.append(f"{source}: {problem}")
                continue
            return copy, expected or digest(copy)
        advice = [f"Try again, or put a good copy at {self.path(entry.name)} or in a mirror."]
        if unreachable:
            advice = ["Check the network.", *advice, self.manifest.offline]
        elif entry.checksum == FIRST_DOWNLOAD and expected:
            advice.append(f"To accept a new version, delete {self._private('records', entry.name, '.json')}.")
        raise DownloadError(
            "\n  ".join([f"Cannot get {entry.name}.", *problems]) + "\n" + " ".join(advice).strip()
        )

    def _download(self, address: str, entry: Entry, expected: str | None, progress: Progress) -> Path:
        from evensky.io.downloads_http import TransferError, discard, transfer

        partial = self._private("partial", entry.name)

        def report(size: int) -> None:
            progress(partial.name, size, max(entry.size, size + 1))

        transfer(address, partial, retries=self.retries, pause=self.pause, report=report)
        progress(partial.name, 1, 1)
        if problem := fault(partial, entry, expected):
            discard(partial)
            raise TransferError(problem)
        return partial

    def _sources(self, entry: Entry) -> list[str]:
        if not self.mirror:
            return list(entry.addresses)
        if is_remote(self.mirror):
            return [f"{self.mirror.rstrip('/')}/{entry.name}"]
        if not (mirror := Path(self.mirror)).is_dir():
            raise InputError(
                f"The mirror {mirror} is neither a folder nor a web address. Correct or unset it."
            )
        copies = dict.fromkeys([mirror / entry.name, mirror / Path(entry.name).name])
        return [*(str(copy) for copy in copies if copy.is_file()), *entry.addresses]

    def _expected(self, entry: Entry) -> str | None:
        """The checksum that the file must have; None if it is the first download that sets it."""
        if entry.checksum == FIRST_DOWNLOAD:
            record = self._recorded(entry.name)
            return record["checksum"] if record.get("rule") == FIRST_DOWNLOAD else None
        if not entry.checksum.startswith("listed:"):
            return entry.checksum
        try:
            listing = self.fetch(entry.checksum.removeprefix("listed:"))
        except DownloadError as error:
            raise DownloadError(f"{entry.name} needs its list of checksums. {error}") from None
        for line in listing.read_text(errors="replace").splitlines():
            value, _, listed = line.partition(" ")
            if Path(listed.strip(" *")).name == Path(entry.name).name:
                return f"sha1:{value.lower()}"
        raise DownloadError(
            f"{listing} has no checksum for {entry.name}. Give one, or {FIRST_DOWNLOAD}, "
            f"in {self.manifest.origin}."
        )

    def _check_kept(self, entry: Entry) -> bool:
        """Whether the folder has the file. A bad one may be the user's own, so it is not replaced."""
        if not (path := self.path(entry.name)).exists():
            return False
        if not self._checked_before(entry):
            expected = self._expected(entry)
            if problem := fault(path, entry, expected):
                raise DownloadError(f"{path} cannot be used: {problem}. Delete it to download it again.")
            self._record(entry, expected or digest(path))
        return True

    def _checked_before(self, entry: Entry) -> bool:
        record, state = self._recorded(entry.name), self._state(entry)
        return state is not None and record.get("state") == state and record["rule"] == entry.checksum

    def _state(self, entry: Entry) -> list[int] | None:
        path = self.path(entry.name)
        return [path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else None

    def _recorded(self, name: str) -> dict[str, Any]:
        if not (path := self._private("records", name, ".json")).exists():
            return {}
        record = json.loads(path.read_text())
        if record["format"] > _RECORD_FORMAT:
            raise InputError(f"{path} was written by a newer evensky. Upgrade, or use another folder.")
        return record

    def _record(self, entry: Entry, checksum: str) -> None:
        record = {"rule": entry.checksum, "checksum": checksum, "state": self._state(entry)}
        with atomic_file(self._private("records", entry.name, ".json")) as draft:
            draft.write_text(json.dumps({"format": _RECORD_FORMAT, **record}))

    def _private(self, kind: str, name: str, suffix: str = "") -> Path:
        return self.folder / ".evensky" / kind / (name + suffix)

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        path = self._private("partial", name, ".lock")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
