"""Cosmological distances and models of the power spectrum."""
