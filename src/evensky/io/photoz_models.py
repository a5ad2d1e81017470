"""A photometric-redshift model as a folder: model.json, and plain arrays in arrays.npz."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from evensky.errors import InputError, refuse_newer_format
from evensky.io.atomic import StrPath
from evensky.io.provenance import Provenance
from evensky.photoz.coverage import TrainingCoverage
from evensky.photoz.density_network import DensityNetwork
from evensky.photoz.model import Estimator, PhotozModel
from evensky.photoz.photometry import Photometry
from evensky.photoz.regressors import PointNetwork, Trees
from evensky.photoz.settings import PhotozSettings

FORMAT = 1
DESCRIPTION, ARRAYS = "model.json", "arrays.npz"


class _Description(BaseModel):
    format: int
    settings: PhotozSettings
    photometry: Photometry
    widening: float
    max_distance: float
    brightness: tuple[float, float]
    arrays_sha256: str
    provenance: dict[str, Any]


def write_model(folder: Path, model: PhotozModel, origin: Provenance) -> None:
    """Write the two files into a folder, such as the one that `atomic_files` yields."""
    estimator, coverage = model.estimator, model.coverage
    arrays: dict = {"colours": coverage.colours, "redshift": coverage.redshift}
    if isinstance(estimator, Trees):
        arrays["trees"] = estimator.model
    else:
        arrays |= {"centre": estimator.centre, "scale": estimator.scale}
        arrays |= {f"layer{number}": layer for number, layer in enumerate(estimator.layers)}
    np.savez(folder / ARRAYS, **arrays)
    description = _Description(
        format=FORMAT,
        settings=model.settings,
        photometry=model.photometry,
        widening=model.widening,
        max_distance=coverage.max_distance,
        brightness=coverage.brightness,
        arrays_sha256=hashlib.sha256((folder / ARRAYS).read_bytes()).hexdigest(),
        provenance=origin.record,
    )
    (folder / DESCRIPTION).write_text(description.model_dump_json(indent=2) + "\n", "utf-8")


def _description(path: Path) -> _Description:
    try:
        values = json.loads(path.read_bytes())
        refuse_newer_format(path, values["format"], FORMAT)
        return _Description.model_validate(values)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged, or not a model's description. Copy or train it again."
        ) from None


def read_model(folder: StrPath) -> PhotozModel:
    """Load a model. Nothing in it is executed."""
    folder = Path(folder)
    if absent := [name for name in (DESCRIPTION, ARRAYS) if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} is not a model: it has no {absent[0]}. Give the folder that `train` wrote."
        )
    about, stored = _description(folder / DESCRIPTION), (folder / ARRAYS).read_bytes()
    if hashlib.sha256(stored).hexdigest() != about.arrays_sha256:
        raise InputError(
            f"{folder / ARRAYS} is damaged, or from another model. Copy or train the model again."
        )
    arrays = dict(np.load(io.BytesIO(stored), allow_pickle=False))
    estimator: Estimator
    if about.settings.method == "xgboost":
        estimator = Trees(arrays["trees"])
    else:
        layers = [values for name, values in arrays.items() if name.startswith("layer")]
        network = DensityNetwork if about.settings.method == "mixture" else PointNetwork
        estimator = network(layers, arrays["centre"], arrays["scale"])
    coverage = TrainingCoverage(
        arrays["colours"], arrays["redshift"], about.settings.neighbours, about.max_distance, about.brightness
    )
    return PhotozModel(about.settings, about.photometry, estimator, about.widening, coverage)
