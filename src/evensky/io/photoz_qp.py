"""p(z) in the HDF5 form of qp (LSST DESC), as its `mixmod` parameterisation."""

from collections.abc import Iterable

import numpy as np

from evensky.io.atomic import StrPath
from evensky.io.hdf5 import hdf5_writer
from evensky.io.provenance import Provenance
from evensky.photoz.model import Prediction


def write_qp(path: StrPath, pages: Iterable[Prediction], rows: int, origin: Provenance) -> None:
    """Write one distribution for each of the pages' `rows` rows. qp itself would hold them all in memory."""
    with hdf5_writer(path) as file:
        file["meta/pdf_name"], file["meta/pdf_version"] = np.array([b"mixmod"]), np.array([0])
        file.attrs["provenance"] = origin.text
        start = 0
        for page in pages:
            arrays = {
                "data/weights": page.pz.weights,
                "data/means": page.pz.means,
                "data/stds": page.pz.sigmas,
                "ancil/row": start + np.arange(len(page.pz)),
                "ancil/zmode": page.redshift,
                "ancil/in_coverage": page.in_coverage,
            }
            for name, values in arrays.items():
                stored = file.require_dataset(name, (rows, *values.shape[1:]), values.dtype)
                stored[start : start + len(values)] = values
            start += len(page.pz)
