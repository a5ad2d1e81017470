"""What stands in for each of the authors' inputs that is not public, in plain text for captions and pages."""

from dataclasses import dataclass

from evensky.replication.config import Config


@dataclass(frozen=True)
class Substitute:
    """`label` fits a legend or a table cell. The others are a phrase, a phrase and a sentence."""

    label: str
    original: str
    replacement: str
    effect: str


SUBSTITUTES = {
    "imaging": Substitute(
        "BOSS DR12 imaging",
        "the eBOSS parent randoms with imaging properties",
        "the BOSS DR12 CMASS randoms, averaged in the same way",
        "The masks and imaging versions differ, and pixels that BOSS does not cover are dropped.",
    ),
    "run": Substitute(
        "nearest target's run",
        "the imaging run of each random",
        "the run of the nearest quasar target",
        "The map is blurred at the edges of runs. It is tested, but the default fit does not use it.",
    ),
    "gaia": Substitute(
        "DESI's Gaia map",
        "the authors' map of Gaia DR2 stars",
        "DESI's map of Gaia point sources of the same magnitudes",
        "Its astrometric cut may differ from theirs.",
    ),
    "randoms": Substitute(
        "released randoms",
        "the collaboration's full randoms",
        "the randoms that the authors released, weighted by their sector completeness",
        "Their redshifts were drawn again, so each sample has another subset and other shot noise.",
    ),
    "high_z_standard": Substitute(
        "standard, refitted",
        "the standard weights of the high-z sample",
        "the same binned linear fit, made again on these templates",
        "The settings of the original fit are known only from example scripts.",
    ),
    "nbar": Substitute(
        "rebuilt n(z)",
        "the collaboration's tables of n(z)",
        "weighted counts of the catalogues, over the area that their NZ column implies",
        "Outside both samples the counts lack the imaging weight.",
    ),
    "null_mocks": Substitute(
        "complete EZmocks",
        "the EZmocks without systematics",
        "the public complete EZmocks with shuffled randoms",
        "They are about a tenth denser than the data, so their covariance is somewhat too small.",
    ),
    "contaminated_mocks": Substitute(
        "realistic EZmocks",
        "the authors' copies of the contaminated EZmocks",
        "the public realistic EZmocks",
        "Their counts differ slightly, and rows with a weight that is not finite are left out.",
    ),
}


def substitutes(config: Config) -> dict[str, Substitute]:
    """Those that a replication uses. The authors' imaging randoms, for those who have them, remove two."""
    own_imaging = config.sources is not None and config.sources.imaging_randoms is not None
    return {
        key: value for key, value in SUBSTITUTES.items() if not (own_imaging and key in ("imaging", "run"))
    }
