"""Tables in FITS, Parquet and text, read in pages, and FITS tables written in pages."""

from evensky.io.tables.base import PAGE_ROWS, Page, Table
from evensky.io.tables.formats import file_format, open_table
from evensky.io.tables.writer import TableWriter, header_text, table_writer, write_table

__all__ = [
    "PAGE_ROWS",
    "Page",
    "Table",
    "TableWriter",
    "file_format",
    "header_text",
    "open_table",
    "table_writer",
    "write_table",
]
