"""Imaging weights, null tests and power spectra for galaxy and quasar surveys."""

__version__ = "0.1.0"
