"""Selection models on disk: a FITS file with one image for each array, and JSON for the rest."""

import json
import warnings
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from evensky import __version__
from evensky.errors import InputError, refuse_newer_format
from evensky.io.atomic import StrPath, atomic_file, write_fits
from evensky.selection.additive.fit import AdditiveModel
from evensky.selection.model import LinearModel, NetworkModel, SelectionModel

FORMAT_VERSION = 1
_KINDS: dict[str, Any] = {"additive": AdditiveModel, "network": NetworkModel, "linear": LinearModel}


def save_model(path: StrPath, model: SelectionModel, header: Mapping[str, Any] | None = None) -> None:
    """Write a model to a FITS file."""
    values = {field.name: getattr(model, field.name) for field in fields(model)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    description = {
        "values": {name: value for name, value in values.items() if name not in arrays},
        "shapes": {name: array.shape for name, array in arrays.items()},
    }
    primary = fits.PrimaryHDU(np.frombuffer(json.dumps(description).encode(), np.uint8))
    kind = next(name for name, known in _KINDS.items() if type(model) is known)
    primary.header.update(CREATOR=f"evensky {__version__}", MODEL=kind, MODELVER=FORMAT_VERSION)
    primary.header.update(header or {})
    images = [fits.ImageHDU(array.ravel(), name=name) for name, array in arrays.items()]
    write_fits(path, fits.HDUList([primary, *images]), checksum=True)


def load_model(path: StrPath) -> SelectionModel:
    """Read a model written by `save_model`."""
    with Path(path).open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("error", fits.verify.AstropyUserWarning)  # a bad checksum, or a short file
        try:
            with fits.open(file, memmap=False, checksum=True) as units:
                refuse_newer_format(path, units[0].header["MODELVER"], FORMAT_VERSION)
                return _model(units)
        except InputError:
            raise
        except (OSError, KeyError, ValueError, Warning) as error:
            raise InputError(
                f"{path} is not an evensky selection model, or is damaged ({error}). Fit it again."
            ) from None


def _model(units: Any) -> SelectionModel:
    description = json.loads(units[0].data.tobytes())
    values = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in description["values"].items()
    }
    for name, shape in description["shapes"].items():
        stored = units[name].data
        values[name] = stored.astype(stored.dtype.newbyteorder("=")).reshape(shape)
    model: SelectionModel = _KINDS[units[0].header["MODEL"]](**values)
    return model


def export_keras(path: StrPath, model: SelectionModel) -> None:
    """Write a network ensemble as a `.keras` file that maps raw templates to the selection."""
    if not isinstance(model, NetworkModel):
        raise InputError('Only a network can be exported to Keras. Fit with the method "network".')
    if Path(path).suffix != ".keras":
        raise InputError(f"{path}: Keras needs the file's name to end in .keras.")
    from evensky.selection.export import keras_model

    with atomic_file(path) as draft:
        keras_model(model).save(draft)
