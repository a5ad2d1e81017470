"""From counts and templates to a selection function and weights."""

from evensky.selection.binned import standard_model
from evensky.selection.data import History, SelectionFit
from evensky.selection.fit import find_learning_rate, fit_selection
from evensky.selection.model import SelectionModel
from evensky.selection.settings import PRESETS, FitSettings, fit_settings

__all__ = [
    "PRESETS",
    "FitSettings",
    "History",
    "SelectionFit",
    "SelectionModel",
    "find_learning_rate",
    "fit_selection",
    "fit_settings",
    "standard_model",
]
