"""The survey file, and the run from catalogue to report."""
