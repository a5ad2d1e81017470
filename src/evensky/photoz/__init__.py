"""Photometric redshifts: colours, the training set's coverage, estimators and their validation."""
