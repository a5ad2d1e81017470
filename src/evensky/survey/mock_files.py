"""Finding a user's own mocks, and the randoms that go with each."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from evensky.errors import InputError
from evensky.io.atomic import StrPath

_TABLE = re.compile(r"\.(fits?|parquet|csv|tsv|txt|dat|ran)(\.gz)?$", re.IGNORECASE)
_RANDOMS = re.compile(r"(?<![a-z])ran(ds?|doms?)?(?![a-z])", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
_USE_A_PATTERN = 'Give a pattern with * in place of the number, such as "mocks/QSO_NGC_*.dat.fits".'


@dataclass(frozen=True)
class MockFiles:
    """One mock on disk. Without `randoms` it uses the survey's."""

    data: Path
    randoms: Path | None

    @property
    def stamp(self) -> str:
        """Sizes and times of change. Reading terabytes again to notice a change would defeat a resume."""
        states = [path.stat() for path in (self.data, self.randoms) if path]
        return " ".join(f"{state.st_size}@{state.st_mtime_ns}" for state in states)


def find_mocks(data: StrPath, randoms: StrPath | None = None) -> dict[str, MockFiles]:
    """Mocks by name, in order of number. Pass `{name: files.stamp}` to `run_campaign`.

    `data` is a folder, or a pattern with a * for each mock's number. In a folder, tables with "ran", "rand"
    or "random(s)" as a word of their name are randoms, and the last number in a name pairs them with the
    data. `randoms` is one file for all mocks, a folder, or a pattern.
    """
    data = Path(data)
    found = _numbered(data, randoms=False)
    if not found:
        raise InputError(f"There are no mock catalogues at {data}. Check the path. {_USE_A_PATTERN}")
    if randoms is not None and Path(randoms).is_file():
        paired = dict.fromkeys(found, Path(randoms))
    else:
        paired = _numbered(Path(randoms or data), randoms=True) if randoms or data.is_dir() else {}
        if randoms and not paired:
            raise InputError(f"There are no randoms for the mocks at {randoms}. Check the path.")
        if len(paired) == 1 and _shared(next(iter(paired.values())), [*found.values()]):
            paired = dict.fromkeys(found, *paired.values())
    if paired and (lacking := [path for number, path in found.items() if number not in paired]):
        raise InputError(
            f"{lacking[0]} has no randoms of its number, and nor have {len(lacking) - 1} other mocks. "
            "Add them, move those mocks away, or name one file of randoms for all."
        )
    for number in (number for number in found if found[number] == paired.get(number)):
        raise InputError(f"{found[number]} matches both the mocks and their randoms. {_USE_A_PATTERN}")
    in_order = sorted(found, key=lambda number: (len(number), number))
    base = _fixed_part(data)
    return {found[n].relative_to(base).as_posix(): MockFiles(found[n], paired.get(n)) for n in in_order}


def _shared(randoms: Path, mocks: list[Path]) -> bool:
    """Whether a lone file of randoms is for all mocks, and not the only one that has arrived of many."""
    numbers = [int(number) for number in _NUMBER.findall(randoms.name)]
    return not any(numbers == [int(number) for number in _NUMBER.findall(mock.name)] for mock in mocks)


def _fixed_part(source: Path) -> Path:
    return source if source.is_dir() else next(path for path in source.parents if "*" not in str(path))


def _last_number(text: str) -> str:
    return str(int(numbers[-1])) if (numbers := _NUMBER.findall(text)) else ""


def _numbered(source: Path, *, randoms: bool) -> dict[str, Path]:
    if source.is_dir():
        tables = [path for path in source.iterdir() if _TABLE.search(path.name) and path.name[0] != "."]
        labels = {path: path.name for path in tables if bool(_RANDOMS.search(path.name)) == randoms}
        if not randoms and any(map(_last_number, labels.values())):
            # Notes and tables of n(z) often lie beside the mocks.
            labels = {path: name for path, name in labels.items() if _last_number(name)}
    else:
        base = _fixed_part(source)
        pieces = source.relative_to(base).as_posix().split("*")
        wildcard = re.compile("(.*)".join(map(re.escape, pieces)))
        labels = {
            path: " ".join(match.groups())
            for path in base.glob("*".join(map(glob.escape, pieces)))
            if path.name[0] != "."
            and (match := wildcard.fullmatch(path.relative_to(base).as_posix()))
            and (randoms or not _RANDOMS.search(" ".join(match.groups())))
        }
    numbered: dict[str, Path] = {}
    for path in sorted(filter(Path.is_file, labels)):
        number = _last_number(labels[path]) or labels[path]
        if numbered.setdefault(number, path) != path:
            raise InputError(f"{numbered[number]} and {path} have the same mock number. {_USE_A_PATTERN}")
    return numbered
