"""The Yamamoto estimator, with the line of sight at the mesh nodes.

P_ell(k) = (2 ell + 1) / A <Re F_0(k) conj(F_ell(k))> - shot noise, where F = data - alpha randoms and F_ell
is the transform of F(r) L_ell(khat . rhat).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.power.bins import Bins
from evensky.power.box import Box, Region, choose_box
from evensky.power.density import RadialDensity
from evensky.power.field import Mesh, difference, norm_region, overlap, paint
from evensky.power.multipoles import multipoles, transform_bytes
from evensky.power.points import Catalogue, Points, Source, as_source
from evensky.power.settings import ASSIGNMENT_ORDERS, PowerSettings
from evensky.power.spectrum import Spectrum
from evensky.power.weighting import Sums, Weighting
from evensky.power.window import Window, measure_window
from evensky.progress import Progress, silent
from evensky.resources import require_memory, thread_count

_DTYPES: dict[str, np.dtype[Any]] = {"single": np.dtype(np.float32), "double": np.dtype(np.float64)}


@dataclass(frozen=True, eq=False)
class _Field:
    """Data less alpha times the randoms, in units of the data's mean weight."""

    mesh: Mesh
    data: Source
    sums: Sums
    alpha: float

    @property
    def unit(self) -> float:
        return self.sums.total / self.sums.count


