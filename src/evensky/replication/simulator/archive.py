"""Writes the simulated archive: the public files' names and forms, and a manifest of their checksums."""

import gzip
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evensky.errors import InputError
from evensky.io.manifest import Entry, write_manifest
from evensky.io.provenance import digest
from evensky.io.tables import Page, table_writer
from evensky.progress import Progress, silent
from evensky.replication.config import Config, Simulation
from evensky.replication.inputs import BOTH, CAPS, HIGH_Z, MAIN, Cap, files, fit_standard_weights, within
from evensky.replication.simulator import columns
from evensky.replication.simulator.quasars import Quasars
from evensky.replication.simulator.survey import simulated_cap, simulated_sky, stream
from evensky.selection.weights import WEIGHT_PRESETS
from evensky.sky import Objects, pixel_area


def simulate(config: Config, caps: Sequence[Cap] = CAPS, progress: Progress = silent) -> None:
    """Simulate the survey and its mocks."""
    simulate_survey(config, caps, progress)
    for cap in caps:
        simulate_mocks(config, cap, progress)


def simulate_survey(config: Config, caps: Sequence[Cap] = CAPS, progress: Progress = silent) -> None:
    """Replace `config.downloads` with simulated catalogues and maps. `config.manifest` is written last."""
    archive = _Archive.emptied(config, config.manifest)
    simulation = archive.simulation
    galactic, imaging = simulated_sky(simulation, config.pixels)
    archive.write(files.GAIA_STARS, columns.gaia_columns(galactic["gaia_stars"]))
    archive.write(files.HYDROGEN, columns.hydrogen_columns(galactic["hydrogen"]))
    counts = columns.nested(galactic["sdss_stars"]) * pixel_area(config.pixels.coarse_nside)
    np.savetxt(config.downloads / files.SDSS_STARS, counts, fmt="%.0f")
    targets = []
    for cap in caps:
        quasars = Quasars(simulation, cap, simulated_cap(simulation, config.pixels, cap))
        rng = stream(simulation, 7, CAPS.index(cap))
        pages = columns.imaging_pages(quasars.sky, imaging, simulation.imaging_randoms, rng)
        archive.write_pages(files.imaging_randoms(cap), pages)
        observed, extra = quasars.data()
        extra["QSO_ID"] = 10**9 * CAPS.index(cap) + rng.permutation(len(observed))
        extra["IMATCH"] = rng.choice(np.array([1, 2], np.int16), len(observed), p=[0.75, 0.25])
        targets.append(columns.target_columns(observed, extra, imaging, rng))
        _write_catalogues(archive, cap, quasars, observed, extra)
        progress("Simulating the survey", len(targets), len(caps))
    archive.write_pages(files.TARGETS, targets)
    archive.write_checksums()
    archive.finish()


def simulate_mocks(config: Config, cap: Cap, progress: Progress = silent) -> None:
    """Replace one cap's simulated mocks, which need no other file. `config.mock_manifest` is written last."""
    archive = _Archive.emptied(config, config.mock_manifest(cap))
    quasars = Quasars(archive.simulation, cap, simulated_cap(archive.simulation, config.pixels, cap))
    for number in range(1, config.mocks.null + 1):
        for name, objects in zip(files.mock("null", cap, number), quasars.null(number), strict=True):
            archive.write(name, columns.single_precision(columns.object_columns(objects), columns.COMPLETE))
        progress(f"Simulating {cap} null mocks", number, config.mocks.null)
    for number in range(1, config.mocks.contaminated + 1):
        tables = columns.sample_columns(quasars.contaminated(number))
        for name, table in zip(files.mock("contaminated", cap, number), tables, strict=True):
            table = columns.single_precision(table, columns.CLUSTERING)
            table["WEIGHT_SYSTOT"][::3000] = np.nan  # As in the authors' copies.
            archive.write(name, table)
        progress(f"Simulating {cap} contaminated mocks", number, config.mocks.contaminated)
    archive.finish()


@dataclass(frozen=True)
class _Archive:
    manifest: Path
    simulation: Simulation

    @staticmethod
    def emptied(config: Config, manifest: Path) -> "_Archive":
        if config.simulation is None:
            raise InputError(f"The config {config.name!r} has no [simulation] table. Use configs/demo.toml.")
        manifest.unlink(missing_ok=True)
        shutil.rmtree(manifest.parent, ignore_errors=True)
        return _Archive(manifest, config.simulation)

    @property
    def folder(self) -> Path:
        return self.manifest.parent

    def write(self, name: str, table: Page) -> None:
        self.write_pages(name, [table])

    def write_pages(self, name: str, pages: Iterable[Page]) -> None:
        path, plain = self.folder / name, self.folder / name.removesuffix(".gz")
        with table_writer(
            plain, header={"SIMULATE": True, "ORIGIN": "Simulated. Not survey data."}
        ) as writer:
            for page in pages:
                writer.write(page)
        if plain != path:
            level = self.simulation.compression
            with plain.open("rb") as source, gzip.GzipFile(path, "wb", level, mtime=0) as zipped:
                shutil.copyfileobj(source, zipped, 1 << 20)
            plain.unlink()

    def write_checksums(self) -> None:
        """SDSS's list of checksums, for the files beside it."""
        listing = self.folder / files.CHECKSUMS
        sums = {path.name: digest(path, "sha1") for path in sorted(listing.parent.iterdir())}
        listing.write_text(
            "".join(f"{value.removeprefix('sha1:')}  {name}\n" for name, value in sums.items())
        )

    def finish(self) -> None:
        listing, entries = self.folder / files.CHECKSUMS, []
        for path in sorted(path for path in self.folder.rglob("*") if path.is_file()):
            name, listed = path.relative_to(self.folder).as_posix(), path.parent == listing.parent
            checksum = f"listed:{files.CHECKSUMS}" if listed and path != listing else digest(path)
            entries.append(Entry(name, path.stat().st_size, checksum, (name,)))
        write_manifest(self.manifest, entries, comment="SIMULATED files under real names. Not survey data.")


def _write_catalogues(archive: _Archive, cap: Cap, quasars: Quasars, observed: Objects, extra: Page) -> None:
    """SDSS's clustering files, with standard weights, and the authors', with the inverse of the truth."""
    rows, sky = within(observed, BOTH), quasars.sky
    extra = {name: values[rows] for name, values in extra.items()}
    sample = quasars.with_randoms(observed.take(rows), extra, each=archive.simulation.randoms)

    weight = 1 / sky.selection[sky.footprint.rows(sample.data)]
    for rows in (within(sample.data, MAIN), within(sample.data, HIGH_Z)):
        weight[rows] /= np.average(weight[rows], weights=sample.data.fkp_weight[rows])
    released = sample.reweighted(weight.clip(*WEIGHT_PRESETS["rezaie2021"].clip))
    for name, table in zip(files.released(cap), columns.sample_columns(released), strict=True):
        archive.write(name, table)
    del released, table

    main = sample.between(MAIN)
    standard = fit_standard_weights(main, sky.footprint)
    if cap == "SGC":
        standard[0] = 6.5e-31  # As one real quasar has.
    data, randoms = columns.sample_columns(main.reweighted(standard))
    order = np.argsort(data["RA"])
    archive.write(
        files.clustering(cap)[0], {name: data[name][order] for name in (*columns.CLUSTERING, "QSO_ID")}
    )
    archive.write(files.clustering(cap)[1], {name: randoms[name] for name in columns.CLUSTERING})
