"""`evensky init`: a commented survey file, from what a catalogue and its maps say of themselves."""

import glob
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from evensky.errors import InputError, suggestion
from evensky.io.atomic import StrPath, atomic_file, check_outputs
from evensky.io.catalogues import Catalogue, ColumnNames, Convention, open_catalogue
from evensky.io.map_formats import map_columns, stored_map
from evensky.io.maps import CHOICES, Ordering, stated_settings
from evensky.io.tables import open_table
from evensky.sky import Objects
from evensky.sky.coverage import occupied_area
from evensky.sky.pixels import Frame, pixel_area

_UNKNOWN = "?"
_CHOICES = CHOICES | {"nside": "a number"}
_OBJECTS_PER_PIXEL, _RANDOMS_PER_PIXEL = 2, 30
_FINEST_NSIDE = 1024
# How DESI, eBOSS and BOSS name the randoms of a catalogue.
_RANDOMS_BESIDE = (
    (r"(.+)_clustering\.dat\.fits", "{}_[0-9]*_clustering.ran.fits"),
    (r"(.+)\.dat\.fits", "{}.ran.fits"),
    (r"(.+_)data(-.+)", "{}random{}"),
    (r"galaxy(_DR\d+.+)", "random[01]{}"),
)
_REGION_COLUMN = "PHOTSYS"


@dataclass
class _Maps:
    """Describes maps for a survey file in `folder`, and notes what their headers leave open."""

    folder: Path
    given: dict[str, Any]
    open_points: list[str] = field(default_factory=list)
    nsides: list[int] = field(default_factory=list)

    def keys(self, path: Path, column: str | None, *, used: bool = True) -> dict[str, Any]:
        stored = stored_map(path, column or next(iter(map_columns(path)), None))
        stated = stated_settings(stored.header)
        stated["nside"] = stated["nside"] or {stored.full_sky_nside} - {None}
        keys = {key: self.given.get(key) or _UNKNOWN for key in _CHOICES if not stated[key]}
        unknown = [f"{key} to {_CHOICES[key]}" for key in keys if keys[key] == _UNKNOWN]
        if used and unknown:
            self.open_points.append(f"For {path.name}, whose header does not say, set {'; '.join(unknown)}.")
        self.nsides += stated["nside"] if used else []
        return {"file": _relative(path, self.folder), **({"column": column} if column else {}), **keys}


def write_survey_file(
    catalogue: StrPath,
    out: StrPath = "survey.toml",
    *,
    randoms: Sequence[StrPath] = (),
    coverage: StrPath | None = None,
    maps: Sequence[StrPath] = (),
    templates: Sequence[str] = (),
    ordering: Ordering | None = None,
    frame: Frame | None = None,
    weights: Convention = "auto",
    columns: ColumnNames | None = None,
) -> list[str]:
    """Write a new survey file, and return what must be settled in it before it can be run.

    A file of one map becomes a template. Of files of several, and of the randoms, only the columns named in
    `templates` do. `ordering` and `frame` are for the maps whose headers do not state them.
    """
    catalogue, out, columns = Path(catalogue), Path(out), columns or ColumnNames()
    if out.exists():
        raise InputError(f"{out} exists and would be overwritten. Give another name with --out.")
    if randoms and coverage:
        raise InputError("Give either randoms or a coverage map, and not both.")
    check_outputs([out])
    described = _Maps(out.parent, {"ordering": ordering, "frame": frame})
    data = _opened(catalogue, weights, columns, described.open_points)
    files = [] if coverage else list(map(Path, randoms)) or _randoms_beside(catalogue)
    tables = list(map(open_table, files))
    if not (files or coverage):
        described.open_points.append("Under [catalogue], give the randoms or a coverage map.")
    footprint = coverage and _coverage(described, Path(coverage))
    described.nsides.clear()  # Only the templates limit the fit's resolution.
    chosen = _templates(described, list(map(Path, maps)), templates, tables[0].columns if tables else ())
    if not any(used for used, _ in chosen.values()):
        described.open_points.append("Under [templates], give the maps of what may disturb the counts.")
    by_region = all(table.find(_REGION_COLUMN) for table in (data.tables[0], *tables)) and not coverage
    pages = list(data.pages([_REGION_COLUMN] * by_region))
    objects = Objects.concatenate(page.objects for page in pages)
    area = occupied_area(objects)
    regions: Any = (
        np.unique(np.concatenate([page.extra[_REGION_COLUMN] for page in pages])) if by_region else []
    )
    n_randoms = sum(table.n_rows or 0 for table in tables) or np.inf
    pixels = min(len(objects) / _OBJECTS_PER_PIXEL, n_randoms / _RANDOMS_PER_PIXEL)
    nside = 2 ** int(np.clip(np.log2(pixels * pixel_area(1) / area) / 2, 3, np.log2(_FINEST_NSIDE)))
    text = _page().render(
        name=catalogue.name.partition(".")[0],
        simulated=data.tables[0].simulated,
        nside=min(nside, max(described.nsides, default=nside)),
        objects=len(objects),
        area=area,
        data=_relative(catalogue, out.parent),
        randoms=[_relative(file, out.parent) for file in files],
        coverage=footprint,
        rule=data.rule,
        weights=weights,
        columns=columns.model_dump(exclude_none=True),
        redshifts=None if objects.redshift is None else np.percentile(objects.redshift, [0, 1, 99, 100]),
        region_column=_REGION_COLUMN,
        regions=[str(value) for value in regions] if len(regions) > 1 else [],
        templates=chosen,
        open_points=(points := list(dict.fromkeys(described.open_points))),
    )
    with atomic_file(out) as draft:
        draft.write_text(text, encoding="utf-8")
    return points


