"""One region and redshift slice of a survey, checked and ready to fit."""

from dataclasses import dataclass

import numpy as np

from evensky.arrays import Bools, Floats, Ints
from evensky.errors import InputError
from evensky.sky import Footprint, Objects, SkyMap
from evensky.sky.coverage import empty_fraction
from evensky.sky.templates import check_template
from evensky.survey.settings import Survey

_MAX_WITHOUT_RANDOMS = 0.1
_MAX_WITHOUT_OBJECTS = 0.1


@dataclass(frozen=True)
class Part:
    """A region (its name and number) and a redshift slice, lower < z <= upper."""

    name: str
    region: str | None
    region_number: int
    redshift: tuple[float, float] | None

    def holds(self, objects: Objects, regions: Ints) -> Bools:
        """Which objects, of the given regions, belong. Randoms without redshifts belong to every slice."""
        inside = regions == self.region_number
        if self.redshift and objects.redshift is not None:
            inside &= (objects.redshift > self.redshift[0]) & (objects.redshift <= self.redshift[1])
        return inside


@dataclass(frozen=True, eq=False)
class Sample:
    """What one fit needs.

    `objects` are those at `index` in `Inputs.objects`. `footprint` has every template, on the pixels where
    all have a value; `observed` also has the other observed pixels, with NaN in their templates. Objects in
    those pixels, or in pixels without randoms, stay in `objects`. `n_randoms` is the number in each pixel
    of the footprint, and `coverage_map` the region's part of the coverage map; one of the two is None.
    """

    part: Part
    objects: Objects
    index: Ints
    footprint: Footprint
    observed: Footprint
    n_randoms: Floats | None
    coverage_map: SkyMap | None
    objects_without_coverage: int
    objects_without_templates: int

    @property
    def name(self) -> str:
        return self.part.name

    @property
    def missing_pixels(self) -> dict[str, int]:
        """For each template, the number of observed pixels where it has no value."""
        return dict(
            zip(self.observed.names, np.isnan(self.observed.templates).sum(axis=0).tolist(), strict=True)
        )


def checked_sample(
    survey: Survey,
    part: Part,
    objects: Objects,
    index: Ints,
    observed: Footprint,
    n_randoms: Floats | None,
    coverage_map: SkyMap | None,
) -> Sample:
    """Make a sample, refusing a footprint that does not match its objects and templates of no use on it."""
    where = f" in {part.name!r}" if part.name != "all" else ""
    rows = observed.rows(objects)
    _check_footprint(survey, where, observed, rows)
    for (name, template), values in zip(survey.templates.items(), observed.templates.T, strict=True):
        label = f"The template {name!r} ({template.file_for(part.region) or template.average}){where}"
        check_template(label, values, observed.coverage, max_missing=template.max_missing)
    complete = observed.complete
    lacking = int(np.count_nonzero(~complete[rows[rows >= 0]]))
    if lacking == np.count_nonzero(rows >= 0):
        raise InputError(
            f"No object{where} lies where every template has a value. Remove the patchy templates."
        )
    return Sample(
        part,
        objects,
        index,
        observed if complete.all() else observed.take(complete),
        observed,
        None if n_randoms is None else n_randoms[complete],
        coverage_map,
        objects_without_coverage=int(np.count_nonzero(rows < 0)),
        objects_without_templates=lacking,
    )


def _check_footprint(survey: Survey, where: str, observed: Footprint, rows: Ints) -> None:
    catalogue = survey.catalogue
    source = catalogue.coverage.file if catalogue.coverage else catalogue.randoms[0]
    if (outside := np.mean(rows < 0)) > _MAX_WITHOUT_RANDOMS:
        raise InputError(
            f"{outside:.0%} of the objects of {catalogue.data}{where} lie in pixels with no randoms from "
            f"{source}. "
            "Check that the two cover the same sky. "
            f"If the randoms are sparse, lower nside from {survey.nside}."
        )
    empty = empty_fraction(observed.nside, observed.pixels, observed.sums(rows), observed.coverage)
    if empty > _MAX_WITHOUT_OBJECTS:
        raise InputError(
            f"{empty:.0%} of the footprint from {source}{where} lies in large patches with no object of "
            f"{catalogue.data}. Check that the two cover the same sky"
            f"{', and the ordering and frame of the map' * bool(catalogue.coverage)}, or restrict it with "
            "[regions]."
        )