class Estimator:
    """Paints the randoms once, and then measures any number of data catalogues against them.

    A catalogue is `Objects` or `Points`, or something that yields pages of them each time it is iterated.
    `reference` is a typical data catalogue. It is needed if FKP weights must be estimated, and it lets an
    unsuitable one be refused before the randoms are painted.
    """

    def __init__(
        self,
        randoms: Catalogue,
        settings: PowerSettings | None = None,
        *,
        reference: Catalogue | None = None,
        threads: int | None = None,
        progress: Progress = silent,
        _layout: tuple[Box, Bins] | None = None,
    ) -> None:
        self.settings, self.threads, self.progress = (
            settings or PowerSettings(),
            thread_count(threads),
            progress,
        )
        data = None if reference is None else self._source(reference, "data")
        self._randoms = self._source(randoms, "randoms")
        self.box, self._bins = _layout or _lay_out(self.settings, [self._randoms], [data] if data else [])
        self._require_room(self._region(self._randoms))
        if data:
            self._check(data)
        if not self._bins.shells[0].any():
            raise InputError("No mode of the box lies between kmin and kmax. Raise kmax or enlarge the box.")
        self._weighting = Weighting.choose(self.settings, self._randoms, data)
        targets: list[tuple[Region, Any]] = [(self._region(self._randoms), np.float64)]
        if self.settings.norm_cell:
            targets.append((norm_region(self.box, self._randoms, self.settings.norm_cell), np.float32))
        (self._mesh, *self._norm_meshes), self._sums = paint(
            self._randoms, self._weighting, targets, progress
        )

    @property
    def density(self) -> RadialDensity | None:
        """The n(z) that was estimated for the reference (or else the randoms), or None if nbar was given."""
        density = self._weighting.density
        return density.scaled(self._weighting.ratio) if density else None

    def with_randoms(self, randoms: Catalogue, *, reference: Catalogue | None = None) -> "Estimator":
        """An estimator for other randoms that shares this one's box, bins and plans."""
        return Estimator(
            randoms,
            self.settings,
            reference=reference,
            threads=self.threads,
            progress=self.progress,
            _layout=(self.box, self._bins),
        )

    def measure(self, data: Catalogue, *, monopole_only: bool = False) -> Spectrum:
        """The multipoles of one catalogue. The monopole alone takes a fraction of the time."""
        source = self._source(data, "data")
        field = self._field(source, self._check(source))
        scale = 1.0 if self._weighting.density is None else field.alpha
        norms = {"nbar": scale * field.alpha * self._sums.norm, "nbar_data": scale * field.sums.norm}
        for mesh in self._norm_meshes:
            norms["mesh"] = field.alpha * overlap(source, self._weighting, mesh)
        shot_noise = field.sums.squares + field.alpha**2 * self._sums.squares
        ells = (0,) if monopole_only else None
        return self._spectrum(field, field, shot_noise, norms, self.settings.normalisation, ells)

    def total_weight(self, points: Points) -> Floats:
        """The weight with which each point would be painted, FKP included."""
        return self._weighting.apply(points)[0]

    def cross(self, data: Catalogue, other: "Estimator", other_data: Catalogue) -> Spectrum:
        """The cross-spectrum of two catalogues that share no object, with the "mesh" normalisation.

        `other` is this estimator, if they share their randoms, or one from `with_randoms`. The line of
        sight points to the second catalogue's objects.
        """
        if (other.box, other.settings) != (self.box, self.settings) or not self.settings.norm_cell:
            raise InputError("A cross-spectrum needs a norm_cell above 0 and one box. Use `with_randoms`.")
        mine, theirs = self._source(data, "data"), self._source(other_data, "second data")
        region = self._check(mine).joined(other._check(theirs))
        self._require_room(region, catalogues=2)
        first, second = self._field(mine, region), other._field(theirs, region)
        norm = second.alpha * overlap(mine, self._weighting, other._norm_meshes[0]) / 2
        norm += first.alpha * overlap(theirs, other._weighting, self._norm_meshes[0]) / 2
        shot_noise = first.alpha * second.alpha * self._sums.squares if other is self else 0.0
        return self._spectrum(first, second, shot_noise, {"mesh": norm}, "mesh")

    def window(self, spectrum: Spectrum) -> Window:
        """The window of these randoms, normalised like `spectrum`, which `measure` made."""
        if "nbar" not in spectrum.norms or spectrum.randoms_count != self._sums.count:
            raise InputError("The window needs an auto-spectrum that was measured with these randoms.")
        sample = self._randoms.sample(1_000_000)
        weight, sums = self._weighting.apply(sample)
        scale = spectrum.alpha * self._sums.total / sums.total / np.sqrt(spectrum.norm)
        return measure_window(sample.positions, scale * weight, self.threads, self.progress)

    def _source(self, catalogue: Catalogue, name: str) -> Source:
        return as_source(catalogue, name, self.settings.cosmology, self.threads)

    def _region(self, source: Source) -> Region:
        self.box.require_inside(source.low, source.high, source.name)
        order, grids = ASSIGNMENT_ORDERS[self.settings.assignment], 1 + self.settings.interlacing
        return Region.around(self.box, order, grids, source.low, source.high)

    def _check(self, data: Source) -> Region:
        """The region of data and randoms, which must fill the same volume."""
        data.require_within(self._randoms)
        self._randoms.require_within(data)
        return self._region(data).joined(self._region(self._randoms))

    def _require_room(self, region: Region, catalogues: int = 1) -> None:
        itemsize = _DTYPES[self.settings.precision].itemsize
        transforms = transform_bytes(region, self._bins, self.settings.ells, itemsize, self.threads)
        needed = catalogues * (region.nodes * (8 + itemsize) + 3e8) + max(8 * region.nodes, transforms)
        job = f"A mesh of {' x '.join(map(str, self.box.nmesh))} cells"
        require_memory(needed, job, "Give a smaller nmesh.")

    def _field(self, data: Source, region: Region) -> _Field:
        (mesh,), sums = paint(data, self._weighting, [(region, np.float64)], silent)
        alpha = getattr(sums, self.settings.alpha_weights) / getattr(self._sums, self.settings.alpha_weights)
        dtype = _DTYPES[self.settings.precision]
        mesh = difference(mesh, self._mesh, alpha, sums.total / sums.count, dtype, self.threads)
        return _Field(mesh, data, sums, alpha)

    def _spectrum(
        self,
        first: _Field,
        second: _Field,
        shot_noise: float,
        norms: dict[str, float],
        chosen: str,
        ells: tuple[int, ...] | None = None,
    ) -> Spectrum:
        if not (norm := norms[chosen]) > 0:
            raise InputError("The catalogues do not overlap on the normalisation's mesh. Raise norm_cell.")
        ells = ells or self.settings.ells
        sums = multipoles(first.mesh, second.mesh, self._bins, ells, self.threads, self.progress)
        modes, k = self._bins.shells
        edges, filled = self._bins.edges, modes > 0
        scale = first.unit * second.unit / modes[filled]
        used: dict[str, Any] = {
            "boxsize": self.box.size,
            "boxcenter": self.box.center,
            "nmesh": self.box.nmesh,
        }
        for mesh in self._norm_meshes:
            used["norm_cell"] = float(mesh.region.box.cell[0])
        used |= {
            "ells": ells,
            "cellsize": None,
            "dk": self.settings.dk or float(edges[1] - edges[0]),
            "normalisation": chosen,
        }
        return Spectrum(
            k=k[filled],
            edges=np.stack([edges[:-1], edges[1:]], axis=1)[filled],
            modes=modes[filled],
            poles={
                ell: (scale * total[filled] - shot_noise * (ell == 0)) / norm for ell, total in sums.items()
            },
            shot_noise=shot_noise / norm,
            norm=norm,
            norms=norms,
            alpha=first.alpha,
            data_count=first.sums.count,
            data_weight=first.sums.completeness,
            randoms_count=self._sums.count,
            randoms_weight=self._sums.completeness,
            weighting=self._weighting.describe(),
            settings=self.settings.model_copy(update=used),
        )


