"""Photometric redshifts from file to file: one function for each `evensky photoz` command."""