def _opened(path: Path, weights: Convention, columns: ColumnNames, open_points: list[str]) -> Catalogue:
    """Weight columns of no known convention are left for the user to name in the file."""
    unweighted = open_catalogue(path, weights="none", columns=columns)
    try:
        return open_catalogue(path, weights=weights, columns=columns)
    except InputError as error:
        open_points.append(str(error))
        return unweighted


def _randoms_beside(catalogue: Path) -> list[Path]:
    for name, pattern in _RANDOMS_BESIDE:
        if (match := re.fullmatch(name, catalogue.name)) and (
            found := sorted(catalogue.parent.glob(pattern.format(*map(glob.escape, match.groups()))))
        ):
            return found
    return []


def _coverage(described: _Maps, path: Path) -> dict[str, Any]:
    if len(columns := map_columns(path)) > 1:
        described.open_points.append(f"Set the coverage's column to one of: {', '.join(columns[:30])}.")
        return described.keys(path, None) | {"column": _UNKNOWN}
    return described.keys(path, None)


def _templates(
    described: _Maps, maps: list[Path], wanted: Sequence[str], of_randoms: Sequence[str]
) -> dict[str, tuple[bool, dict[str, Any]]]:
    """Each possible template's name, whether it is used, and its keys."""
    asked = {name.lower() for name in wanted}
    found: dict[str, tuple[bool, dict[str, Any]]] = {}
    offered = {path: map_columns(path) for path in dict.fromkeys(maps)}
    in_maps = [column for columns in offered.values() for column in columns]
    for name in wanted:
        if name.lower() not in map(str.lower, [*in_maps, *of_randoms]):
            hint = suggestion(name, [*in_maps, *of_randoms]) if in_maps or of_randoms else "Give --maps."
            raise InputError(f"Neither the maps nor the randoms have a column {name!r}. {hint}")

    def add(name: str, used: bool, keys: dict[str, Any]) -> None:
        found[next(each for each in _spellings(name) if each not in found)] = used, keys

    for path, columns in offered.items():
        if len(columns) <= 1:
            add(path.name.partition(".")[0], True, described.keys(path, None))
        for column in columns if len(columns) > 1 else ():
            used = column.lower() in asked
            add(column, used, described.keys(path, column, used=used))
    for column in of_randoms:
        if column.lower() in asked - set(map(str.lower, in_maps)):
            add(column, True, {"average": column})
    return found


def _spellings(name: str) -> Iterator[str]:
    plain = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") or "template"
    yield plain
    yield from (f"{plain}_{number}" for number in range(2, 2**31))


def _relative(path: Path, folder: Path) -> str:
    """Relative to the survey file, unless the two share only the root."""
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    near = path.parts[:2] == folder.parts[:2]
    return Path(os.path.relpath(path, folder) if near else path).as_posix()


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _page() -> jinja2.Template:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("evensky.survey", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters["toml"] = _toml
    pages.filters["comment"] = lambda text: re.sub(r"[\x00-\x1f\x7f]", " ", text)
    return pages.get_template("draft.toml.j2")