def _lay_out(settings: PowerSettings, randoms: list[Source], data: list[Source]) -> tuple[Box, Bins]:
    """A box centred on the randoms that, if its size is free, holds the data too."""
    low, high = (
        np.min([each.low for each in randoms], axis=0),
        np.max([each.high for each in randoms], axis=0),
    )
    box = choose_box(settings, low, high)
    if any(
        (abs(bound[:3] - box.center) > np.divide(box.size, 2)).any()
        for each in data
        for bound in (each.low, each.high)
    ):
        low, high = (
            np.min([low, *(each.low for each in data)], 0),
            np.max([high, *(each.high for each in data)], 0),
        )
        box = choose_box(settings.model_copy(update={"boxcenter": box.center}), low, high)
    return box, Bins(box, settings)


def measure_power(
    data: Catalogue,
    randoms: Catalogue,
    settings: PowerSettings | None = None,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Spectrum:
    """The multipoles of one catalogue. To measure several against the same randoms, use `Estimator`."""
    source = as_source(data, "data", (settings or PowerSettings()).cosmology, thread_count(threads))
    return Estimator(randoms, settings, reference=source, threads=threads, progress=progress).measure(source)


def measure_cross_power(
    data: Catalogue,
    randoms: Catalogue,
    other_data: Catalogue,
    other_randoms: Catalogue,
    settings: PowerSettings | None = None,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Spectrum:
    """The cross-spectrum of two catalogues that share no object, in a box that holds both.

    If they share their randoms, pass the same object twice, so that the randoms' shot noise is subtracted.
    """
    settings, threads = settings or PowerSettings(), thread_count(threads)
    named = {"data": data, "second data": other_data, "randoms": randoms}
    named |= {} if other_randoms is randoms else {"second randoms": other_randoms}
    sources = [as_source(catalogue, name, settings.cosmology, threads) for name, catalogue in named.items()]
    layout = _lay_out(settings, sources[2:], sources[:2])
    estimators = [
        Estimator(own, settings, reference=reference, threads=threads, progress=progress, _layout=layout)
        for reference, own in zip(sources, sources[2:], strict=False)
    ]
    return estimators[0].cross(sources[0], estimators[-1], sources[1])
