"""The list of an analysis's inputs: for each file its name, size, checksum and addresses.

A manifest is text. After the settings `format = 1` and, optionally, `offline = ADVICE`, each line is

    NAME  BYTES  CHECKSUM  ADDRESS...

NAME is the path under the download folder; `{A,B}` and `{0001..1000}` in it stand for one file each.
BYTES is exact, or after `~` an estimate. CHECKSUM is `sha256:HEX`, `sha1:HEX`, `md5:HEX`, `git:BLOB_ID`,
`listed:NAME` (look it up in that sha1sum file) or `first-download` (record it then, and hold to it).
An ADDRESS that ends in `/` is the file's folder; `?` before it marks it as unverified; and one without
a scheme is a path from the manifest's folder.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from evensky.errors import InputError, suggestion
from evensky.io.atomic import StrPath, atomic_file

FORMAT = 1
FIRST_DOWNLOAD = "first-download"

_SETTING = re.compile(r"(format|offline)\s*=\s*(.*)", re.IGNORECASE)
_CHECKSUM = re.compile(
    rf"(?i:sha256:[0-9a-f]{{64}}|(sha1|git):[0-9a-f]{{40}}|md5:[0-9a-f]{{32}})|listed:.+|{FIRST_DOWNLOAD}"
)
_BRACES = re.compile(r"\{(?:(\d{1,5})\.\.(\d{1,5})|([^{}]*))\}")


@dataclass(frozen=True)
class Entry:
    """One input file. `size` is in bytes, and is enforced only if `exact_size`."""

    name: str
    size: int
    checksum: str
    addresses: tuple[str, ...]
    exact_size: bool = True
    verified_address: bool = True


@dataclass(frozen=True)
class Manifest(Mapping[str, Entry]):
    """Entries by name. `offline` is the advice to give when no server can be reached."""

    entries: Mapping[str, Entry]
    origin: str = "the manifest"
    offline: str = ""

    def __getitem__(self, name: str) -> Entry:
        return self.entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def entry(self, name: str) -> Entry:
        """The entry of that name, or an `InputError`."""
        if name not in self.entries:
            raise InputError(f"{self.origin} does not list {name}. {self._nearest(name)}")
        return self.entries[name]

    def matching(self, pattern: str) -> list[str]:
        """The names whose path or file name matches a shell-style pattern; at least one."""
        names = [name for name in self if fnmatchcase(name, pattern) or fnmatchcase(_file(name), pattern)]
        if not names:
            raise InputError(f"Nothing in {self.origin} matches {pattern}. {self._nearest(pattern)}")
        return names

    def _nearest(self, name: str) -> str:
        return suggestion(_file(name), map(_file, self))


def is_remote(address: str) -> bool:
    """Whether an address is on the web, not in a folder."""
    return address.startswith(("http://", "https://"))


def read_manifest(path: StrPath) -> Manifest:
    """Read a manifest, with its patterns expanded."""
    path = Path(path)
    entries: dict[str, Entry] = {}
    settings: dict[str, str] = {}
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), start=1):
        line = re.sub(r"(^|\s)#.*", "", line).strip()
        if setting := _SETTING.fullmatch(line):
            settings[setting[1].lower()] = setting[2]
        elif line:
            if settings.get("format") != str(FORMAT):
                raise InputError(
                    f"{path}, line {number}: this evensky reads manifests that begin with "
                    f"'format = {FORMAT}'. Add that line or, if the format is newer, upgrade evensky."
                )
            try:
                for entry in _entries(line.split(), path.parent):
                    if entries.setdefault(entry.name, entry) is not entry:
                        raise ValueError(f"{entry.name} is listed twice")
            except ValueError as error:
                raise InputError(f"{path}, line {number}: {error}. Correct that line.") from None
    return Manifest(entries, str(path), settings.get("offline", ""))


def write_manifest(path: StrPath, entries: Iterable[Entry], *, comment: str) -> None:
    """Write a manifest with one line for each entry."""
    lines = [f"# {comment}", f"format = {FORMAT}"]
    for entry in entries:
        size = f"{'' if entry.exact_size else '~'}{entry.size}"
        addresses = [("" if entry.verified_address else "?") + address for address in entry.addresses]
        lines.append("  ".join([entry.name, size, entry.checksum, *addresses]))
    with atomic_file(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8")


def _entries(fields: list[str], folder: Path) -> Iterator[Entry]:
    if len(fields) < 4:
        raise ValueError("expected a name, a size, a checksum and an address, separated by spaces")
    pattern, size, checksum, *addresses = fields
    if not re.fullmatch(r"~?\d+", size):
        raise ValueError(f"the size {size!r} is neither a number of bytes nor '~' and an estimate")
    if not _CHECKSUM.fullmatch(checksum):
        raise ValueError(
            f"the checksum {checksum!r} is not sha256:HEX, sha1:HEX, md5:HEX, git:HEX, listed:NAME "
            f"or {FIRST_DOWNLOAD}"
        )
    places = [_anchored(address.removeprefix("?"), folder) for address in addresses]
    for name in _expanded(pattern):
        if name.startswith("/") or ".." in name.split("/"):
            raise ValueError(f"the name {name} leads out of the download folder")
        yield Entry(
            name,
            int(size.removeprefix("~")),
            checksum if checksum.startswith("listed:") else checksum.lower(),
            tuple(place + _file(name) if place.endswith("/") else place for place in places),
            exact_size=not size.startswith("~"),
            verified_address=not addresses[0].startswith("?"),
        )


def _anchored(address: str, folder: Path) -> str:
    if is_remote(address):
        return address
    if "://" in address:
        raise ValueError(f"the address {address} is neither http, https nor a path")
    return str(folder.absolute() / address) + "/" * address.endswith("/")


def _expanded(pattern: str) -> list[str]:
    if not (braces := _BRACES.search(pattern)):
        return [pattern]
    first, last, words = braces.groups()
    choices = (
        [str(n).zfill(len(first)) for n in range(int(first), int(last) + 1)] if first else words.split(",")
    )
    tails = _expanded(pattern[braces.end() :])
    return [pattern[: braces.start()] + choice + tail for choice in choices for tail in tails]


def _file(name: str) -> str:
    return name.rpartition("/")[2]
