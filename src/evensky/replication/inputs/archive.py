"""The replication's one way to its inputs, whether they are real or simulated."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.io.downloads import Downloads
from evensky.io.manifest import read_manifest
from evensky.io.tables import Page, open_table
from evensky.progress import Progress, silent
from evensky.replication.config import Config
from evensky.replication.inputs import catalogues, files, templates
from evensky.replication.inputs.files import Cap, MockKind
from evensky.replication.inputs.redshifts import TARGET_COLUMNS, RedshiftTable, redshift_table
from evensky.replication.inputs.sample import BOTH, HIGH_Z, MAIN, Sample, within
from evensky.replication.inputs.standard import fit_standard_weights
from evensky.sky import Footprint, Objects, pixel_rows, pixels_at


@dataclass(frozen=True)
class Inputs:
    """Each method downloads and checks the files that it reads, unless that has been done."""

    config: Config
    progress: Progress = silent
    _opened: dict[Path, Downloads] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def downloads(self) -> Downloads:
        """The input files. The variable EVENSKY_MIRROR names a mirror of the real ones."""
        return self._open(self.config.manifest)

    def fetch(self, names: Iterable[str]) -> list[Path]:
        return [self.downloads.fetch(name, self.progress) for name in names]

    def needs(self, cap: Cap) -> dict[str, tuple[str, ...]]:
        """The files that each method reads, by its name. Mocks are in `files.mock`."""
        quasars = (files.clustering(cap)[0], files.released(cap)[0])
        imaging = () if self._own_imaging else (files.imaging_randoms(cap),)
        spectrum = files.released_spectrum(cap)
        return {
            "quasars": quasars,
            "redshift_table": (*quasars, files.TARGETS),
            "full": (*quasars, files.released(cap)[1]),
            "clustering": files.clustering(cap),
            "released": files.released(cap),
            "released_spectrum": spectrum if spectrum[0] in self.downloads.manifest else (),
            "make_templates": (files.TARGETS, files.GAIA_STARS, files.SDSS_STARS, files.HYDROGEN, *imaging),
        }

    def quasars(self, cap: Cap) -> tuple[Objects, Page]:
        """The quasars of both samples, with the standard weight in the main one and 1 in the high-z one.

        The columns include RELEASED_SYSTOT, the weight from the authors' network.
        """
        standard, released = self.fetch(self.needs(cap)["quasars"])
        quasars, columns = catalogues.read_objects(released, BOTH, catalogues.DATA_COLUMNS)
        if missing := [name for name in catalogues.DATA_COLUMNS if name not in columns]:
            raise InputError(
                f"{released} lacks {', '.join(missing)}. Check that it is the authors' catalogue."
            )
        main, weight = within(quasars, MAIN), np.ones(len(quasars))
        weight[main] = catalogues.standard_weights(standard, quasars.take(main), columns["QSO_ID"][main])
        return replace(quasars, imaging_weight=weight), columns | {"RELEASED_SYSTOT": quasars.imaging_weight}

    def full(self, cap: Cap) -> Sample:
        """The stand-in for the full catalogues of 0.8 < z < 3.5, on which the paper trains and tests.

        Quasars have the standard weights, refitted at high z on the templates, which must have been made.
        Randoms are weighted by their completeness alone.
        """
        maps, (quasars, data_columns) = self.templates(cap), self.quasars(cap)
        path = self.downloads.fetch(files.released(cap)[1], self.progress)
        randoms, columns = catalogues.read_objects(path, BOTH, catalogues.RANDOM_COLUMNS, randoms=True)
        open_table(path).require("COMP_BOSS")
        completeness = columns["COMP_BOSS"].astype(float, copy=False)
        sample = Sample(quasars, replace(randoms, weight=completeness), completeness, data_columns, columns)
        weight = quasars.imaging_weight.copy()
        weight[within(quasars, HIGH_Z)] = fit_standard_weights(sample.between(HIGH_Z), maps)
        return replace(sample, data=replace(quasars, imaging_weight=weight))

    def clustering(self, cap: Cap) -> Sample:
        """SDSS's main sample as delivered, for the spectra with standard weights and with none."""
        data, randoms = self.fetch(files.clustering(cap))
        return catalogues.read_sample(data, randoms, MAIN)

    def released(self, cap: Cap) -> Sample:
        """The authors' catalogues of 0.8 < z < 3.5 as delivered, with their network's weights."""
        data, randoms = self.fetch(files.released(cap))
        return catalogues.read_sample(data, randoms, BOTH)

    def released_spectrum(self, cap: Cap) -> tuple[Floats, Floats, Floats] | None:
        """The authors' k, P0 and covariance. A simulated archive has none."""
        if not (paths := self.fetch(self.needs(cap)["released_spectrum"])):
            return None
        k, monopole = np.loadtxt(paths[0], unpack=True)
        return k, monopole, np.loadtxt(paths[1])

    def mock(self, kind: MockKind, cap: Cap, number: int) -> Sample:
        """A mock of the main sample. Files downloaded for it are gone when this returns."""
        names, downloads = files.mock(kind, cap, number), self._open(self.config.mock_manifest(cap))
        with downloads.borrowed(names[0]) as data, downloads.borrowed(names[1]) as randoms:
            return catalogues.read_sample(data, randoms, MAIN, mock=True)

    def redshift_table(self, cap: Cap) -> RedshiftTable:
        """n(z), rebuilt from the catalogues."""
        quasars, targets = self.quasars(cap)[0], self.downloads.fetch(files.TARGETS, self.progress)
        return redshift_table(quasars, catalogues.read_targets(targets, cap, TARGET_COLUMNS))

    def template_path(self, cap: Cap, *, coarse: bool = False) -> Path:
        return self.config.work / "templates" / f"{cap}-{'coarse' if coarse else 'fine'}.fits"

    def make_templates(self, cap: Cap) -> None:
        """Write one cap's templates at both resolutions, from one pass over the imaging randoms.

        The headers count the cap's TARGETS, and those in pixels with NOIMAGE.
        """
        target_file, gaia, sdss, hydrogen, *boss = self.fetch(self.needs(cap)["make_templates"])
        targets, fine = catalogues.read_targets(target_file, cap, ["RUN"]), self.config.pixels.nside
        source = self._own_imaging or boss[0]
        means = templates.imaging_means(
            source, (self.config.pixels.coarse_nside, fine), targets, self.progress
        )
        galactic = templates.read_galactic_maps(gaia, sdss, hydrogen, (fine, means[fine]["ebv"].pixels))
        for nside, level in means.items():
            pixels = level["ebv"].pixels
            imaging = {name: mean.resampled(nside, pixels) for name, mean in level.items()}
            if "run" not in imaging:
                imaging["run"] = templates.nearest_run(nside, pixels, targets, fine)
            maps = templates.assemble(nside, pixels, imaging, galactic)
            rows = pixel_rows(maps.pixels, pixels_at(nside, targets["RA"], targets["DEC"]))
            header = {"IMAGING": source.name, "SIMULATE": self.config.simulated}
            header |= {"TARGETS": len(rows), "NOIMAGE": int(np.count_nonzero(rows < 0))}
            templates.write_templates(self.template_path(cap, coarse=nside != fine), maps, header)

    def templates(self, cap: Cap, *, coarse: bool = False) -> Footprint:
        """The 18 maps of `ALL_TEMPLATES` that `make_templates` wrote, on and around the footprint."""
        return templates.read_templates(self.template_path(cap, coarse=coarse))

    def _open(self, manifest: Path) -> Downloads:
        if manifest not in self._opened:
            if sources := self.config.sources:
                folder, mirror = sources.downloads, os.environ.get("EVENSKY_MIRROR")
            elif manifest.exists():
                folder, mirror = manifest.parent, None
            else:
                raise InputError(f"{manifest} does not exist. Simulate the archive with `make demo`.")
            self._opened[manifest] = Downloads(read_manifest(manifest), folder, mirror)
        return self._opened[manifest]

    @property
    def _own_imaging(self) -> Path | None:
        return self.config.sources.imaging_randoms if self.config.sources else None
