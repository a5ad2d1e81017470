"""Catalogues, maps and results: the only code that knows a file format."""
